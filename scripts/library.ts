// What the package exports, as `drover` and as `drover/client`.
import { Client } from '@temporalio/client';
import { connectTemporal } from '../adapters/temporal/connect.js';
import { callTemporal } from '../adapters/temporal/link.js';
import { temporalNames } from '../adapters/temporal/names.js';
import { DroverClient, type SettingsPatch } from '../api/client.js';
import { parseSettingsPatch } from '../domain/schemas/settings/index.js';
import { readClientEnvironment } from '../workers/client-environment.js';
import { readEnvironment } from '../workers/environment.js';
import { filterProblem } from '../workers/markets/filters.js';
import {
  type AgentWorkflowStatus,
  agentStatusQuery,
  runNowSignal,
  saySignal,
  setConfigSignal,
} from '../workflows/messages.js';

export { ApiError, DroverClient, type SettingsPatch } from '../api/client.js';
// The shapes that hold on every market. Those above keep the released types, in which ids are Vast's numbers.
export type { Instance as MarketInstance } from '../domain/instance/instance.js';
export type { Offer as MarketOffer, OfferId } from '../domain/market/offer.js';
export type { Settings } from '../domain/schemas/settings/index.js';
export type * from '../domain/views/replies.js';
export type { AgentWorkflowStatus };

/** The operator API at `VAST_MANAGER_URL`, with `DROVER_TOKEN`. */
export function connectApi(env: Record<string, string | undefined> = process.env): DroverClient {
  const { managerUrl, token } = readClientEnvironment(env);
  return new DroverClient({ url: managerUrl, token });
}

/** A signal resolves once Temporal has stored it. It is applied when a worker runs, so drover itself may be down. */
export interface AgentClient {
  /** Throws for a bad key or value, and then sends nothing. */
  setConfig(settings: SettingsPatch): Promise<void>;
  say(text: string): Promise<void>;
  runNow(): Promise<void>;
  /** Needs a running worker. */
  status(): Promise<AgentWorkflowStatus>;
  close(): Promise<void>;
}

/** The agent workflow of `DROVER_FLEET`, on the Temporal server that drover's variables name, or the embedded one. */
export async function connectAgent(env: Record<string, string | undefined> = process.env): Promise<AgentClient> {
  const { fleet, temporal } = readEnvironment(env);
  const address = temporal.address ?? `127.0.0.1:${temporal.port}`;
  const { connection, close } = await connectTemporal({ address, ...temporal.connectionOptions });
  const link = { client: new Client({ connection, namespace: temporal.namespace }), names: temporalNames(fleet) };
  const agent = link.client.workflow.getHandle(link.names.agent);
  return {
    async setConfig(settings) {
      parseSettingsPatch(settings, filterProblem);
      await callTemporal(link, () => agent.signal(setConfigSignal, settings));
    },
    say: (text) => callTemporal(link, () => agent.signal(saySignal, text)),
    runNow: () => callTemporal(link, () => agent.signal(runNowSignal)),
    status: () => callTemporal(link, () => agent.query(agentStatusQuery)),
    close,
  };
}
