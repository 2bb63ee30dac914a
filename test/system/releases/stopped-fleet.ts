import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import { embeddedTemporalDir, startEmbeddedTemporal } from '../../../workers/embedded/temporal.js';
import type { TestFleet } from '../../support/fleet.js';

export const temporalFileIn = (dataDir: string) => join(embeddedTemporalDir(dataDir), 'temporal.db');

export const startTemporalIn = (dataDir: string) =>
  startEmbeddedTemporal({ dataDir, port: 0, uiPort: 0, cli: process.env.DROVER_TEMPORAL_CLI });

export async function openRuns(client: Client) {
  const runs = [];
  for await (const { workflowId, runId, type } of client.workflow.list({ query: "ExecutionStatus = 'Running'" })) {
    runs.push({ workflowId, runId, type });
  }
  return runs;
}

/** What an upgrade must not lose, as the API tells it. */
export async function contentsOf({ api }: TestFleet) {
  const instances = await api.instances();
  return {
    instances: await Promise.all(instances.map(async (each) => ({ ...each, timeline: await api.timeline(each.uuid) }))),
    notifications: await api.notifications({ limit: 1000 }),
    approvals: await api.approvals(),
    rollout: await api.rollout(),
  };
}
