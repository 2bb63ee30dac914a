import {
  condition,
  continueAsNew,
  isCancellation,
  proxyActivities,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { MonitorActivities } from '../activities/monitor.js';
import { toIso } from '../domain/time.js';
import { wakeSignal } from './messages.js';

/** Each pass repeats by itself, so that a hanging Vast or Curio holds up nothing else. */
const passes = {
  watchMarket: "Compare Vast's listing with the instances",
  tendFleet: 'Enforce limits, end holds and pauses, restart lost workflows',
  watchWork: 'Read demand, judge health, finish drains',
} as const satisfies Record<keyof MonitorActivities, string>;

type Pass = keyof typeof passes;

const retryMs = 5000;

/** The fleet's one watcher. It keeps no state of its own. */
export async function monitor(): Promise<void> {
  const lastPass: Partial<Record<Pass, string>> = {};
  let wakes = 0;
  let closing = false;
  setHandler(wakeSignal, () => {
    wakes += 1;
  });

  /** Answers with the time to wait before the next. */
  async function runOnce(pass: Pass): Promise<number> {
    const activities = proxyActivities<MonitorActivities>({
      summary: passes[pass],
      startToCloseTimeout: '15m',
      heartbeatTimeout: '10s',
      retry: { maximumAttempts: 1 },
    });
    try {
      const { intervalMs, failures } = await activities[pass]();
      lastPass[pass] = failures.length === 0 ? 'done' : `failed in ${failures.join(', ')}`;
      return intervalMs;
    } catch (error) {
      if (isCancellation(error)) throw error;
      lastPass[pass] = 'failed';
      return retryMs;
    }
  }

  async function repeat(pass: Pass): Promise<void> {
    while (!closing) {
      const wakesBefore = wakes;
      const waitMs = await runOnce(pass);
      lastPass[pass] += ` at ${toIso(Date.now())}`;
      setCurrentDetails(
        Object.entries(lastPass)
          .map(([name, outcome]) => `- ${name}: ${outcome}`)
          .join('\n'),
      );
      // The slowest pass picks the moment, so that the others do not stand idle while it ends.
      if (pass === 'watchMarket') closing = workflowInfo().continueAsNewSuggested;
      await condition(() => wakes !== wakesBefore || closing, waitMs, { summary: `monitor_interval before ${pass}` });
    }
  }

  await Promise.all((Object.keys(passes) as Pass[]).map(repeat));
  await continueAsNew<typeof monitor>();
}
