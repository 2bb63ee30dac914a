import { toSpec } from '../instance/spec.js';
import { isUuid, parseMarketLabel } from '../market/label.js';
import type { Machine } from '../market/provider.js';
import type { Settings } from '../schemas/settings/index.js';
import { type Adoptee, leftAlone, type Sorting } from './takeover.js';

/** A machine under this fleet's name that no instance has. */
export interface UnknownMachine extends Pick<Machine, 'id' | 'name' | 'dph'> {
  market: string;
  /** Its label names this installation, so the database has been taken back to before its launch. */
  isOurs: boolean;
}

/**
 * Nothing says how far a machine has come, and taking a working machine for a starting one would let a timeout destroy
 * it. So one whose container is up counts as running.
 */
function stateOf({ condition, power = 'on', isBid }: Machine, { max_parked }: Settings): Adoptee['state'] {
  if (isBid && power !== 'on') return 'outbid';
  if (max_parked > 0 && (power === 'off' || power === 'queued')) return 'parked';
  return condition === 'starting' ? 'loading' : 'running';
}

/** The machines under this fleet's name. */
export function sortLost(machines: readonly Machine[], fleet: string, settings: Settings): Sorting {
  const sorting: Sorting = { adoptees: [], left: [] };
  for (const machine of machines) {
    const owner = parseMarketLabel(machine.label);
    if (owner?.fleet !== fleet) continue;
    if (!isUuid(owner.uuid)) {
      sorting.left.push(leftAlone(machine, 'its label does not end in a uuid'));
      continue;
    }
    const adoptee: Adoptee = {
      machine,
      uuid: owner.uuid.toLowerCase(),
      runnerId: null,
      state: stateOf(machine, settings),
      isBid: machine.isBid,
      spec: { ...toSpec(settings), image: machine.image },
      benchRate: null,
      minRate: null,
      tokenHash: machine.nodeTokenHash,
      history: [],
    };
    sorting.adoptees.push(adoptee);
  }
  return sorting;
}
