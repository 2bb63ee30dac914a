import { creditFact } from '../../adapters/postgres/facts.js';
import { lockFleet } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { downMachines } from '../../adapters/postgres/machines.js';
import { readVitals } from '../../adapters/postgres/vitals.js';
import { formatDph } from '../../domain/format.js';
import { isHeardSince } from '../../domain/health/symptoms.js';
import { isBid } from '../../domain/instance/instance.js';
import { isPoweredOff } from '../../domain/instance/interruptions.js';
import { isStopped } from '../../domain/instance/lifecycle.js';
import { priceOf } from '../../domain/market/offer.js';
import { type Machine, type Provider, ProviderError } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { minuteMs } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { endDrain } from '../instance/end.js';
import { orderPower, orderStamps, takeBack } from '../instance/power-orders.js';
import { notePowered } from '../instance/returns.js';
import { transition } from '../instance/transition.js';
import { type Transaction, transact } from '../transaction.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** `row` is as it was before the listing began. */
export interface Sighting {
  row: InstanceRow;
  machine: Machine;
}

/** A change that came during the listing may be newer than what that shows, so it is left to the next. */
async function unlessChanged(
  ctx: Deps,
  { row: before }: Sighting,
  change: (tx: Transaction, row: InstanceRow) => Promise<unknown>,
): Promise<void> {
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const row = await lockInstance(tx.db, before.uuid);
    const isSame = row.state === before.state && row.state_since === before.state_since;
    if (isSame && row.power_order === before.power_order) await change(tx, row);
  });
}

/** An account without credit has all its machines stopped, which looks like every bid losing. */
async function hasCredit(ctx: Deps, market: Provider): Promise<boolean> {
  try {
    return ((await market.account()).creditUsd ?? 1) > 0;
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    return ((await creditFact(market.name).read(ctx.db))?.credit_usd ?? 1) > 0;
  }
}

/** An on-demand machine that is found stopped after an outage may have been parked since the backup that was restored. */
function hasStopped({ row, machine: { power = 'on' } }: Sighting, mayBeParked: boolean): boolean {
  if (power === 'on' || isStopped(row.state) || row.state === 'killed') return false;
  return isBid(row) || (mayBeParked && power === 'off' && row.state === 'running');
}

function recordStop(tx: Transaction, row: InstanceRow, { offer, status }: Machine, title: string): Promise<unknown> {
  if (row.state === 'draining') return endDrain(tx, row, 'it was outbid');
  const shown = `${title} shows it as ${JSON.stringify(status)}`;
  if (!isBid(row))
    return transition(tx, row, { to: 'parked', reason: `it was stopped while drover was away: ${shown}` });
  const floor = offer.min_bid_dph ?? 0;
  const rival = floor > priceOf(row) ? `, and a bid must now be ${formatDph(floor)}` : '';
  return transition(tx, row, { to: 'outbid', reason: `its bid has lost: ${shown}${rival}` });
}

async function followStops(
  ctx: Deps,
  market: Provider,
  stopped: readonly Sighting[],
  settings: Settings,
): Promise<void> {
  if (stopped.length === 0 || !(await hasCredit(ctx, market))) return;
  const down = await downMachines(ctx.db);
  for (const sighting of stopped) {
    await unlessChanged(ctx, sighting, async (tx, row) => {
      // A listing can go on showing a machine as stopped after it has come back.
      const since = down.get(row.uuid)?.since;
      if (since && isHeardSince(await readVitals(tx.db, row.uuid), since, settings, tx.clock.nowMs())) return;
      await recordStop(tx, row, sighting.machine, market.words.title);
    });
  }
}

/** By one account, a bid that wins again waits for a start. Asking does no harm, since its price is reserved. */
function awaitsStart({ row, machine }: Sighting, nowMs: number): boolean {
  const floor = machine.offer.min_bid_dph ?? Number.POSITIVE_INFINITY;
  const waitedMs = nowMs - Math.max(Date.parse(row.state_since), Date.parse(row.unpark_refused_at ?? row.state_since));
  return row.power_order === null && floor <= priceOf(row) + 1e-3 && waitedMs >= 5 * minuteMs;
}

async function followStopped(ctx: Deps, { words: { title } }: Provider, sighting: Sighting): Promise<void> {
  const { row, machine } = sighting;
  if (machine.power === 'on' && machine.condition !== 'down') {
    const sign = `${title} shows it as ${JSON.stringify(machine.status)}`;
    await unlessChanged(ctx, sighting, (tx, locked) => notePowered(ctx, tx, locked, sign));
  } else if (row.state === 'parked' && (machine.power === 'queued' || machine.power === 'stopping')) {
    const reason = `${title} shows it as ${machine.power === 'queued' ? 'queued to start' : 'still running'}, so it is stopped again`;
    await unlessChanged(ctx, sighting, (tx, locked) =>
      transition(tx, locked, { to: 'resuming', reason, change: orderStamps(tx, 'stop') }),
    );
  } else if (row.state === 'outbid' && machine.power === 'queued' && awaitsStart(sighting, ctx.clock.nowMs())) {
    await unlessChanged(ctx, sighting, (tx, locked) => orderPower(tx, locked, 'start', 'its bid is high enough again'));
  }
}

/** A start takes a minute or two. One that was accepted, or that a late sign made drover believe in, may come to nothing. */
function hasNotStarted({ row, machine: { power } }: Sighting, { resume_timeout }: Settings, nowMs: number): boolean {
  const isAwaited = row.state === 'resuming' && !isBid(row) && row.power_order === null;
  const patienceMs = Math.min(3 * minuteMs, resume_timeout * 500);
  return isAwaited && (power === 'off' || power === 'queued') && nowMs - Date.parse(row.state_since) >= patienceMs;
}

/** Follows the stops and starts that a listing shows and that drover did not ask for. */
export async function followInterruptions(
  ctx: Deps,
  market: Provider,
  sightings: readonly Sighting[],
  { settings, isAfterOutage }: { settings: Settings; isAfterOutage: boolean },
): Promise<void> {
  for (const sighting of sightings) {
    if (sighting.row.state !== 'killed' && isPoweredOff(sighting.row)) await followStopped(ctx, market, sighting);
    else if (hasNotStarted(sighting, settings, ctx.clock.nowMs())) {
      await unlessChanged(ctx, sighting, (tx, row) => takeBack(tx, row, `${market.words.title} has not started it`));
    }
  }
  const stopped = sightings.filter((each) => hasStopped(each, isAfterOutage && settings.max_parked > 0));
  await followStops(ctx, market, stopped, settings);
}
