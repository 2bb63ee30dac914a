import { proxyActivities } from '@temporalio/workflow';
import type { AgentActivities } from '../../activities/agent.js';
import { summarize } from '../history.js';

const retry = { initialInterval: '500ms', maximumInterval: '5s' } as const;
/** Every activity heartbeats, so a killed worker's step moves to another within this time. */
const heartbeatTimeout = '10s';

/** Tried for as long as it takes: without the database there is nothing else to do. */
export const bookkeeping = (summary: string): AgentActivities =>
  proxyActivities<AgentActivities>({ summary: summarize(summary), startToCloseTimeout: '5m', heartbeatTimeout, retry });

/**
 * A step of a run. The LLM's failures and a tool's refusals are results, so only a crash or an outage is retried here.
 * After some minutes of that the run ends, because its decision has gone stale.
 */
export const runStep = (summary: string): AgentActivities =>
  proxyActivities<AgentActivities>({
    summary: summarize(summary),
    startToCloseTimeout: '70m',
    heartbeatTimeout,
    retry: { ...retry, maximumAttempts: 60 },
  });
