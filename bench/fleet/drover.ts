import type { ChildProcess } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { request } from 'undici';
import { DroverClient } from '../../api/client.js';
import type { Notification } from '../../domain/agent/notification.js';
import { startLlm } from '../../sim/llm/index.js';
import { type Market, offerRow, type Rental, startMarket } from '../../sim/vast/index.js';
import type { Closers } from '../../workers/closers.js';
import { findPorts } from '../../workers/embedded/ports.js';
import { startDrover, stopDrover, type Variables } from './processes.js';
import { inParallel, type Subject, until } from './subject.js';

const steps = ['/register', '/param-done', '/bench-done', '/running'];

const settings = {
  autonomy: 'observe',
  image: 'example/prover:1',
  max_dph: 10_000,
  max_instances: 10_000,
  max_launches_per_hour: 10_000,
  agent_debounce: 0,
} as const;

interface Identity {
  uuid: string;
  headers: { authorization: string };
}

export interface DroverSubject extends Subject {
  api: DroverClient;
  env: Variables;
  processes: ChildProcess[];
  heartbeat(instance: number): Promise<void>;
  identity(instance: number): Identity;
  /** Reports for which no consumed notification exists. */
  lostReports(): Promise<number>;
}

async function variablesFor(market: Market, llmUrl: string, closers: Closers): Promise<Variables> {
  const dataDir = mkdtempSync(join(tmpdir(), 'drover-bench-'));
  closers.add(() => rmSync(dataDir, { recursive: true, force: true }));
  const ports = await findPorts({ operator: 0, node: 0 });
  return {
    DROVER_DATA_DIR: dataDir,
    DROVER_LISTEN: `127.0.0.1:${ports.operator}`,
    DROVER_NODE_LISTEN: `127.0.0.1:${ports.node}`,
    DROVER_NODE_URL: `http://127.0.0.1:${ports.node}`,
    DROVER_TEMPORAL_PORT: '0',
    DROVER_TEMPORAL_UI_PORT: '0',
    VAST_MANAGER_URL: `http://127.0.0.1:${ports.operator}`,
    VAST_URL: market.url,
    VAST_API_KEY: 'bench-vast-key',
    VAST_PACING: 'off',
    AGENT_LLM_BASE_URL: llmUrl,
    AGENT_LLM_MODEL: 'instant',
  };
}

const identityOf = ({ label, env }: Readonly<Rental>): Identity => ({
  uuid: label?.split(':').at(-1) ?? '',
  headers: { authorization: `Bearer ${env.DROVER_NODE_TOKEN}` },
});

async function post(url: string, rental: Readonly<Rental>, body: object): Promise<void> {
  const { uuid, headers } = identityOf(rental);
  const names = { uuid, label: `C.${rental.id}` };
  const reply = await request(url, { method: 'POST', headers, body: JSON.stringify({ ...names, ...body }) });
  const text = await reply.body.text();
  if (reply.statusCode !== 200) throw new Error(`${url} answered ${reply.statusCode}: ${text}`);
}

/** `drover api` and `drover worker` on the given servers, or `drover up` on embedded ones. */
export async function startSubject(servers: Record<string, string> | null, closers: Closers): Promise<DroverSubject> {
  const offers = Array.from({ length: 2500 }, (_, index) => offerRow({ id: index + 1 }));
  const market = await startMarket({ offers, machines: 'manual', creditUsd: 1e6 });
  closers.add(market.close);
  let askedAtMs = 0;
  const llm = await startLlm({
    keep: 1,
    model: () => {
      askedAtMs = performance.now();
      return { text: 'Nothing to do.' };
    },
  });
  closers.add(llm.close);
  const env = { ...(await variablesFor(market, llm.url, closers)), ...servers };
  const processes = await Promise.all(
    (servers ? (['worker', 'api'] as const) : (['up'] as const)).map((command) => startDrover(command, env)),
  );
  closers.add(() => Promise.all(processes.map(stopDrover)));
  const api = new DroverClient({ url: `http://${env.DROVER_LISTEN}` });
  await api.setConfig(settings);

  const machines = new Map<number, { rental: Readonly<Rental>; step: number }>();
  const machine = (instance: number) => machines.get(instance) as { rental: Readonly<Rental>; step: number };
  let reports = 0;
  const heard = async (): Promise<number> => {
    const pending = async () =>
      (await api.request<{ pending_notifications: number }>('GET', '/api/agent')).pending_notifications;
    await until(async () => (await pending()) === 0, 'the agent to read its notifications', 200);
    return askedAtMs;
  };

  return {
    api,
    env,
    processes,
    heard,
    async grow(count) {
      const instances = Array.from({ length: count }, (_, index) => machines.size + index + 1);
      const launch = async (offer_id: number): Promise<void> => {
        const { instance_id } = await api.deploy({ offer_id });
        const rental = market.live().find((each) => each.id === instance_id);
        if (rental === undefined) throw new Error(`Offer ${offer_id} was not rented in time.`);
        machines.set(offer_id, { rental, step: 0 });
      };
      await inParallel(instances, launch, 4);
      await heard();
      return instances;
    },
    async report(instance) {
      reports += 1;
      await post(`${env.DROVER_NODE_URL}${steps[machine(instance).step++]}`, machine(instance).rental, { rate: 100 });
    },
    heartbeat: (instance) => post(`${env.DROVER_NODE_URL}/heartbeat`, machine(instance).rental, {}),
    identity: (instance) => identityOf(machine(instance).rental),
    async retire(instances) {
      await inParallel(instances, (instance) => api.kill(String(machine(instance).rental.id)), 4);
      await until(async () => (await api.instances({ live: true })).length === 0, 'the destroys', 200);
      await heard();
    },
    async lostReports() {
      const all = await api.request<Notification[]>('GET', '/api/agent/notifications', { query: { limit: 10_000 } });
      return (
        reports -
        all.filter((each) => each.consumed_by_run !== null && /^\[Instance .* → (?!killed)/.test(each.text)).length
      );
    },
  };
}
