import { ApiError, connectApi, DroverClient } from 'drover';
import { type AgentClient, connectAgent } from 'drover/client';
import * as inputs from './inputs.js';
import type { Replies } from './replies.js';
import type * as Released from './shapes/index.js';

type Variables = Record<string, string | undefined>;

export const clients = (url: string, env: Variables): DroverClient[] => [
  connectApi(env),
  new DroverClient({ url }),
  new DroverClient({ url, token: null }),
  new DroverClient({ url, token: 'a-token' }),
];
export const fromTheProcess: [() => DroverClient, () => Promise<AgentClient>] = [connectApi, connectAgent];

export const notFound = new ApiError(404, 'There is no such instance.');
export function statusOf(error: unknown): number | null {
  if (!(error instanceof ApiError)) return null;
  const { status }: { name: 'ApiError'; status: number; message: string } = error;
  return status;
}

/** Every method, with every form of argument that it took. `uuid` names an instance. */
export const calls = (
  api: DroverClient,
  uuid: string,
): { [Method in keyof Replies]: (() => Promise<Replies[Method]>)[] } => ({
  overview: [api.overview],
  demand: [api.demand],
  snapshot: [api.snapshot],
  ownLog: [api.ownLog, () => api.ownLog(10)],
  changes: [api.changes, () => api.changes('a-cursor')],
  series: [api.series, () => api.series('1h'), () => api.series(3600)],
  config: [api.config],
  configSchema: [api.configSchema],
  previewConfig: [() => api.previewConfig(inputs.typedPatch)],
  setConfig: [() => api.setConfig(inputs.wholePatch), () => api.setConfig(inputs.typedPatch)],
  instances: [
    api.instances,
    () => api.instances({ limit: 5, before: uuid, live: true }),
    () => api.instances(inputs.pageBeforeUuid(uuid)),
  ],
  instance: [() => api.instance(uuid)],
  timeline: [() => api.timeline(uuid)],
  readings: [() => api.readings(uuid)],
  deploy: [inputs.deployOfOffer, inputs.deployOfHost, inputs.deployHeldForSeconds].map(
    (each) => () => api.deploy(each),
  ),
  hold: [() => api.hold(uuid, '1h'), () => api.hold(uuid, 3600)],
  release: [() => api.release(uuid)],
  health: [() => api.health(uuid)],
  logs: [() => api.logs(uuid), () => api.logs(uuid, { tail: 10, source: 'all', after: 0 })],
  cuzkStatus: [() => api.cuzkStatus(uuid)],
  match: [() => api.match(uuid, 'prover:12300'), () => api.match(uuid, null)],
  replace: [() => api.replace({ outdated: true }), () => api.replace({ instance: uuid })],
  rollout: [api.rollout],
  cancelRollout: [api.cancelRollout],
  importFleet: [
    () => api.importFleet({ saved: inputs.savedFleet, dry_run: true }),
    () => api.importFleet({ saved: inputs.savedFleet }),
  ],
  adopt: [api.adopt, () => api.adopt({ dry_run: true })],
  offers: [api.offers, () => api.offers({ filter: 'dph<=0.9', stored: false })],
  hosts: [api.hosts],
  ban: [() => api.ban(998), () => api.ban('999', 'loud fans')],
  badHosts: [api.badHosts],
  unban: [() => api.unban(998), () => api.unban('999')],
  pause: [api.pause, () => api.pause({ for: '1h', reason: 'a test' }), () => api.pause({ for: 3600 })],
  resume: [api.resume],
  alerts: [api.alerts, () => api.alerts({ limit: 5, before: 1000, open: true })],
  dismissAlert: [() => api.dismissAlert(1000)],
  agent: [api.agent],
  agentTools: [api.agentTools],
  runAgent: [api.runAgent],
  dryRun: [api.dryRun],
  agentRuns: [api.agentRuns, () => api.agentRuns(inputs.pageBeforeId)],
  conversation: [api.conversation, () => api.conversation(inputs.firstPage)],
  notifications: [api.notifications, () => api.notifications({ limit: 5, before: 1000, pending: true })],
  say: [() => api.say('Hello.'), () => api.say('Hello.', '100ms'), () => api.say('Hello.', 0)],
  approvals: [
    api.approvals,
    ...(['waiting', 'approved', 'rejected', 'expired', 'refused'] as const).map(
      (state) => () => api.approvals({ limit: 5, before: 1000, state }),
    ),
  ],
  approve: [() => api.approve(1000), () => api.approve('1000')],
  reject: [() => api.reject(1000), () => api.reject('1000', 'too dear')],
  addNote: [() => api.addNote('One.'), () => api.addNote('Two.', '1d'), () => api.addNote('Three.', 3600)],
  notes: [api.notes],
  removeNote: [() => api.removeNote(1), () => api.removeNote('2')],
  kill: [() => api.kill(uuid, { drain: true, reason: 'a test' }), () => api.kill(uuid)],
});

export const requests = (api: DroverClient): (() => Promise<{ max_dph: number } | { ok: true }>)[] => [
  () => api.request<{ max_dph: number }>('GET', '/api/config'),
  () =>
    api.request<{ max_dph: number }>('PATCH', '/api/config', { body: { max_dph: 10 }, query: {}, timeoutMs: 30_000 }),
  () => api.request<{ ok: true }>('POST', '/bad-host', { body: { machine_id: '997' } }),
  () => api.request<{ ok: true }>('DELETE', '/bad-host/997'),
];

export async function steerAgent(env: Variables): Promise<Released.AgentWorkflowStatus> {
  const agent: AgentClient = await connectAgent(env);
  try {
    await agent.setConfig({ min_rate: 31, load_timeout: '1h', max_usd_per_day: null });
    await agent.say('Hello.');
    await agent.runNow();
    return await agent.status();
  } finally {
    await agent.close();
  }
}
