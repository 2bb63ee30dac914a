import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { DroverClient, type SettingsPatch } from '../../api/client.js';
import { reckless, refusal, startLlm } from '../../sim/llm/index.js';
import { Random } from '../../sim/model/index.js';
import { type Market, offerRow, startMarket } from '../../sim/vast/index.js';
import { Closers } from '../../workers/closers.js';
import { freePort } from '../support/free-port.js';
import { privateTemporal } from '../support/private-temporal.js';
import { type PrivateServer, privatePostgres } from '../support/real-postgres.js';
import type { Limits } from './judges.js';
import { Supervised } from './supervised.js';

/** Everything that one seed runs on. Only Vast, its machines and the LLM are simulated. */
export interface Stage {
  market: Market;
  /** `heard` has each line that a prompt has shown it. Its next `failuresAhead` calls fail. When calm, it only reads. */
  llm: { heard: Set<string>; calls: number; failuresAhead: number; isCalm: boolean };
  api: DroverClient;
  apiProcess: Supervised;
  workers: Supervised[];
  temporal: PrivateServer;
  postgres: PrivateServer;
  workflows: Client['workflow'];
  log(line: string): void;
  close(): Promise<void>;
}

/** Vast lists a machine within this time, which is what `settle_time` presumes of it. */
export const longestListingDelayMs = 3000;

/** Short waits, and no brake but the limits under test. */
export const settingsFor = (limits: Limits): SettingsPatch => ({
  ...limits,
  target_proofs_hr: 400,
  image: 'example/prover:1',
  max_failed_launches: 1000,
  max_stops_per_hour: 1000,
  shun_time: 0,
  scale_down_delay: 0,
  settle_time: 8,
  offline_grace: 2,
  load_timeout: 15,
  params_timeout: 15,
  bench_timeout: 15,
  start_timeout: 15,
  drain_timeout: 5,
  params_gb: 0,
  monitor_interval: 1,
  agent_interval: 5,
  agent_debounce: 0.5,
  // Enough for every notification to be shown in full, so that the judge can look for each.
  agent_token_budget: 40_000,
});

function startChaosMarket(seed: number, isPaced: boolean): Promise<Market> {
  const random = new Random(seed, 'prices');
  // Without GPU ids an offer outlasts its rental, as on a host with GPUs to spare, so a repeated create would rent twice.
  const fields = { gpu_ids: [] };
  const offers = Array.from({ length: 200 }, (_, index) =>
    offerRow({ id: index + 1, dph: Math.round(random.between(20, 90)) / 100, fields }),
  );
  const lifetimeSeconds = 1e9;
  return startMarket({
    seed,
    offers,
    mishaps: true,
    rateLimits: isPaced,
    startupSeconds: 1.5,
    heartbeatSeconds: 1,
    fate: () => ({ lifetimeSeconds }),
  });
}

async function startRecklessLlm(seed: number, closers: Closers): Promise<{ url: string; llm: Stage['llm'] }> {
  const llm = { heard: new Set<string>(), calls: 0, failuresAhead: 0, isCalm: false };
  const script = reckless(seed);
  const server = await startLlm({
    keep: 1,
    model: (request) => {
      llm.calls += 1;
      if (llm.failuresAhead > 0) {
        llm.failuresAhead -= 1;
        return refusal(503, 'The model is overloaded.');
      }
      const prompt = request.messages.filter(({ role }) => role === 'user').map(({ content }) => content);
      for (const line of prompt.join('\n').split('\n')) llm.heard.add(line);
      return llm.isCalm ? { text: 'Nothing to do.' } : script(request);
    },
  });
  closers.add(server.close);
  return { url: server.url, llm };
}

/** `isPaced` runs drover as in production: with pacing and the offer cache, against a market that limits its rate. */
export function setStage(seed: number, isPaced: boolean, log: (line: string) => void): Promise<Stage> {
  const closers = new Closers();
  return closers.starting(async () => {
    const dataDir = mkdtempSync(join(tmpdir(), 'drover-chaos-'));
    closers.add(() => rmSync(dataDir, { recursive: true, force: true }));
    const temporal = await privateTemporal();
    closers.add(temporal.remove);
    const postgres = await privatePostgres();
    closers.add(postgres.remove);
    const market = await startChaosMarket(seed, isPaced);
    closers.add(market.close);
    const { url: llmUrl, llm } = await startRecklessLlm(seed, closers);
    const connection = Connection.lazy({ address: temporal.address });
    closers.add(() => connection.close());

    const ports = { operator: await freePort(), node: await freePort() };
    const env = {
      DROVER_DATA_DIR: dataDir,
      DROVER_LISTEN: `127.0.0.1:${ports.operator}`,
      DROVER_NODE_LISTEN: `127.0.0.1:${ports.node}`,
      DROVER_NODE_URL: `http://127.0.0.1:${ports.node}`,
      DATABASE_URL: postgres.url,
      TEMPORAL_ADDRESS: temporal.address,
      VAST_URL: market.url,
      VAST_API_KEY: 'chaos-vast-key-0123456789',
      ...(!isPaced && { VAST_PACING: 'off' }),
      AGENT_LLM_BASE_URL: llmUrl,
      AGENT_LLM_MODEL: 'reckless',
    };
    const apiProcess = new Supervised('api', 'api', env, log);
    const workers = ['worker 1', 'worker 2'].map((name) => new Supervised(name, 'worker', env, log));
    for (const each of [apiProcess, ...workers]) closers.add(() => each.stop());
    const api = new DroverClient({ url: `http://${env.DROVER_LISTEN}` });
    const workflows = new Client({ connection }).workflow;
    return {
      market,
      llm,
      api,
      apiProcess,
      workers,
      temporal,
      postgres,
      workflows,
      log,
      close: () => closers.closeAll(),
    };
  });
}
