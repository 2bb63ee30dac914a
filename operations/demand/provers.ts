import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import { lockFleet } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow, recentInstances } from '../../adapters/postgres/instances.js';
import {
  addProofs,
  saveObservedRates,
  saveQueueVitals,
  saveVitals,
  withVitals,
} from '../../adapters/postgres/vitals.js';
import { actorInProse } from '../../domain/audit/actor.js';
import { type Match, matchProvers } from '../../domain/demand/matching.js';
import type { Prover, Workload } from '../../domain/demand/workload.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { examineFleet, type InstanceWithVitals, judgedSeconds } from '../../domain/health/symptoms.js';
import type { Vitals } from '../../domain/health/vitals.js';
import { addWork, rateOver } from '../../domain/health/work.js';
import { isHeld } from '../../domain/instance/instance.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { didYouMean } from '../../domain/suggest.js';
import { toIso } from '../../domain/time.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { fleetFaultSince } from '../health/fleet-fault.js';
import { findInstance } from '../instance/find.js';
import { remark } from '../instance/transition.js';
import { transact } from '../transaction.js';

/** The provers of the last reading, for the operator to choose from. */
const proversFact = fact<Pick<Prover, 'address' | 'name'>[]>('provers');

/** The time between two readings of the queue. */
interface Interval {
  sinceMs: number;
  untilMs: number;
  /** No reading failed or was missed in it, so what both ends show held throughout. */
  isUnbroken: boolean;
}

/** Matches each machine to its prover, and books what it completed in the interval. Call it with the fleet locked. */
export async function creditProvers(
  db: Db,
  workload: Workload,
  provers: readonly Prover[],
  interval: Interval,
  settings: Settings,
): Promise<void> {
  await proversFact.write(
    db,
    provers.map(({ address, name }) => ({ address, name })),
  );
  // A queue need not list its machines, and then none is missing from it.
  if (provers.length === 0 && workload.cordon === null) return;
  const since = toIso(interval.sinceMs);
  const active = (await recentInstances(db, since, 0)).filter(
    (row) => row.running_at !== null && (row.killed_at === null || row.killed_at >= since),
  );
  const watchedInstances = await withVitals(db, active);
  const matches = matchProvers(
    watchedInstances.map(({ instance, vitals }) => ({
      ...instance,
      chosen: vitals.prover_choice,
      remembered: vitals.prover_address,
    })),
    provers,
  );
  const byAddress = new Map<string | null | undefined, Prover>(provers.map((prover) => [prover.address, prover]));
  const credited = watchedInstances.map((watched) => {
    const match = matches.get(watched.instance.uuid);
    const prover = byAddress.get(match?.address);
    const vitals = { ...watched.vitals, ...matchChange(match), ...workChange(watched, prover, interval, settings) };
    return { instance: watched.instance, uuid: watched.instance.uuid, vitals, prover };
  });
  await saveQueueVitals(
    db,
    credited.map(({ uuid, vitals }) => ({ ...vitals, uuid })),
  );
  await addProofs(
    db,
    credited.flatMap(({ uuid, prover }) => (prover ? [{ uuid, proofs: prover.completed }] : [])),
  );
  await publishRates(db, credited, settings, interval.untilMs);
}

/** An address that is in doubt stays remembered, or the doubt would be gone by the next reading. */
function matchChange(match: Match | undefined): Partial<Vitals> {
  if (match === undefined) return {};
  return match.address === null
    ? { match_problem: oneLine(match.problem) }
    : { match_problem: null, prover_address: match.address };
}

function workChange(
  { instance, vitals }: InstanceWithVitals,
  prover: Prover | undefined,
  { sinceMs, untilMs, isUnbroken }: Interval,
  settings: Settings,
): Partial<Vitals> {
  if (prover === undefined) return { work_waiting_since: null };
  const isWaiting = prover.hasWorkWaiting && instance.state === 'running' && !isHeld(instance, untilMs);
  const sample = { seconds: (untilMs - sinceMs) / 1000, completed: prover.completed };
  const waitedThroughout = isWaiting && isUnbroken && vitals.work_waiting_since !== null && sample.seconds > 0;
  return {
    proofs_completed: vitals.proofs_completed + prover.completed,
    proofs_failed: vitals.proofs_failed + prover.failed,
    work_waiting_since: isWaiting ? (vitals.work_waiting_since ?? toIso(untilMs)) : null,
    work: waitedThroughout ? addWork(vitals.work, sample, judgedSeconds(instance.bench_rate, settings)) : vitals.work,
  };
}

/** While the whole fleet is failing its rates are withheld, or the planner would rent more to make up for them. */
async function publishRates(
  db: Db,
  watchedInstances: readonly InstanceWithVitals[],
  settings: Settings,
  nowMs: number,
): Promise<void> {
  const { examined, fault } = examineFleet(watchedInstances, settings, nowMs);
  const isWithheld = fault !== null || (await fleetFaultSince(db)) !== null;
  const rates = examined.map(({ instance, vitals }) => {
    const rate = isWithheld ? null : rateOver(vitals.work, judgedSeconds(instance.bench_rate, settings));
    return { uuid: instance.uuid, rate: rate && Math.round(rate * 10) / 10 };
  });
  await saveObservedRates(db, rates);
}

/** The operator's match: a prover's address or name, or null to go by the instance's label again. */
export async function setMatch(ctx: Needs<'markets' | 'workload'>, name: string, choice: string | null): Promise<void> {
  if (ctx.workload === null) {
    throw new DroverError('refused', 'There is no queue to match to. Set CURIO_DB_URL or DEMAND_URL, and restart.');
  }
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const row = await findInstance(ctx, name, tx.db);
    if (row.state === 'killed') throw new DroverError('refused', `${row.label} has ended.`);
    const prover_address = choice === null ? null : await addressFor(tx.db, row, choice);
    const fresh = { match_problem: null, work: [], work_waiting_since: null, cordoned_at: null };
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
