import { proxyActivities } from '@temporalio/workflow';
import type { AgentActivities } from '../../activities/agent.js';

const patiently = { initialInterval: '500ms', maximumInterval: '5s' } as const;
/** Every activity heartbeats, so a killed worker's step moves to another within this time. */
const heartbeatTimeout = '10s';

/** Tried for as long as it takes: without the database there is nothing else to do. */
export const bookkeeping = (summary: string): AgentActivities =>
  proxyActivities<AgentActivities>({ summary, startToCloseTimeout: '5m', heartbeatTimeout, retry: patiently });

/**
 * A step of a run. The LLM's failures and a tool's refusals are results, so only a crash or an outage is retried here.
 * After some minutes of that the run ends, because its decision has gone stale.
 */
export const runStep = (summary: string): AgentActivities =>
  proxyActivities<AgentActivities>({
    summary,
    startToCloseTimeout: '70m',
    heartbeatTimeout,
    retry: { ...patiently, maximumAttempts: 60 },
  });
