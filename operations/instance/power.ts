import { json } from '../../adapters/postgres/database.js';
import { readSettings } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { renewLedgerEntry } from '../../adapters/postgres/ledger.js';
import { refuseLateCreate } from '../../domain/budget/guard.js';
import { messageOf, NotYet } from '../../domain/errors.js';
import { formatDph, formatDuration } from '../../domain/format.js';
import { diskDphOf } from '../../domain/instance/instance.js';
import { afterStart, isPoweredOff } from '../../domain/instance/interruptions.js';
import { rentalPhase } from '../../domain/instance/report.js';
import { type Provider, ProviderError, type StartOutcome } from '../../domain/market/provider.js';
import { pausesInForce } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { requireCaughtUp } from '../market/catching-up.js';
import { workerSinceMs } from '../monitor/presence.js';
import { type Transaction, transact } from '../transaction.js';
import { endInstance } from './end.js';
import { findInstance } from './find.js';
import { orderStamps, takeBack } from './power-orders.js';
import { revise, transition } from './transition.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'temporal' | 'webhook'>;

/** Records an outcome, unless the order has been overtaken while the market was asked. */
function ifStillOrdered(
  ctx: Deps,
  asked: InstanceRow,
  record: (tx: Transaction, row: InstanceRow) => Promise<InstanceRow>,
): Promise<InstanceRow> {
  return transact(ctx, async (tx) => {
    const row = await lockInstance(tx.db, asked.uuid);
    const isSame = row.power_order === asked.power_order && row.power_order_at === asked.power_order_at;
    return isSame ? record(tx, row) : row;
  });
}

/** Books a resuming machine in full from now on. `row` must be locked. */
export async function notePowerOn(tx: Transaction, row: InstanceRow, reason: string): Promise<InstanceRow> {
  const at = tx.clock.now();
  const order = row.power_order === 'start' && orderStamps(tx, null);
  const started = await revise(tx, row, { ...order, interruptions: json(afterStart(row, at)) }, reason);
  if (isPoweredOff(row)) await renewLedgerEntry(tx.db, started, at);
  return started;
}

async function stop(ctx: Deps, market: Provider, asked: InstanceRow, id: string): Promise<InstanceRow> {
  const { title } = market.words;
  const failure = await market.stop(id).catch(messageOf);
  if ((await market.lookUp(id))?.power !== 'off') throw new NotYet(failure ?? `${title} does not show it as stopped`);
  return ifStillOrdered(ctx, asked, (tx, row) => {
    const why = row.drain_reason ?? 'its start is taken back';
    const reason = `${why}; ${title} confirms the stop, and its disk costs ${formatDph(diskDphOf(row))}`;
    return transition(tx, row, { to: 'parked', reason });
  });
}

/** A bid stays as it was either way: its whole price is reserved, so its start may as well stay queued. */
function recordStart(tx: Transaction, row: InstanceRow, outcome: StartOutcome, title: string): Promise<InstanceRow> {
  const news = outcome.kind === 'accepted' ? `${title} accepted the start` : `it was not started: ${outcome.reason}`;
  if (row.state === 'outbid')
    return revise(tx, row, { ...orderStamps(tx, null), unpark_refused_at: tx.clock.now() }, news);
  return (outcome.kind === 'accepted' ? notePowerOn : takeBack)(tx, row, news);
}

/** As for a create that has waited: a pause, a lowered limit or a restore may have come since it was admitted. */
async function refuseLateStart(ctx: Deps, market: Provider, row: InstanceRow): Promise<string | null> {
  await requireCaughtUp(ctx, market);
  const others = (await billingInstances(ctx.db)).filter(
    (each) => each.uuid !== row.uuid && rentalPhase(each) !== 'unsent',
  );
  const instance = { ...row, interruptions: [] };
  const [pauses, settings] = [await pausesInForce(ctx, ctx.db), await readSettings(ctx.db)];
  return refuseLateCreate(others, pauses, { launcher: 'operator', instance }, settings, ctx.clock.nowMs());
}

async function start(ctx: Deps, market: Provider, asked: InstanceRow, id: string): Promise<InstanceRow> {
  const reason = await refuseLateStart(ctx, market, asked);
  const outcome: StartOutcome = reason === null ? await market.start(id) : { kind: 'refused', reason };
  return ifStillOrdered(ctx, asked, (tx, row) => recordStart(tx, row, outcome, market.words.title));
}

/**
 * Carries out the instance's order, and throws until the market has answered a start or shows a stop. Both are safe to
 * repeat. After `destroy_patience` a start is taken back, and a machine that will not stop is destroyed.
 */
export async function switchPower(ctx: Deps, uuid: string): Promise<InstanceRow> {
  const row = await findInstance(ctx, uuid);
  if (row.power_order === null || row.market_id === null) return row;
  const market = ctx.markets.named(row.market);
  const { destroy_patience } = await readSettings(ctx.db);
  const sinceMs = Math.max(
    Date.parse(row.power_order_at ?? row.state_since),
    (await workerSinceMs(ctx)) ?? ctx.clock.nowMs(),
  );
  try {
    return await (row.power_order === 'stop' ? stop : start)(ctx, market, row, row.market_id);
  } catch (error) {
    // A market that answers no look-up would take no destroy either.
    const isAnswer = error instanceof NotYet || (error instanceof ProviderError && row.power_order === 'start');
    if (!isAnswer || ctx.clock.nowMs() - sinceMs < destroy_patience * 1000) throw error;
    const reason = `its ${row.power_order} was not confirmed in ${formatDuration(destroy_patience)}: ${messageOf(error)}`;
    return ifStillOrdered(ctx, row, (tx, locked) =>
      row.power_order === 'stop'
        ? endInstance(tx, uuid, { cause: 'stopped', reason, drain: false })
        : recordStart(tx, locked, { kind: 'refused', reason }, market.words.title),
    );
  }
}
