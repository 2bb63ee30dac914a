import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { minuteMs } from '../../domain/time.js';
import { callTemporal, type TemporalLink, unlessGone } from './link.js';

// Without Postgres, processes agree through Temporal on which of them reports its outage. The claim is a workflow on
// a queue that nobody polls: Temporal lets only one run have its id, and ends that run if its holder has died.

export const claimLastsMs = 5 * minuteMs;
const timeoutMs = 3000;

/** False when another process has the claim. With `renew` it is taken from whoever has it. */
export async function claimOutage(link: TemporalLink, holder: string, { renew = false } = {}): Promise<boolean> {
  const start = (): Promise<unknown> =>
    link.client.workflow.start('postgresOutage', {
      workflowId: link.names.outageClaim,
      taskQueue: link.names.outageClaim,
      workflowExecutionTimeout: claimLastsMs,
      workflowIdConflictPolicy: renew ? 'TERMINATE_EXISTING' : 'FAIL',
      staticSummary: 'Marks the process that reports an outage of Postgres. No worker runs it.',
      memo: { holder },
    });
  try {
    await callTemporal(link, start, timeoutMs);
    return true;
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    // An earlier start may have worked although its reply was lost.
    return (await outageClaimHolder(link)) === holder;
  }
}

export async function outageClaimHolder(link: TemporalLink): Promise<string | null> {
  const claim = link.client.workflow.getHandle(link.names.outageClaim);
  const run = await callTemporal(link, () => unlessGone(claim.describe()), timeoutMs);
  return run?.status.name === 'RUNNING' ? String(run.memo?.holder) : null;
}

/** Leaves another holder's claim alone. */
export async function releaseOutage(link: TemporalLink, holder: string): Promise<void> {
  if ((await outageClaimHolder(link)) !== holder) return;
  const claim = link.client.workflow.getHandle(link.names.outageClaim);
  await callTemporal(link, () => unlessGone(claim.terminate('Its holder no longer reports the outage.')), timeoutMs);
}
