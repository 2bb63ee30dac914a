import type {
  AgentNotification,
  AgentRun,
  AgentStatus,
  Approval,
  ApprovalReceipt,
  ConversationRun,
  DryRun,
  MessageReceipt,
  Note,
  ToolView,
} from '../domain/agent/views.js';
import type { Alert } from '../domain/alerts/alert.js';
import type { AuditEntry, ConfigChange, SettingChange, TokenView } from '../domain/audit/entry.js';
import type { InstanceHealth, InstanceLogLine, LogQuery } from '../domain/health/vitals.js';
import type { State } from '../domain/instance/lifecycle.js';
import type { Rollout, RolloutRequest } from '../domain/rollout/rollout.js';
import type { SavedFleet } from '../domain/schemas/saved-fleet.js';
import type { SettingDescription, SettingKey, Settings } from '../domain/schemas/settings/index.js';
import type { Takeover } from '../domain/takeover/takeover.js';
import type { TrialQuote, TrialReport } from '../domain/trial/trial.js';
import type { Changes, MachineReadings, Series } from '../domain/views/page-data.js';
import type { ReleasedSnapshot } from '../domain/views/released.js';
import type {
  Agreement,
  BadHost,
  BanReceipt,
  ConfigPreview,
  DemandView,
  Deployed,
  HostRecord,
  InstanceEvent,
  InstanceView,
  LogLine,
  MarketDeployRequest,
  OfferList,
  Overview,
  Page,
} from '../domain/views/replies.js';

export interface ClientOptions {
  /** The operator API's address, with a proxy's sub-path if it has one. Any address of the dashboard will do. */
  url: string;
  token?: string | null;
  /** Sent with every request. */
  headers?: Record<string, string>;
}

export interface RequestOptions {
  query?: object;
  body?: unknown;
  timeoutMs?: number;
}

/** `status` is 0 when drover could not be reached. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

type Method = 'GET' | 'POST' | 'PATCH' | 'DELETE';
export type SettingsPatch = { [K in SettingKey]?: Settings[K] | string | null };
interface Ok {
  ok: true;
}

/** A run may wait for a slow LLM. Node's fetch gives up on a silent server after 300 seconds. */
const runTimeoutMs = 295_000;
/** Vast relabels about one machine a second. */
const takeoverTimeoutMs = 30 * 60_000;

const segment = encodeURIComponent;

/** The operator API. Wherever it takes an `instance`, that is a label, a market's id or a uuid. `S` are the states that the fleet can have. */
export class DroverClient<S extends State = State> {
  constructor(private readonly options: ClientOptions) {}

  async request<T>(method: Method, path: string, { query, body, timeoutMs }: RequestOptions = {}): Promise<T> {
    const { url, token, headers } = this.options;
    const given = Object.entries(query ?? {}).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]));
    let response: Response;
    let text: string;
    try {
      response = await fetch(`${url.replace(/\/*([?#].*)?$/, '')}${path}${given.length > 0 ? `?${search}` : ''}`, {
        method,
        headers: {
          ...headers,
          ...(token && { authorization: `Bearer ${token}` }),
          ...(body !== undefined && { 'content-type': 'application/json' }),
        },
        body: body === undefined ? null : JSON.stringify(body),
        signal: AbortSignal.timeout(timeoutMs ?? 90_000),
      });
      text = await response.text();
    } catch (error) {
      const where = url === '' ? 'drover' : `drover at ${url}`;
      const timedOut = error instanceof Error && error.name === 'TimeoutError';
      throw new ApiError(0, timedOut ? `No answer in time from ${where}.` : `Cannot reach ${where}.`);
    }
    return readReply<T>(response, text);
  }

  overview = (): Promise<Overview<S>> => this.request('GET', '/api/overview');
  demand = (): Promise<DemandView> => this.request('GET', '/api/demand');
  snapshot = (): Promise<ReleasedSnapshot<S>> => this.request('GET', '/api/agent/snapshot');
  ownLog = (tail?: number): Promise<LogLine[]> => this.request('GET', '/api/manager-logs', { query: { tail } });
  /** With the last cursor, it waits up to 5 seconds for a change. */
  changes = (after?: string): Promise<Changes> =>
    this.request('GET', '/api/changes', { query: { after }, timeoutMs: 15_000 });
  series = (range?: string | number): Promise<Series> => this.request('GET', '/api/series', { query: { range } });

  config = (): Promise<Settings> => this.request('GET', '/api/config');
  configSchema = (): Promise<SettingDescription[]> => this.request('GET', '/api/config/schema');
  previewConfig = (body: SettingsPatch): Promise<ConfigPreview> =>
    this.request('POST', '/api/config/preview', { body });
  setConfig = (body: SettingsPatch): Promise<Settings> => this.request('PATCH', '/api/config', { body });
  /** Refused with 409, and nothing changes, unless the agreement still holds. */
  changeConfig = (set: SettingsPatch, agreed: Agreement): Promise<{ settings: Settings; changes: SettingChange[] }> =>
    this.request('POST', '/api/config/change', { body: { set, ...agreed } });

  configHistory = (query: Page = {}): Promise<ConfigChange[]> => this.request('GET', '/api/config/history', { query });
  /** With `id`, it is refused unless that is still the last change. */
  undoConfig = (id?: number, { sheds }: Pick<Agreement, 'sheds'> = {}): Promise<Ok & { changes: SettingChange[] }> =>
    this.request('POST', '/api/config/undo', { body: { id, sheds } });

  /** Newest first. */
  audit = (query: Page = {}): Promise<AuditEntry[]> => this.request('GET', '/api/audit', { query });
  tokens = (): Promise<TokenView[]> => this.request('GET', '/api/tokens');
  createToken = (name: string, options: { read_only?: boolean } = {}): Promise<TokenView & { token: string }> =>
    this.request('POST', '/api/tokens', { body: { name, ...options } });
  revokeToken = (name: string): Promise<Ok> => this.request('DELETE', `/api/tokens/${segment(name)}`);

  /** `live` leaves out those whose machine is confirmed gone. */
  instances = (query: Page & { live?: boolean } = {}): Promise<InstanceView<S>[]> =>
    this.request('GET', '/api/instances', { query });
  instance = (instance: string): Promise<InstanceView<S>> => this.request('GET', `/api/instances/${segment(instance)}`);
  timeline = (instance: string): Promise<InstanceEvent<S>[]> =>
    this.request('GET', `/api/instances/${segment(instance)}/events`);
  readings = (instance: string): Promise<MachineReadings> =>
    this.request('GET', `/api/instances/${segment(instance)}/readings`);
  deploy = (body: MarketDeployRequest): Promise<Deployed> => this.request('POST', '/api/deploy', { body });
  kill = (instance: string, options: { drain?: boolean; reason?: string } = {}): Promise<Ok> =>
    this.request('POST', '/api/kill', { body: { uuid: instance, ...options } });
  /** It answers once the drain has begun. */
  park = (instance: string, reason?: string): Promise<InstanceView> =>
    this.request('POST', `/api/instances/${segment(instance)}/park`, { body: { reason } });
  /** It answers once the budget is reserved. If the market then refuses the start, the machine is parked again. */
  unpark = (instance: string, reason?: string): Promise<InstanceView> =>
    this.request('POST', `/api/instances/${segment(instance)}/unpark`, { body: { reason } });
  hold = (instance: string, duration: string | number): Promise<InstanceView<S>> =>
    this.request('POST', `/api/instances/${segment(instance)}/hold`, { body: { for: duration } });
  release = (instance: string): Promise<InstanceView<S>> =>
    this.request('POST', `/api/instances/${segment(instance)}/release`, { body: {} });

  /** Without `market`, the cheapest offer of any. */
  quoteTrial = (market?: string): Promise<TrialQuote> =>
    this.request('POST', '/api/trials/quote', { body: { market } });
  startTrial = ({ offer_id, dph }: TrialQuote): Promise<TrialReport> =>
    this.request('POST', '/api/trials', { body: { offer_id, max_price_dph: dph } });
  trial = (instance: string): Promise<TrialReport> => this.request('GET', `/api/trials/${segment(instance)}`);

  health = (instance: string): Promise<InstanceHealth<S>> =>
    this.request('GET', `/api/instances/${segment(instance)}/health`);
  logs = (instance: string, query: LogQuery = {}): Promise<InstanceLogLine[]> =>
    this.request('GET', `/api/instance-logs/${segment(instance)}`, { query });
  /** Written by the host, so of any shape. */
  cuzkStatus = (instance: string): Promise<unknown> => this.request('GET', `/api/cuzk-status/${segment(instance)}`);
  match = (instance: string, prover: string | null): Promise<InstanceHealth<S>> =>
    this.request('POST', `/api/instances/${segment(instance)}/match`, { body: { prover } });

  replace = (body: RolloutRequest): Promise<Rollout> => this.request('POST', '/api/replace', { body });
  /** The one under way, or the last one. */
  rollout = (): Promise<Rollout | null> => this.request('GET', '/api/replace');
  cancelRollout = (): Promise<Rollout> => this.request('POST', '/api/replace/cancel', { body: {} });
  importFleet = (body: { saved: SavedFleet; dry_run?: boolean }): Promise<Takeover<S>> =>
    this.request('POST', '/api/import', { body, timeoutMs: takeoverTimeoutMs });
  adopt = (body: { dry_run?: boolean } = {}): Promise<Takeover<S>> =>
    this.request('POST', '/api/adopt', { body, timeoutMs: takeoverTimeoutMs });

  /** `stored` answers from the last search, however old, so that an open page uses no market's quota. `fresh` passes over the cache. */
  offers = (query: { filter?: string; stored?: boolean; fresh?: boolean } = {}): Promise<OfferList> =>
    this.request('GET', '/api/offers', { query });
  hosts = (): Promise<HostRecord[]> => this.request('GET', '/api/hosts');
  badHosts = (): Promise<BadHost[]> => this.request('GET', '/bad-host');
  /** The fleet's machines on that host are stopped, unless they are held. */
  ban = (machineId: number | string, reason?: string): Promise<Ok & BanReceipt> =>
    this.request('POST', '/bad-host', { body: { machine_id: String(machineId), reason } });
  unban = (machineId: number | string): Promise<Ok & Pick<BanReceipt, 'was_banned'>> =>
    this.request('DELETE', `/bad-host/${segment(machineId)}`);

  pause = (body: { for?: string | number; reason?: string } = {}): Promise<Ok> =>
    this.request('POST', '/api/pause', { body });
  /** `still_paused` says why launches go on waiting. */
  resume = (): Promise<Ok & { still_paused?: string }> => this.request('POST', '/api/resume', { body: {} });
  /** The same, but refused if a pause has begun since `seen_at`, the `now` of an overview. */
  resumeSeen = (seen_at: string): Promise<Ok & { still_paused?: string }> =>
    this.request('POST', '/api/resume', { query: { seen_at }, body: {} });
  alerts = (query: Page & { open?: boolean } = {}): Promise<Alert[]> => this.request('GET', '/api/alerts', { query });
  /** `dismissed` is false if no such alert was open. */
  dismissAlert = (id: number): Promise<Ok & { dismissed?: boolean }> =>
    this.request('POST', `/api/alerts/${id}/dismiss`, { body: {} });

  agent = (): Promise<AgentStatus> => this.request('GET', '/api/agent');
  agentTools = (): Promise<ToolView[]> => this.request('GET', '/api/agent/tools');
  /** It answers as the tool answers the agent. */
  callTool = (name: string, body: Record<string, unknown> = {}): Promise<Record<string, unknown>> =>
    this.request('POST', `/api/tools/${segment(name)}`, { body, timeoutMs: runTimeoutMs });
  agentRuns = (query: Page = {}): Promise<AgentRun[]> => this.request('GET', '/api/agent/runs', { query });
  conversation = (query: Page = {}): Promise<ConversationRun[]> =>
    this.request('GET', '/api/agent/conversation', { query });
  notifications = (query: Page & { pending?: boolean } = {}): Promise<AgentNotification[]> =>
    this.request('GET', '/api/agent/notifications', { query });
  runAgent = (): Promise<AgentRun> => this.request('POST', '/api/agent/run', { body: {}, timeoutMs: runTimeoutMs });
  dryRun = (): Promise<DryRun> =>
    this.request('POST', '/api/agent/run', { body: { dry_run: true }, timeoutMs: runTimeoutMs });
  /** `wait` is how long to wait for the answer, 4m at most. */
  say = (text: string, wait?: string | number): Promise<MessageReceipt> =>
    this.request('POST', '/api/agent/message', { body: { text, wait }, timeoutMs: runTimeoutMs });
  approvals = (query: Page & { state?: Approval['state']; decided?: boolean } = {}): Promise<Approval<S>[]> =>
    this.request('GET', '/api/agent/approvals', { query });
  approve = (id: number | string, { sheds }: Pick<Agreement, 'sheds'> = {}): Promise<ApprovalReceipt<S>> =>
    this.request('POST', '/api/agent/approve', { body: { id, sheds } });
  reject = (id: number | string, reason?: string): Promise<ApprovalReceipt<S>> =>
    this.request('POST', '/api/agent/reject', { body: { id, reason } });
  notes = (): Promise<Note[]> => this.request('GET', '/api/agent/notes');
  addNote = (text: string, expiresIn?: string | number): Promise<Note> =>
    this.request('POST', '/api/agent/notes', { body: { text, expires_in: expiresIn } });
  removeNote = (id: number | string): Promise<Ok> => this.request('DELETE', `/api/agent/notes/${segment(id)}`);
}

function readReply<T>(response: Response, text: string): T {
  let reply: unknown;
  try {
    reply = JSON.parse(text);
  } catch {
    throw new ApiError(response.status, `${response.url} answered ${response.status} without JSON. Is that drover?`);
  }
  if (response.ok) return reply as T;
  const said = typeof reply === 'object' && reply !== null && 'error' in reply ? String(reply.error) : null;
  throw new ApiError(response.status, said ?? `drover answered ${response.status}.`);
}
