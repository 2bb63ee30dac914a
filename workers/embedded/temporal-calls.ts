import { Client, type Connection, isGrpcServiceError } from '@temporalio/client';
import { msToTs, optionalTsToMs } from '@temporalio/common';
import { dayMs } from '../../domain/time.js';

const retentionMs = 7 * dayMs;
const grpcNotFound = 5;

/** The server makes its namespace keep ended workflows for a day. A retention of over a week is left as it is. */
export async function keepEndedForAWeek({ workflowService }: Connection, namespace: string): Promise<void> {
  const { config } = await workflowService.describeNamespace({ namespace });
  if ((optionalTsToMs(config?.workflowExecutionRetentionTtl) ?? 0) >= retentionMs) return;
  await workflowService.updateNamespace({ namespace, config: { workflowExecutionRetentionTtl: msToTs(retentionMs) } });
}

/** Succeeds once the server can read its list of workflows, and look one up. */
export async function readTables({ workflowService }: Connection, namespace: string): Promise<void> {
  await workflowService.listWorkflowExecutions({ namespace, pageSize: 1 });
  await workflowService
    .describeWorkflowExecution({ namespace, execution: { workflowId: 'none' } })
    .catch(ignoreNotFound);
}

export async function readRunningWorkflows(connection: Connection, namespace: string): Promise<void> {
  const running = new Client({ connection, namespace }).workflow.list({ query: "ExecutionStatus = 'Running'" });
  for await (const { workflowId, runId } of running) {
    const execution = { workflowId, runId };
    await connection.workflowService.getWorkflowExecutionHistory({ namespace, execution }).catch(ignoreNotFound);
  }
}

function ignoreNotFound(error: unknown): void {
  if (!isGrpcServiceError(error) || error.code !== grpcNotFound) throw error;
}
