import { randomUUID } from 'node:crypto';
import { oneLine, plural } from '../../domain/format.js';
import { isStarting } from '../../domain/instance/lifecycle.js';
import type { Machine } from '../../domain/market/provider.js';
import { hostRatesOf, savedMachineId, sortSaved } from '../../domain/predecessor/saved-fleet.js';
import type { SavedFleet } from '../../domain/schemas/saved-fleet.js';
import type { Takeover } from '../../domain/takeover/takeover.js';
import { releasedHostId, releasedMarket } from '../../domain/views/released.js';
import type { Needs } from '../context.js';
import { readSettings } from '../settings.js';
import { takeOver } from '../takeover/take-over.js';

type Deps = Needs<'dataDir' | 'fleet' | 'installation' | 'markets' | 'node' | 'webhook' | 'workload'>;

const isHostId = (text: string): boolean => /^[1-9]\d{0,14}$/.test(text.trim());

/** The listing, and whichever of the saved machines it lacks although a direct look-up finds them. */
async function machinesOnVast(ctx: Deps, saved: SavedFleet): Promise<Machine[]> {
  const market = ctx.markets.named(releasedMarket);
  const machines = await market.list();
  const liveIds = saved.instances.filter(({ state }) => state !== 'killed').map(savedMachineId);
  for (const id of new Set(liveIds)) {
    if (id === null || machines.some((machine) => machine.id === id)) continue;
    const machine = await market.lookUp(id);
    if (machine !== null) machines.push(machine);
  }
  return machines;
}

function warningsOn(saved: SavedFleet, { machines }: Takeover): string[] {
  const starting = machines.filter(
    ({ outcome, state }) => outcome === 'adopted' && state !== null && isStarting(state),
  );
  const unreadable = saved.bad_hosts.filter(({ machine_id }) => !isHostId(machine_id));
  return [
    starting.length > 0 &&
      `${plural(starting.length, 'machine')} had not reached running when the file was saved. One whose report since then was lost is killed at its timeout. To look at it first: drover hold ${starting[0]?.label}`,
    unreadable.length > 0 &&
      `Bad hosts that are not numbers are left out: ${oneLine(unreadable.map(({ machine_id }) => JSON.stringify(machine_id)).join(', '), 200)}`,
  ].filter((warning) => warning !== false);
}

/** Takes over from vast-manager: its live machines, its bad hosts and its benchmarks. */
export async function importFleet(ctx: Deps, saved: SavedFleet, dryRun: boolean): Promise<Takeover> {
  const machines = await machinesOnVast(ctx, saved);
  const now = ctx.clock.now();
  const takeover = await takeOver(ctx, {
    ...sortSaved(saved, machines, { fleet: ctx.fleet, settings: await readSettings(ctx), newUuid: randomUUID }),
    source: 'vast-manager',
    dryRun,
    badHosts: saved.bad_hosts
      .filter(({ machine_id }) => isHostId(machine_id))
      .map((host) => ({
        host: releasedHostId(Number(host.machine_id)),
        reason: ctx.redact(host.reason),
        added_at: host.added_at ?? now,
      })),
    hostRates: hostRatesOf(saved, now),
    highestRunnerId: saved.instances.reduce((highest, { runner_id }) => Math.max(highest, runner_id ?? 0), 0),
  });
  return { ...takeover, warnings: warningsOn(saved, takeover) };
}
