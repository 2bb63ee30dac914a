import { homedir } from 'node:os';
import { resolve } from 'node:path';
import envPaths from 'env-paths';
import type { NodeTls } from '../domain/instance/node-pin.js';
import { type ClientEnvironment, clientEnvironmentOf, managerUrlOf } from './client-environment.js';
import { type DemandEnvironment, demandEnvironmentOf } from './demand-environment.js';
import { type MarketEnvironment, marketEnvironmentOf, namesMarket } from './market-environment.js';
import { type TemporalConnection, temporalConnectionOf } from './temporal-environment.js';
import { misspeltNames } from './variable-names.js';
import { invalidVariable, Variables } from './variables.js';

/** Port 0 means any free port. */
export interface ListenAddress {
  host: string;
  port: number;
}

/** drover's variables, checked. Null means unset. `docs/environment.md` describes each. */
export interface Environment extends ClientEnvironment, DemandEnvironment, MarketEnvironment {
  fleet: string;
  dataDir: string;
  listen: ListenAddress;
  userHeader: string | null;
  nodeListen: ListenAddress;
  nodeUrl: string | null;
  nodeTls: NodeTls;
  nodeAuth: 'token' | 'off';
  nodeEnv: Record<string, string>;
  imageLogin: string | null;
  llm: { baseUrl: string; apiKey: string | null; model: string | null } | null;
  agentLogFile: string | null;
  databaseUrl: string | null;
  temporal: TemporalConnection & { port: number; uiPort: number; cli: string | null; uiUrl: string | null };
  alertWebhookUrl: string | null;
  alertPagerUrl: string | null;
  deadmanUrl: string | null;
  /** Nothing real is named, so `drover up` runs the demo. */
  wantsDemo: boolean;
  /** Every secret value, for redaction. A renewed key is added to it. */
  secrets: readonly string[];
  /** What looks like a mistake, but stops nothing. */
  warnings: string[];
}

const http = ['http', 'https'];
const postgres = ['postgres', 'postgresql'];

export function readEnvironment(env: NodeJS.ProcessEnv = process.env, cwd = process.cwd()): Environment {
  const variables = new Variables(env, cwd);
  const values = {
    ...demandEnvironmentOf(variables),
    ...fleetEnvironmentOf(variables),
    ...clientEnvironmentOf(variables),
    listen: listenAddressOf(variables, 'DROVER_LISTEN', 1236),
    userHeader: userHeaderOf(variables),
    nodeListen: listenAddressOf(variables, 'DROVER_NODE_LISTEN', 1235),
    nodeUrl: baseUrlOf(variables, 'DROVER_NODE_URL', 'https://nodes.example.com'),
    nodeTls: variables.choice('DROVER_NODE_TLS', ['off', 'self']),
    nodeAuth: variables.choice('DROVER_NODE_AUTH', ['token', 'off']),
    nodeEnv: nodeEnvOf(variables),
    imageLogin: imageLoginOf(variables),
    llm: llmOf(variables),
    agentLogFile: pathOf(variables, 'AGENT_LOG_FILE'),
    databaseUrl: databaseUrlOf(variables),
    temporal: temporalOf(variables),
    alertWebhookUrl: variables.url('ALERT_WEBHOOK_URL', http, 'https://chat.example.com/hooks/abc'),
    alertPagerUrl: variables.url('ALERT_PAGER_URL', http, 'https://pager.example.com/hooks/abc'),
    deadmanUrl: variables.url('DEADMAN_URL', http, 'https://checks.example.com/ping/abc'),
  };
  if (values.nodeTls === 'self') requireFitForOwnTls(values);
  // A webhook's address is its password.
  for (const url of [values.alertWebhookUrl, values.alertPagerUrl, values.deadmanUrl])
    if (url !== null) variables.hide(url);
  return {
    ...values,
    wantsDemo: !namesMarket(variables) && values.databaseUrl === null && values.temporal.address === null,
    secrets: variables.secrets,
  };
}

function requireFitForOwnTls({ nodeUrl, nodeEnv }: Pick<Environment, 'nodeUrl' | 'nodeEnv'>): void {
  // A proxy that took off a path would have to end the TLS, and so show another key.
  if (nodeUrl !== null && !/^https:\/\/[^/?#]+$/i.test(nodeUrl)) {
    throw invalidVariable(
      'With DROVER_NODE_TLS=self, DROVER_NODE_URL must start with https:// and have no path, such as https://203.0.113.7:1235.',
    );
  }
  if ('DROVER_NODE_PIN' in nodeEnv) {
    throw invalidVariable(
      'DROVER_NODE_ENV_DROVER_NODE_PIN is set, but with DROVER_NODE_TLS=self drover pins its own key. Remove one of them.',
    );
  }
}

type FleetEnvironment = Pick<Environment, 'fleet' | 'dataDir' | 'warnings'> & MarketEnvironment;

/** The functions throw if their variables are wrong, which costs only that way of pausing. */
export interface PanicEnvironment extends FleetEnvironment {
  managerUrl(): string;
  token(): string | null;
  databaseUrl(): string | null;
}

/** What `drover panic` needs, and no more: it must work whatever is wrong with the other variables. */
export function readPanicEnvironment(env: NodeJS.ProcessEnv = process.env, cwd = process.cwd()): PanicEnvironment {
  const variables = new Variables(env, cwd, true);
  return {
    ...fleetEnvironmentOf(variables, true),
    managerUrl: () => managerUrlOf(variables),
    token: () => variables.token('DROVER_TOKEN'),
    databaseUrl: () => databaseUrlOf(variables),
  };
}

const databaseUrlOf = (variables: Variables): string | null =>
  variables.url('DATABASE_URL', postgres, 'postgres://drover:password@localhost:5432/drover');

function fleetEnvironmentOf(variables: Variables, isLenient = false): FleetEnvironment {
  return {
    fleet: fleetOf(variables),
    dataDir: pathOf(variables, 'DROVER_DATA_DIR') ?? envPaths('drover', { suffix: '' }).data,
    ...marketEnvironmentOf(variables, isLenient),
    warnings: [...variables.warnings, ...misspeltNames(variables.dotEnvNames)],
  };
}

/** For the commands that serve the operator API, which spends money for whoever can reach it. */
export function requireTokenOffLoopback({ listen, token }: Environment): void {
  if (token !== null || isLoopback(listen.host)) return;
  throw invalidVariable(
    `DROVER_LISTEN is on ${listen.host}, which other machines can reach, so DROVER_TOKEN must be set. Make one with: openssl rand -hex 32`,
  );
}

export const isLoopback = (host: string): boolean => /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);

function fleetOf(variables: Variables): string {
  const fleet = variables.text('DROVER_FLEET') ?? 'default';
  if (!/^[\w-]{1,40}$/.test(fleet)) throw variables.refusal('DROVER_FLEET', 'up to 40 letters, digits, - and _');
  return fleet;
}

function userHeaderOf(variables: Variables): string | null {
  const name = variables.text('DROVER_USER_HEADER')?.replace(/:$/, '').toLowerCase() ?? null;
  // The header's value is recorded for all to read.
  if (name === null || (/^[\w-]{1,100}$/.test(name) && !/authorization|cookie|token/.test(name))) return name;
  throw variables.refusal('DROVER_USER_HEADER', 'the name of a header that holds no secret, such as X-Forwarded-User');
}

function pathOf(variables: Variables, name: string): string | null {
  const path = variables.text(name)?.replace(/^~(?=\/|$)/, homedir);
  return path === undefined ? null : resolve(variables.cwd, path);
}

const isPort = (text: string): boolean => /^\d{1,5}$/.test(text) && Number(text) <= 65_535;

function portOf(variables: Variables, name: string, fallback: number): number {
  const port = variables.text(name) ?? String(fallback);
  if (!isPort(port)) throw variables.refusal(name, 'a port from 0 to 65535');
  return Number(port);
}

/** `host:port`, `[::1]:port`, a port alone for loopback, or `:port` for every interface. */
function listenAddressOf(variables: Variables, name: string, fallbackPort: number): ListenAddress {
  const text = variables.text(name) ?? String(fallbackPort);
  const [, ipv6, host = '127.0.0.1', port = ''] = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]*)):)?(\d+)$/i.exec(text) ?? [];
  if (!isPort(port)) throw variables.refusal(name, `host:port, such as 127.0.0.1:${fallbackPort}`);
  return { host: ipv6 ?? (host || '0.0.0.0'), port: Number(port) };
}

function baseUrlOf(variables: Variables, name: string, example: string): string | null {
  return variables.url(name, http, example)?.replace(/\/+$/, '') ?? null;
}

/** The secrets for the machines, by the names that they have there. */
export function nodeEnvOf(variables: Variables): Record<string, string> {
  const prefix = 'DROVER_NODE_ENV_';
  const nodeEnv: Record<string, string> = {};
  for (const variable of variables.names(prefix)) {
    const name = variable.slice(prefix.length).replace(/_FILE$/, '');
    if (!/^[A-Za-z_]\w*$/.test(name)) {
      throw invalidVariable(`${variable} must go on with a variable's name: a letter, then letters, digits and _.`);
    }
    nodeEnv[name] = variables.secret(prefix + name) ?? '';
  }
  return nodeEnv;
}

function imageLoginOf(variables: Variables): string | null {
  const login = variables.secret('DROVER_IMAGE_LOGIN');
  const password = /(?:^|\s)(?:-p|--password)[ =]\s*['"]?([^\s'"]+)/.exec(login ?? '')?.[1];
  if (password !== undefined) variables.hide(password);
  return login;
}

function llmOf(variables: Variables): Environment['llm'] {
  const baseUrl = baseUrlOf(variables, 'AGENT_LLM_BASE_URL', 'https://llm.example.com/v1');
  const apiKey = variables.token('AGENT_LLM_API_KEY');
  const model = variables.text('AGENT_LLM_MODEL');
  if (baseUrl !== null) return { baseUrl, apiKey, model };
  if (model === null && apiKey === null) return null;
  throw invalidVariable(
    'AGENT_LLM_BASE_URL is not set. Set it to an OpenAI-compatible endpoint, or unset every AGENT_LLM_ variable to let the planner decide alone.',
  );
}

function temporalOf(variables: Variables): Environment['temporal'] {
  const cli = variables.text('DROVER_TEMPORAL_CLI');
  return {
    ...temporalConnectionOf(variables),
    port: portOf(variables, 'DROVER_TEMPORAL_PORT', 7233),
    uiPort: portOf(variables, 'DROVER_TEMPORAL_UI_PORT', 8233),
    cli: cli?.includes('/') ? pathOf(variables, 'DROVER_TEMPORAL_CLI') : cli,
    uiUrl: baseUrlOf(variables, 'DROVER_TEMPORAL_UI_URL', 'https://temporal.example.com'),
  };
}
