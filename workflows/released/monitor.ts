import { condition, isCancellation, proxyActivities, setHandler, workflowInfo } from '@temporalio/workflow';
import type { MonitorActivities } from '../../activities/monitor.js';
import { continueAsNew } from '../history.js';
import { wakeSignal } from '../messages.js';
import { mayHandOver } from './patch.js';

const activities = proxyActivities<MonitorActivities>({
  startToCloseTimeout: '15m',
  heartbeatTimeout: '10s',
  retry: { maximumAttempts: 1 },
});

export async function releasedMonitor(): Promise<never> {
  let wakes = 0;
  let closing = false;
  setHandler(wakeSignal, () => {
    wakes += 1;
  });

  async function runOnce(pass: keyof MonitorActivities): Promise<number> {
    try {
      return (await activities[pass]()).intervalMs;
    } catch (error) {
      if (isCancellation(error)) throw error;
      return 5000;
    }
  }

  async function repeat(pass: keyof MonitorActivities): Promise<void> {
    while (!closing) {
      const wakesBefore = wakes;
      const waitMs = await runOnce(pass);
      if (pass === 'watchMarket') closing = workflowInfo().continueAsNewSuggested || mayHandOver();
      await condition(() => wakes !== wakesBefore || closing, waitMs);
    }
  }

  await Promise.all((['watchMarket', 'tendFleet', 'watchWork'] as const).map(repeat));
  return continueAsNew();
}
