import { randomUUID } from 'node:crypto';
import { onTestFailed, onTestFinished, vi } from 'vitest';
import { pageOfNotifications } from '../../adapters/postgres/notifications.js';
import { DroverClient, type SettingsPatch } from '../../api/client.js';
import type { State } from '../../domain/instance/lifecycle.js';
import type { InstanceView } from '../../domain/views/replies.js';
import type { Context, LogFields } from '../../operations/context.js';
import type { Role } from '../../operations/monitor/presence.js';
import { changeSettings } from '../../operations/settings.js';
import { type Script, type SimLlm, startLlm } from '../../sim/llm/index.js';
import { gpuType, type RunPodMarket, type RunPodOptions, startRunPod } from '../../sim/runpod/index.js';
import { type Market, type MarketOptions, offerRow, type Rental, startMarket } from '../../sim/vast/index.js';
import { readEnvironment } from '../../workers/environment.js';
import { type DroverProcess, startProcess } from '../../workers/process.js';
import { type DatabaseEngine, freePort, freshDatabase, scratchDir, temporalAddress } from './servers.js';

/** Retries `check` until it stops throwing. */
export function eventually<T>(check: () => T | Promise<T>, timeout = 60_000): Promise<T> {
  return vi.waitFor(check, { timeout, interval: 100 });
}

/** Offers 1 to `count`, each on a host of its own, at $0.50/h. */
export const plainOffers = (count: number) =>
  Array.from({ length: count }, (_, i) => offerRow({ id: i + 1, dph: 0.5 }));

/** One type of pod that passes the default filter, at about $0.64/h with its disk. */
export const plainPod = 'runpod:1xNVIDIA_GeForce_RTX_4090:EU-RO-1';
export const plainStock = () => [gpuType({ ramGb: 256, cores: 32, dph: 0.6 })];

export const runPodVariables = (runPod: RunPodMarket | null) =>
  runPod && { RUNPOD_URL: runPod.url, RUNPOD_API_KEY: 'test-runpod-key-0123456789' };

/** With no target and `observe`, the agent leaves alone what a test launches by hand. */
export const testSettings: SettingsPatch = {
  autonomy: 'observe',
  max_dph: 10,
  image: 'example/prover:1',
  max_launches_per_hour: 1000,
  max_failed_launches: 1000,
  scale_down_delay: 0,
  agent_debounce: '100ms',
  // Each pass costs CPU, and a few fleets that watch more often than this fill two cores.
  monitor_interval: '2s',
};

export interface FleetOptions {
  /** On top of `testSettings`. For a fleet that runs itself: `{ autonomy: 'auto', target_proofs_hr }`. */
  settings?: SettingsPatch;
  /** By default 20 `plainOffers`, whose machines benchmark 100 and run within a second. */
  market?: MarketOptions;
  /** Adds RunPod and its key, by default with `plainStock`. Rent there with the setting `markets`. */
  runPod?: RunPodOptions;
  /** Without one the planner decides alone. */
  llm?: Script;
  /** On top of the variables that point drover at the simulators. A function is given the market. */
  env?: Record<string, string> | ((market: Market) => Record<string, string>);
  engine?: DatabaseEngine;
}

export interface NodeReply {
  status: number;
  // biome-ignore lint/suspicious/noExplicitAny: whatever JSON the route answers
  body: any;
}

/** A real drover in this process, on the shared Temporal server, with a database and a simulated market of its own. */
export class TestFleet {
  readonly log: string[] = [];
  readonly logFields: LogFields[] = [];
  readonly api: DroverClient;
  readonly url: string;
  readonly nodeUrl: string;
  private process: DroverProcess | null = null;

  constructor(
    readonly market: Market,
    readonly llm: SimLlm | null,
    /** Also fit for a `drover` child process. */
    readonly env: Record<string, string>,
    private readonly dropDatabase: () => Promise<void>,
    readonly runPod: RunPodMarket | null = null,
  ) {
    this.url = `http://${env.DROVER_LISTEN}`;
    this.nodeUrl = `http://${env.DROVER_NODE_LISTEN}`;
    this.api = new DroverClient({ url: this.url, token: env.DROVER_TOKEN });
  }

  get ctx(): Context {
    if (this.process === null) throw new Error('drover is stopped.');
    return this.process.ctx;
  }

  async start({ settings, roles = ['api', 'worker'] }: { settings?: SettingsPatch; roles?: Role[] } = {}) {
    this.process = await startProcess({
      environment: readEnvironment(this.env, this.env.DROVER_DATA_DIR),
      roles,
      output: (level, text, fields) => {
        this.log.push(`${new Date().toISOString().slice(11, 23)} ${level} ${text}`);
        this.logFields.push(fields);
      },
      prepare: async (ctx) => void (settings && (await changeSettings(ctx, settings))),
    });
  }

  /** Stops drover alone. The market and the data stay, for `start`. */
  async stop() {
    await this.process?.stop();
    this.process = null;
  }

  async close() {
    await this.stop();
    await Promise.all([this.market.close(), this.runPod?.close(), this.llm?.close(), this.dropDatabase()]);
  }

  /** Prints drover's log if the current test fails. */
  explainFailure() {
    onTestFailed(() => console.error(this.log.slice(-80).join('\n')));
  }

  /** The operator's launch of this offer, or of the first that is free. */
  async launch(offerId = this.market.offers()[0]?.id): Promise<InstanceView> {
    return this.api.instance((await this.api.deploy({ offer_id: offerId })).uuid);
  }

  /** `destroyed` is killed and confirmed gone. */
  until({ uuid }: { uuid: string }, state: State | 'destroyed'): Promise<InstanceView> {
    return eventually(async () => {
      const instance = await this.api.instance(uuid);
      if (state === 'destroyed' ? instance.destroyed_at !== null : instance.state === state) return instance;
      throw new Error(`${instance.label} is ${instance.state} (${instance.kill_reason}), not ${state}`);
    });
  }

  /** The market's own record of an instance's machine. */
  rentalOf({ uuid }: { uuid: string }): Readonly<Rental> {
    const rental = [...this.market.rentals(), ...(this.runPod?.rentals() ?? [])].find((each) =>
      each.label?.endsWith(uuid),
    );
    if (rental === undefined) throw new Error(`The market has no rental for ${uuid}`);
    return rental;
  }

  /** Calls the node API as the instance's machine would, for a market with `machines: 'manual'`. */
  async report(instance: { uuid: string }, path: string, body: object = {}): Promise<NodeReply> {
    const rental = this.rentalOf(instance);
    const response = await fetch(this.nodeUrl + path, {
      method: 'POST',
      headers: { authorization: `Bearer ${rental.env.DROVER_NODE_TOKEN}` },
      body: JSON.stringify({ uuid: instance.uuid, label: `C.${rental.id}`, ...body }),
    });
    return { status: response.status, body: await response.json().catch(() => null) };
  }

  /** Reports every step up to `state` for a manual machine that is still `loading`. */
  async walk(instance: { uuid: string }, state: State = 'running', rate = 100): Promise<InstanceView> {
    const steps = {
      registered: '/register',
      params_done: '/param-done',
      bench_done: '/bench-done',
      running: '/running',
    };
    for (const [reached, path] of state === 'loading' ? [] : Object.entries(steps)) {
      const { status, body } = await this.report(instance, path, { rate });
      if (status !== 200) throw new Error(`${path} answered ${status}: ${JSON.stringify(body)}`);
      if (reached === state) break;
    }
    return this.api.instance(instance.uuid);
  }

  notifications() {
    return pageOfNotifications(this.ctx.db, { limit: 10_000 });
  }

  /** Waits for an open alert whose message matches. */
  alert(pattern: RegExp) {
    return eventually(async () => {
      const open = await this.api.alerts({ open: true });
      const alert = open.find((each) => pattern.test(each.message));
      if (alert === undefined) throw new Error(`No alert matches ${pattern}: ${open.map((each) => each.message)}`);
      return alert;
    });
  }

  /** Waits until the monitor has begun `count` more listings, to show that it did nothing about something. */
  async monitorPasses(count = 2) {
    const wanted = this.market.requests('list') + count + 1;
    await eventually(() => {
      if (this.market.requests('list') < wanted) throw new Error('The monitor has not listed often enough');
    });
  }
}

/** Everything but drover itself, for tests that start it their own way. Close it yourself. */
export async function prepareFleet(options: FleetOptions = {}): Promise<TestFleet> {
  const market = await startMarket({
    offers: plainOffers(20),
    fate: () => ({ benchRate: 100, rate: 100 }),
    ...options.market,
  });
  const runPod =
    options.runPod === undefined
      ? null
      : await startRunPod({ stock: plainStock(), fate: () => ({ benchRate: 100, rate: 100 }), ...options.runPod });
  const llm = options.llm === undefined ? null : await startLlm({ model: options.llm });
  const database = await freshDatabase(options.engine);
  const [port, nodePort] = [await freePort(), await freePort()];
  const env = {
    DROVER_FLEET: `t${randomUUID().slice(0, 8)}`,
    DROVER_DATA_DIR: scratchDir(),
    DROVER_LISTEN: `127.0.0.1:${port}`,
    DROVER_NODE_LISTEN: `127.0.0.1:${nodePort}`,
    DROVER_NODE_URL: `http://127.0.0.1:${nodePort}`,
    VAST_MANAGER_URL: `http://127.0.0.1:${port}`,
    VAST_URL: market.url,
    VAST_API_KEY: 'test-vast-key-0123456789',
    VAST_PACING: 'off',
    ...runPodVariables(runPod),
    DATABASE_URL: database.url,
    TEMPORAL_ADDRESS: temporalAddress(),
    ...(llm && { AGENT_LLM_BASE_URL: llm.url, AGENT_LLM_MODEL: 'scripted' }),
    ...(typeof options.env === 'function' ? options.env(market) : options.env),
  };
  return new TestFleet(market, llm, env, database.drop, runPod);
}

/** For a fleet that several tests share. Close it in `afterAll`. */
export async function startFleet(options: FleetOptions = {}): Promise<TestFleet> {
  const fleet = await prepareFleet(options);
  // A run for every change costs more CPU than all the rest, so an agent that the test has no use for sleeps.
  const usesAgent = options.llm !== undefined || options.settings?.autonomy !== undefined;
  await fleet.start({
    settings: { ...testSettings, ...(!usesAgent && { agent_debounce: '1h' }), ...options.settings },
  });
  return fleet;
}

/** A fleet that lasts as long as the current test. */
export async function fleetForTest(options: FleetOptions = {}): Promise<TestFleet> {
  const fleet = await startFleet(options);
  fleet.explainFailure();
  onTestFinished(() => fleet.close(), 60_000);
  return fleet;
}
