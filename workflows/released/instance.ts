import {
  allHandlersFinished,
  CancellationScope,
  condition,
  isCancellation,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { InstanceResult, InstanceStatus } from '../../domain/instance/report.js';
import { continueAsNew } from '../history.js';
import { quickStep, step } from '../instance/activities.js';
import { type InstanceInput, instanceStatusQuery, killSignal, reportUpdate, wakeSignal } from '../messages.js';
import { mayHandOver } from './patch.js';

export async function releasedInstance(input: InstanceInput): Promise<InstanceResult> {
  const { uuid } = input;
  const { rentMachine, readStanding, reviewTimeout, killInstance, destroyMachine } = step('A step of drover 0.1.0');
  let known = null as InstanceStatus | null;
  let woken = false;

  async function learn<T extends InstanceStatus | { standing: InstanceStatus }>(read: () => Promise<T>): Promise<T> {
    const before = known;
    const result = await read();
    const status: InstanceStatus = 'standing' in result ? result.standing : result;
    if (known !== before && status.revision < (known?.revision ?? 0)) return result;
    const isNews = status.state !== known?.state || status.label !== known.label;
    known = status;
    if (input.searchable && isNews) {
      const values = { DroverState: status.state, DroverLabel: status.label, DroverGpu: status.gpu };
      upsertSearchAttributes(
        Object.entries(values).map(([name, value]) => ({ key: { name, type: 'KEYWORD' }, value })),
      );
    }
    return result;
  }
  const kill = (reason: unknown): Promise<InstanceStatus> =>
    CancellationScope.nonCancellable(() => learn(() => killInstance(uuid, { by: 'operator', reason })));

  setHandler(instanceStatusQuery, () => known);
  setHandler(reportUpdate, (report) => learn(() => quickStep("The machine's report").applyReport(uuid, report)));
  setHandler(killSignal, async (reason) => {
    await kill(typeof reason === 'string' && reason.length <= 500 ? reason : undefined);
  });
  setHandler(wakeSignal, () => {
    woken = true;
  });

  async function timeOut(): Promise<void> {
    const { overdue, standing } = await learn(() => reviewTimeout(uuid));
    if (overdue) await learn(() => killInstance(uuid, { by: 'timer', revision: standing.revision }));
  }

  async function awaitChange(status: InstanceStatus): Promise<void> {
    const changed = (): boolean => woken || known !== status;
    if (status.deadlineMs === null) await condition(changed);
    else if (!(await condition(changed, Math.max(1, status.deadlineMs - Date.now())))) await timeOut();
    if (!woken) return;
    woken = false;
    await learn(() => readStanding(uuid));
  }

  try {
    await learn(() => rentMachine(uuid));
    while (known !== null && known.state !== 'killed') {
      if (workflowInfo().continueAsNewSuggested || mayHandOver()) {
        await condition(allHandlersFinished);
        if (!CancellationScope.current().consideredCancelled) await continueAsNew({ ...input, lastStatus: known });
      }
      await awaitChange(known);
    }
  } catch (error) {
    if (!isCancellation(error)) throw error;
    await kill('its workflow was cancelled');
  }
  return CancellationScope.nonCancellable(async () => {
    // A destroy that 0.1.0 completed has no result.
    const ended: InstanceResult = await destroyMachine(uuid);
    await condition(allHandlersFinished);
    return ended;
  });
}
