// What the package exports, as `drover` and as `drover/client`.
import { Client, WorkflowUpdateFailedError } from '@temporalio/client';
import { connectTemporal } from '../adapters/temporal/connect.js';
import { callTemporal } from '../adapters/temporal/link.js';
import { temporalNames } from '../adapters/temporal/names.js';
import { DroverClient as MarketClient, type SettingsPatch } from '../api/client.js';
import type { SettingChange } from '../domain/audit/entry.js';
import { messageOf } from '../domain/errors.js';
import type { BasicState } from '../domain/instance/lifecycle.js';
import type { InstanceStatus } from '../domain/instance/report.js';
import { parseSettingsPatch } from '../domain/schemas/settings/index.js';
import type * as Replies from '../domain/views/replies.js';
import { readClientEnvironment } from '../workers/client-environment.js';
import { readEnvironment } from '../workers/environment.js';
import { filterProblem } from '../workers/markets/filters.js';
import {
  type AgentWorkflowStatus,
  agentStatusQuery,
  applyConfigUpdate,
  approveSignal,
  askUpdate,
  drainSignal,
  holdSignal,
  instanceStatusQuery,
  killSignal,
  pauseSignal,
  rejectSignal,
  releaseSignal,
  resumeSignal,
  runNowSignal,
  saySignal,
  setConfigSignal,
} from '../workflows/messages.js';

export { ApiError, DroverClient as MarketClient, type SettingsPatch } from '../api/client.js';
export type { AuditAction, AuditEntry, ConfigChange, SettingChange, TokenView } from '../domain/audit/entry.js';
export type { Instance as MarketInstance } from '../domain/instance/instance.js';
// The shapes that hold on every market, and with bids and parking. The others keep the released types, in which ids
// are Vast's numbers and the states are the basic ones.
export type { Interruption } from '../domain/instance/interruptions.js';
export type { State as InstanceState } from '../domain/instance/lifecycle.js';
export type { Offer as MarketOffer, OfferId } from '../domain/market/offer.js';
export type { Settings } from '../domain/schemas/settings/index.js';
export type * from '../domain/views/replies.js';
// For programs that use Temporal's own client.
export {
  agentStatusQuery,
  applyConfigUpdate,
  approveSignal,
  askUpdate,
  drainSignal,
  fleetAttribute,
  holdSignal,
  instanceStatusQuery,
  killSignal,
  pauseSignal,
  rejectSignal,
  releaseSignal,
  resumeSignal,
  runNowSignal,
  saySignal,
  setConfigSignal,
} from '../workflows/messages.js';
export type { AgentWorkflowStatus, InstanceStatus };

export type MarketInstanceView = Replies.InstanceView;
export type MarketInstanceEvent = Replies.InstanceEvent;
export type MarketFleetOverview = Replies.Overview;
export type InstanceView = Replies.InstanceView<BasicState>;
export type InstanceEvent = Replies.InstanceEvent<BasicState>;
export type Overview = Replies.Overview<BasicState>;

export class DroverClient extends MarketClient<BasicState> {}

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

/** An instance's workflow. Its signals resolve once Temporal has stored them, and fail when it has ended. */
export interface InstanceClient {
  kill(reason?: string): Promise<void>;
  drain(reason?: string): Promise<void>;
  hold(duration: string | number): Promise<void>;
  release(): Promise<void>;
  /** Needs a running worker. Null until the workflow has read its instance. */
  status(): Promise<InstanceStatus | null>;
}

export interface FleetClient extends AgentClient {
  /** Needs a running worker. It rejects with the refusal. */
  applyConfig(settings: SettingsPatch): Promise<{ changes: SettingChange[] }>;
  /** Needs a running worker, and waits up to 10 minutes for the agent's reply. */
  ask(text: string): Promise<string>;
  pause(request?: { for?: string | number; reason?: string }): Promise<void>;
  resume(): Promise<void>;
  approve(id: number): Promise<void>;
  reject(id: number, reason?: string): Promise<void>;
  instance(uuid: string): InstanceClient;
}

/** The agent workflow of `DROVER_FLEET`, on the Temporal server that drover's variables name, or the embedded one. */
export async function connectAgent(env: Record<string, string | undefined> = process.env): Promise<FleetClient> {
  const { fleet, temporal } = readEnvironment(env);
  const address = temporal.address ?? `127.0.0.1:${temporal.port}`;
  const { connection, close } = await connectTemporal({ address, ...temporal.connectionOptions });
  const link = { client: new Client({ connection, namespace: temporal.namespace }), names: temporalNames(fleet) };
  const agent = link.client.workflow.getHandle(link.names.agent);
  const send = (signal: () => Promise<void>): Promise<void> => callTemporal(link, signal);
  const update = <T>(execute: () => Promise<T>, timeoutMs: number): Promise<T> =>
    callTemporal(link, execute, timeoutMs).catch((error: unknown) => {
      throw error instanceof WorkflowUpdateFailedError ? new Error(messageOf(error.cause), { cause: error }) : error;
    });
  return {
    async setConfig(settings) {
      parseSettingsPatch(settings, filterProblem);
      await send(() => agent.signal(setConfigSignal, settings));
    },
    say: (text) => send(() => agent.signal(saySignal, text)),
    runNow: () => send(() => agent.signal(runNowSignal)),
    status: () => callTemporal(link, () => agent.query(agentStatusQuery)),
    applyConfig: (settings) => update(() => agent.executeUpdate(applyConfigUpdate, { args: [settings] }), 60_000),
    ask: (text) => update(() => agent.executeUpdate(askUpdate, { args: [text] }), 11 * 60_000),
    pause: (request = {}) => send(() => agent.signal(pauseSignal, request)),
    resume: () => send(() => agent.signal(resumeSignal)),
    approve: (id) => send(() => agent.signal(approveSignal, id)),
    reject: (id, reason) => send(() => agent.signal(rejectSignal, { id, reason })),
    instance(uuid) {
      const instance = link.client.workflow.getHandle(link.names.instance(uuid));
      return {
        kill: (reason) => send(() => instance.signal(killSignal, reason)),
        drain: (reason) => send(() => instance.signal(drainSignal, { reason })),
        hold: (duration) => send(() => instance.signal(holdSignal, duration)),
        release: () => send(() => instance.signal(releaseSignal)),
        status: () => callTemporal(link, () => instance.query(instanceStatusQuery)),
      };
    },
    close,
  };
}
