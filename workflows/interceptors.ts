import type { WorkflowInterceptorsFactory } from '@temporalio/workflow';
import { screenSignal } from './signal-input.js';

/** Applies to every workflow. `activate` is the one hook that runs before a signal's input is decoded. */
export const interceptors: WorkflowInterceptorsFactory = () => ({
  internals: [
    {
      activate(input, next) {
        for (const { signalWorkflow } of input.activation.jobs ?? []) {
          if (signalWorkflow) Object.assign(signalWorkflow, screenSignal(signalWorkflow));
        }
        next(input);
      },
    },
  ],
});
