import {
  ActivityFailure,
  condition,
  isCancellation,
  proxyActivities,
  setCurrentDetails,
  setHandler,
} from '@temporalio/workflow';
import type { MonitorActivities } from '../activities/monitor.js';
import { markdownText } from '../domain/format.js';
import { toIso } from '../domain/time.js';
import { nameFleet } from './fleet-attribute.js';
import { continueAsNew, isHistoryFull, isHistoryLong } from './history.js';
import { wakeSignal } from './messages.js';
import { releasedMonitor } from './released/monitor.js';
import { isReleasedRun } from './released/patch.js';
import { refuseSignals } from './signal-queue.js';

/** Each pass repeats by itself, so that a market or a queue that hangs holds up nothing else. */
const passes = {
  watchMarket: "Compare the markets' listings with the instances",
  tendFleet: 'Enforce limits, end holds and pauses, restart lost workflows',
  watchWork: 'Read demand, judge health, finish drains',
} as const satisfies Record<keyof MonitorActivities, string>;
type Pass = keyof typeof passes;

const longestRetryMs = 20_000;

/** The fleet's one watcher. A pass that fails shows as failed, with the step's name, and runs again as usual. */
export async function monitor(): Promise<never> {
  if (isReleasedRun()) return releasedMonitor();

  const outcomes = new Map<Pass, string>();
  /** Any pass that ends well brings `monitor_interval`. */
  let intervalMs = 5000;
  let [wakes, underWay] = [0, 0];
  setHandler(wakeSignal, () => {
    wakes += 1;
  });
  const signals = refuseSignals();
  void nameFleet();

  async function runOnce(pass: Pass): Promise<string> {
    const activities = proxyActivities<MonitorActivities>({
      summary: passes[pass],
      startToCloseTimeout: '1h',
      heartbeatTimeout: '10s',
      retry: { maximumAttempts: 1 },
    });
    underWay += 1;
    try {
      ({ intervalMs } = await activities[pass]());
      return 'done';
    } catch (error) {
      if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
      return markdownText(error.cause?.message ?? error.message);
    } finally {
      underWay -= 1;
    }
  }

  async function repeat(pass: Pass): Promise<never> {
    for (;;) {
      const wakesBefore = wakes;
      const outcome = await runOnce(pass);
      outcomes.set(pass, `- ${pass} at ${toIso(Date.now())}: ${outcome}`);
      setCurrentDetails([...outcomes.values()].join('\n'));
      const waitMs = outcome === 'done' ? intervalMs : Math.min(intervalMs, longestRetryMs);
      await condition(() => wakes !== wakesBefore || intervalMs < waitMs, waitMs, {
        summary: `Wait for the next ${pass}`,
      });
    }
  }

  // A pass that is still under way when the history is full is left to the next run, which joins its step.
  const mayContinue = (): boolean => isHistoryFull() || (isHistoryLong() && underWay + signals.queue.length === 0);
  await Promise.race([...(Object.keys(passes) as Pass[]).map(repeat), signals.applyAll(), condition(mayContinue)]);
  return continueAsNew<typeof monitor>();
}
