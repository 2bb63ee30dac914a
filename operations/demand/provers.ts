import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import { lockFleet } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow } from '../../adapters/postgres/instances.js';
import { saveVitals, withVitals } from '../../adapters/postgres/vitals.js';
import { actorInProse } from '../../domain/audit/actor.js';
import { matchProvers } from '../../domain/demand/matching.js';
import { anySourceVariable } from '../../domain/demand/sources.js';
import type { Prover } from '../../domain/demand/workload.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { didYouMean } from '../../domain/suggest.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { findInstance } from '../instance/find.js';
import { remark } from '../instance/transition.js';
import { transact } from '../transaction.js';

/** The provers of the last reading, for the operator to choose from. */
export const proversFact = fact<Pick<Prover, 'address' | 'name'>[]>('provers');

/** The operator's match: a prover's address or name, or null to go by the instance's label again. */
export async function setMatch(ctx: Needs<'markets' | 'workload'>, name: string, choice: string | null): Promise<void> {
  if (ctx.workload === null) {
    throw new DroverError('refused', `There is no queue to match to. Set ${anySourceVariable}, and restart.`);
  }
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const row = await findInstance(ctx, name, tx.db);
    if (row.state === 'killed') throw new DroverError('refused', `${row.label} has ended.`);
    const prover_address = choice === null ? null : await addressFor(tx.db, row, choice);
    const fresh = { match_problem: null, work: [], attempts: null, work_waiting_since: null, cordoned_at: null };
    await saveVitals(tx.db, row.uuid, { ...fresh, prover_choice: choice, prover_address });
    const reason = `${actorInProse(tx.actor)} ${choice === null ? 'cleared its match' : `matched it to ${choice}`}`;
    await remark(tx, row, reason);
    await audit(tx, 'match', row, { reason });
  });
}

async function addressFor(db: Db, row: InstanceRow, choice: string): Promise<string> {
  const provers = (await proversFact.read(db)) ?? [];
  const match = matchProvers([{ ...row, chosen: choice, remembered: null }], provers).get(row.uuid);
  if (match?.address == null) {
    const known = provers.flatMap(({ address, name }) => (name === null ? [address] : [address, name]));
    const hint =
      didYouMean(choice, known) || ` The queue lists: ${provers.map((each) => each.address).join(', ') || 'none'}.`;
    throw new DroverError('invalid', oneLine(`Cannot match ${row.label}: ${match?.problem}.${hint}`, 1000));
  }
  const others = (await billingInstances(db)).filter(({ uuid, state }) => uuid !== row.uuid && state !== 'killed');
  const owner = (await withVitals(db, others)).find(({ vitals }) => vitals.prover_address === match.address)?.instance;
  if (owner === undefined) return match.address;
  throw new DroverError(
    'refused',
    `Cannot match ${row.label}: ${oneLine(choice)} is already matched to ${owner.label}.`,
  );
}
