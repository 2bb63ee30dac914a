import { CancellationScope, condition, isCancellation, proxyActivities, setCurrentDetails } from '@temporalio/workflow';
import type { RolloutActivities } from '../activities/rollout.js';
import { markdownText } from '../domain/format.js';
import type { RolloutProgress } from '../domain/rollout/rollout.js';
import { nameFleet } from './fleet-attribute.js';
import { continueAsNew, isHistoryLong, summarize } from './history.js';
import type { RolloutInput } from './messages.js';
import { refuseSignals } from './signal-queue.js';

/** A step that must wait fails with what it waits for, and is tried again. That shows, and adds nothing to the history. */
function step(summary: string): RolloutActivities {
  setCurrentDetails(markdownText(summary));
  return proxyActivities<RolloutActivities>({
    summary: summarize(summary),
    startToCloseTimeout: '10m',
    heartbeatTimeout: '10s',
    retry: { initialInterval: '500ms', maximumInterval: '10s' },
  });
}

/** Each step answers with the one that is due next, which may be for another machine, or none once it has ended. */
async function replaceMachines(id: string): Promise<RolloutProgress> {
  let progress = await step('Read how far the rollout has come').readRollout(id);
  while (progress.due !== null) {
    const { step: due, old } = progress.due;
    if (due === 'rent') progress = await step(`${old}: rent its replacement`).rentReplacement(id, old);
    else if (due === 'prove') progress = await step(`${old}: prove its replacement`).proveReplacement(id);
    else progress = await step(`${old}: drain it`).drainReplaced(id);
  }
  return progress;
}

/** Replaces machines one at a time: rent, prove, drain. The rollout's row has how far it has come. */
export async function rollout({ id }: RolloutInput): Promise<RolloutProgress> {
  void CancellationScope.nonCancellable(() => refuseSignals().applyAll());
  await CancellationScope.nonCancellable(() => nameFleet());
  const scope = CancellationScope.current();
  try {
    const whenLong = condition(() => isHistoryLong() && !scope.consideredCancelled);
    return await Promise.race([replaceMachines(id), whenLong.then(() => continueAsNew<typeof rollout>({ id }))]);
  } catch (error) {
    if (!isCancellation(error)) throw error;
    return CancellationScope.nonCancellable(() => step('Cancel, as the workflow was cancelled').cancelRollout(id));
  }
}
