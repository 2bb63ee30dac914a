import type { Db } from '../../adapters/postgres/database.js';
import { type Fact, fact } from '../../adapters/postgres/facts.js';
import { minuteMs } from '../../domain/time.js';
import { keepAlerts, type NewAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';

type Deps = Needs<'fleet' | 'webhook'>;

const passNames = ['watchMarket', 'tendFleet', 'watchWork'] as const;
export type PassName = (typeof passNames)[number];

export interface StepFailure {
  step: string;
  message: string;
  /** A market did not answer, which says nothing about drover itself. */
  isMarketFault: boolean;
}

interface CountedFailure extends StepFailure {
  /** The passes in a row in which the step has failed. */
  times: number;
}

/** How a pass last ended. It is stored, so that every process can tell whether the monitor is doing its job. */
interface PassRecord {
  next_due_ms: number;
  failures: CountedFailure[];
}

const passRecord = (name: PassName): Fact<PassRecord> => fact(`pass:${name}`);

/** One failure is usually a passing one, and a market's often lasts a few passes. */
const isLasting = ({ times, isMarketFault }: CountedFailure): boolean => times >= (isMarketFault ? 6 : 2);

/** Longer than a step of `tendFleet` may take. */
const lateAfterMs = 1.5 * minuteMs;

export async function recordPass(ctx: Deps, name: PassName, failed: StepFailure[], intervalMs: number): Promise<void> {
  const before = (await passRecord(name).read(ctx.db))?.failures ?? [];
  const failures = failed.map((failure) => ({
    ...failure,
    times: 1 + (before.find(({ step }) => step === failure.step)?.times ?? 0),
  }));
  for (const { step, message } of failures.filter(({ times }) => times === 1)) {
    ctx.log.warn(`The monitor's ${step} failed and will run again: ${message}`);
  }
  const prefix = `monitor:${name}:`;
  const alerts = failures.filter(isLasting).map(
    ({ step, message, times, isMarketFault }): NewAlert => ({
      key: prefix + step,
      severity: isMarketFault ? 'warning' : 'critical',
      message: `The monitor's ${step} has failed ${times} times in a row, so that work is not being done: ${message} See: drover logs`,
    }),
  );
  const outcomeOf = (key: string): string | null => {
    const failure = failures.find(({ step }) => prefix + step === key);
    return failure === undefined ? null : `It now fails for another cause: ${failure.message}`;
  };
  if (alerts.length > 0 || before.some(isLasting)) await keepAlerts(ctx, prefix, alerts, outcomeOf);
  await passRecord(name).write(ctx.db, { next_due_ms: ctx.clock.nowMs() + intervalMs, failures });
}

/** Whether the pass that enforces the limits is overdue, although a worker has been up since `workerSinceMs`. */
export async function isMonitorLate(ctx: Deps, workerSinceMs: number): Promise<boolean> {
  const dueMs = Math.max(workerSinceMs, (await passRecord('tendFleet').read(ctx.db))?.next_due_ms ?? 0);
  return ctx.clock.nowMs() > dueMs + lateAfterMs;
}

/** Whether some step keeps failing for a cause of drover's own. */
export async function isStepFailing(ctx: Deps): Promise<boolean> {
  const records = await Promise.all(passNames.map((name) => passRecord(name).read(ctx.db)));
  return records.some((record) => record?.failures.some((each) => !each.isMarketFault && isLasting(each)));
}

/** Changes whenever the pass that enforces the limits ends. */
export const lastPassId = async (db: Db): Promise<number | null> =>
  (await passRecord('tendFleet').read(db))?.next_due_ms ?? null;

/** A pass that is overdue or has left work undone, in words. Null when all three keep up. */
export async function troubleWithPasses(ctx: Deps, intervalMs: number): Promise<string | null> {
  for (const name of passNames) {
    const record = await passRecord(name).read(ctx.db);
    const isOverdue = record === null || ctx.clock.nowMs() > record.next_due_ms + Math.max(3 * intervalMs, 10_000);
    if (isOverdue) return `the monitor's ${name} has not finished lately`;
    const failure = record.failures.find((each) => !each.isMarketFault || isLasting(each));
    if (failure !== undefined) return `the monitor's ${failure.step} fails`;
  }
  return null;
}
