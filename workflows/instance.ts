import {
  allHandlersFinished,
  CancellationScope,
  condition,
  continueAsNew,
  isCancellation,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { isTimed, stages } from '../domain/instance/lifecycle.js';
import type { InstanceStatus } from '../domain/instance/report.js';
import {
  applyReport,
  destroyMachine,
  killInstance,
  readStanding,
  rentMachine,
  reviewTimeout,
} from './instance-activities.js';
import { type InstanceInput, instanceStatusQuery, killSignal, reportUpdate, wakeSignal } from './messages.js';
import { KnownStanding } from './standing.js';

/**
 * Owns one rental: it starts before the machine is rented and ends when the machine is confirmed gone. It takes its
 * state from the instance's row, so it can start in any state.
 */
export async function instance(input: InstanceInput): Promise<void> {
  const { uuid } = input;
  const known = new KnownStanding(input.searchable);
  let woken = false;

  const kill = (reason: unknown): Promise<InstanceStatus> =>
    CancellationScope.nonCancellable(() => known.refresh(() => killInstance(uuid, { by: 'operator', reason })));

  setHandler(instanceStatusQuery, () => known.current);
  setHandler(reportUpdate, (report) =>
    known.learn(
      () => applyReport(uuid, report),
      (ruling) => ruling.standing,
    ),
  );
  setHandler(killSignal, async (reason) => {
    await kill(reason);
  });
  setHandler(wakeSignal, () => {
    woken = true;
  });

  async function awaitChange(standing: InstanceStatus): Promise<void> {
    const changed = (): boolean => woken || known.current !== standing;
    if (standing.deadlineMs === null || !isTimed(standing.state)) await condition(changed);
    else {
      const summary = `${stages[standing.state].timeout} of ${standing.label}`;
      if (!(await condition(changed, Math.max(1, standing.deadlineMs - Date.now()), { summary }))) await timeOut();
    }
    if (!woken) return;
    woken = false;
    await known.refresh(() => readStanding(uuid));
  }

  async function timeOut(): Promise<void> {
    const { overdue, standing } = await known.learn(
      () => reviewTimeout(uuid),
      (review) => review.standing,
    );
    if (overdue) await known.refresh(() => killInstance(uuid, { by: 'timer', revision: standing.revision }));
  }

  try {
    await known.refresh(() => rentMachine(uuid));
    while (known.current !== null && known.current.state !== 'killed') {
      if (workflowInfo().continueAsNewSuggested) {
        await condition(allHandlersFinished);
        // The next run reads the row first, so nothing needs carrying over.
        if (!CancellationScope.current().consideredCancelled) await continueAsNew<typeof instance>(input);
      }
      await awaitChange(known.current);
    }
  } catch (error) {
    if (!isCancellation(error)) throw error;
    await kill('its workflow was cancelled');
  }
  // A create may still be in flight. The row says so, and destroying then waits for its outcome.
  await CancellationScope.nonCancellable(async () => {
    await destroyMachine(uuid);
    await condition(allHandlersFinished);
  });
}
