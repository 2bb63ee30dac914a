import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { unescape as decoded } from 'node:querystring';
import { readFleet } from '../../adapters/postgres/fleet.js';
import type { ScheduleEntry } from '../../domain/schedule/entry.js';
import { hourMs } from '../../domain/time.js';
import type { Context } from '../../operations/context.js';
import { changeSettings } from '../../operations/settings.js';
import { type DemoUrls, demoOutsideRate, startDemoMarkets } from '../../sim/demo.js';
import { standIn, startLlm } from '../../sim/llm/index.js';
import { Closers } from '../../workers/closers.js';
import { dataDirHolder } from '../../workers/embedded/data-lock.js';
import type { Environment } from '../../workers/environment.js';
import { type DroverProcess, startProcess } from '../../workers/process.js';
import { startTour } from './demo-tour.js';

/** Ordinary settings, with the hours of a real start shrunk to the simulator's seconds. */
const demoSettings = {
  target_proofs_hr: 500,
  max_dph: 6,
  markets: ['vast', 'runpod'],
  image: 'example/prover:demo',
  max_launches_per_hour: 200,
  scale_down_delay: '10s',
  load_timeout: '20s',
  params_timeout: '25s',
  bench_timeout: '20s',
  start_timeout: '15s',
  drain_timeout: '15s',
  heartbeat_timeout: '30s',
  demand_interval: '5s',
  agent_interval: '30s',
  agent_debounce: '1s',
  monitor_interval: '2s',
  settle_time: '20s',
  offline_grace: '10s',
  probation: '10s',
  probe_delay: '20s',
  shun_time: '5m',
  slow_window: '4m',
  park_timeout: '15m',
  resume_timeout: '20s',
  outside_proofs_hr: demoOutsideRate,
  revenue_per_proof: 0.1,
};

/** A night of 8 hours that begins hours from now, so that it undoes nothing that a visitor tries. */
function demoSchedule(nowMs: number): ScheduleEntry[] {
  const entry = (hoursAhead: number, target_proofs_hr: number): ScheduleEntry => ({
    cron: `0 ${new Date(nowMs + hoursAhead * hourMs).getUTCHours()} * * *`,
    zone: 'UTC',
    set: { target_proofs_hr },
  });
  return [entry(6, 200), entry(14, demoSettings.target_proofs_hr)];
}

/** Answers whether the demo is a new one. */
async function prepare(ctx: Context): Promise<boolean> {
  ctx.log.warn('DEMO: the markets, the machines and the money are simulated. Nothing is rented and nothing is paid.');
  const isNew = Object.keys((await readFleet(ctx.db)).settings).length === 0;
  if (isNew) await changeSettings(ctx, { ...demoSettings, schedule: demoSchedule(ctx.clock.nowMs()) });
  return isNew;
}

/** All that the demo takes from the real environment. `docs/environment.md` lists the variables behind it. */
function takenFrom(real: Environment) {
  const { listen, managerUrl, token, llm, agentLogFile } = real;
  const { port, uiPort, cli } = real.temporal;
  return {
    dataDir: demoDataDir(real),
    listen,
    nodeListen: { host: '127.0.0.1', port: real.nodeListen.port },
    managerUrl,
    token,
    llm,
    agentLogFile,
    temporal: { port, uiPort, cli },
  };
}

const demoDataDir = (real: Environment): string => join(real.dataDir, 'demo');

/** Every field is set here by name, so a new variable reaches the demo only once `takenFrom` lists it. */
export function demoEnvironment(real: Environment, urls: DemoUrls): Environment {
  const taken = takenFrom(real);
  const takenTexts = [taken.token, taken.managerUrl, taken.llm?.apiKey, taken.llm?.baseUrl];
  return {
    ...taken,
    fleet: 'default',
    runpod: { origin: urls.runpod, apiKey: 'simulated-key', pacing: false },
    vast: { origin: urls.vast, apiKey: 'simulated-key', pacing: false },
    databaseUrl: null,
    temporal: { ...taken.temporal, address: null, namespace: 'default', connectionOptions: {}, uiUrl: null },
    userHeader: null,
    nodeUrl: null,
    nodeTls: 'off',
    nodeAuth: 'token',
    nodeEnv: {},
    imageLogin: null,
    curioDbUrl: null,
    demand: { kind: 'url', url: `${urls.vast}/demand` },
    alertWebhookUrl: null,
    alertPagerUrl: null,
    deadmanUrl: null,
    wantsDemo: true,
    warnings: real.warnings,
    secrets: real.secrets.filter((secret) =>
      takenTexts.some((text) => text?.includes(secret) || decoded(text ?? '').includes(secret)),
    ),
  };
}

export function startDemo(real: Environment): Promise<DroverProcess> {
  const closers = new Closers();
  return closers.starting(async () => {
    const dataDir = demoDataDir(real);
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    const holder = await dataDirHolder(dataDir);
    if (holder !== null) throw new Error(`A demo is running in ${dataDir} already, as process ${holder}.`);
    const { urls, queue } = await startDemoMarkets(dataDir, (close) => closers.add(close));
    const environment = demoEnvironment(real, urls);
    if (environment.llm === null) {
      const model = 'scripted-stand-in';
      const server = await startLlm({ model: standIn, name: model });
      closers.add(() => server.close());
      environment.llm = { baseUrl: server.url, apiKey: null, model };
    }
    let isNew = false;
    const drover = await startProcess({
      environment,
      roles: ['api', 'worker'],
      demo: true,
      machinesAreLocal: true,
      async prepare(ctx) {
        isNew = await prepare(ctx);
      },
    });
    closers.add(() => drover.stop());
    if (isNew) closers.add(startTour(drover.ctx, queue));
    return { ...drover, stop: () => closers.closeAll() };
  });
}
