import type { Deadman } from '../adapters/alerts/deadman.js';
import type { Webhook } from '../adapters/alerts/webhook.js';
import type { Db } from '../adapters/postgres/database.js';
import type { InstanceRow } from '../adapters/postgres/instances.js';
import type { InstanceWorkflows } from '../adapters/temporal/instances.js';
import type { TemporalLink } from '../adapters/temporal/link.js';
import type { Singletons } from '../adapters/temporal/singletons.js';
import type { Llm } from '../domain/agent/llm.js';
import type { Actor } from '../domain/audit/actor.js';
import type { Workload } from '../domain/demand/workload.js';
import type { NodeTls } from '../domain/instance/node-pin.js';
import type { Markets } from '../domain/market/markets.js';
import type { Clock } from '../domain/time.js';

export interface ChangedInstance {
  row: InstanceRow;
  reason: string;
}

/** What a line is about, for whoever filters the log. Every line also names its fleet. */
export interface LogFields {
  /** What happened, in a fixed word such as `rented`. */
  event?: string;
  /** An instance's uuid. */
  instance?: string;
  /** The agent's run. */
  run?: number;
  [other: string]: unknown;
}

/** Secrets are removed from whatever is logged. */
export type Log = Record<'debug' | 'info' | 'warn' | 'error', (text: string, fields?: LogFields) => void>;

/** The same context, with these fields on every line that it logs. */
export function logging<T extends { log: Log }>(ctx: T, shared: LogFields): T {
  const writer =
    (level: keyof Log): Log[keyof Log] =>
    (text, fields) =>
      ctx.log[level](text, { ...shared, ...fields });
  return {
    ...ctx,
    log: { debug: writer('debug'), info: writer('info'), warn: writer('warn'), error: writer('error') },
  };
}

/** What an operation takes: the database and the clock with what a transaction needs, and these further parts. */
export type Needs<Part extends keyof Context = never> = Pick<
  Context,
  'actor' | 'db' | 'clock' | 'log' | 'redact' | 'singletons' | 'wake' | Part
>;

/** All that a process has to offer its operations. */
export interface Context {
  fleet: string;
  installation: string;
  /** Tells this database from any other, a restored copy of it included. */
  databaseId: string;
  /** Whom writes are put down to: drover itself, unless `actingAs` has named somebody. */
  actor: Actor;
  dataDir: string;
  /** The folder in which this process's embedded servers keep their data. Null when it runs none. */
  embeddedDir: string | null;
  /** Only a label for the operator. No behaviour depends on it. */
  demo: boolean;
  db: Db;
  clock: Clock;
  markets: Markets;
  temporal: TemporalLink;
  temporalUiUrl: string | null;
  instanceWorkflows: InstanceWorkflows;
  singletons: Singletons;
  /** Tells instance workflows of committed changes, without making the caller wait. */
  wake(changes: readonly ChangedInstance[]): void;
  llm: Llm | null;
  agentLogFile: string | null;
  /** The queue that the fleet works for. */
  workload: Workload | null;
  webhook: Webhook | null;
  pager: Webhook | null;
  deadman: Deadman | null;
  /** What machines are given. `env` and `imageLogin` are secret. */
  node: {
    url: string | null;
    tls: NodeTls;
    auth: 'token' | 'off';
    env: Record<string, string>;
    imageLogin: string | null;
  };
  log: Log;
  /** Removes every known secret, and anything shaped like a node token. For all text that comes from outside. */
  redact(text: string): string;
}
