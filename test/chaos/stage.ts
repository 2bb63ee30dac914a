import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import type { SettingsPatch } from '../../api/client.js';
import { reckless, refusal, startLlm } from '../../sim/llm/index.js';
import { Closers } from '../../workers/closers.js';
import { privateTemporal } from '../support/private-temporal.js';
import { type PrivatePostgres, type PrivateServer, privatePostgres } from '../support/real-postgres.js';
import { type Host, startHosts } from './hosts.js';
import type { Limits } from './judges.js';
import { type ChaosMarket, startRunPod, startVast } from './markets.js';

export interface SetUp {
  /** As in production: with pacing, the offer cache and `max_usd_per_day`, against markets that limit their rate. */
  paced?: boolean;
  /** As on several hosts, with the faults of that, a restore and a panic. */
  split?: boolean;
}

/** A split seed spends minutes waiting for drover to recover, so less happens in each second of it. */
const paces = {
  together: { faultGapMs: 500, requestGapMs: 350, monitor_interval: 1, agent_debounce: 0.5 },
  split: { faultGapMs: 4000, requestGapMs: 700, monitor_interval: 2, agent_debounce: 3 },
};

/** Everything that one seed runs on. Only the markets, their machines and the LLM are simulated. */
export interface Stage {
  markets: ChaosMarket[];
  /** `heard` has each line that a prompt has shown it. Its next `failuresAhead` calls fail. When calm, it only reads. */
  llm: { heard: Set<string>; calls: number; failuresAhead: number; isCalm: boolean };
  apis: Host[];
  workers: Host[];
  /** Both of those. */
  hosts: Host[];
  temporal: PrivateServer;
  postgres: PrivatePostgres;
  workflows: Client['workflow'];
  pace: (typeof paces)['split'];
  /** Deleted with the stage. */
  dir: string;
  log(line: string): void;
  close(): Promise<void>;
}

/** A market lists a machine within this time, which is what `settle_time` presumes of it. */
export const longestListingDelayMs = 3000;
export const settleSeconds = 8;

/** Short waits, and no brake but the limits under test. */
export const settingsFor = ({ pace }: Stage, limits: Limits): SettingsPatch => ({
  ...limits,
  markets: ['vast', 'runpod'],
  target_proofs_hr: 400,
  image: 'example/prover:1',
  max_failed_launches: 1000,
  max_stops_per_hour: 1000,
  shun_time: 0,
  scale_down_delay: 0,
  settle_time: settleSeconds,
  offline_grace: 2,
  load_timeout: 15,
  params_timeout: 15,
  bench_timeout: 15,
  start_timeout: 15,
  drain_timeout: 5,
  max_parked: 3,
  park_timeout: 45,
  resume_timeout: 30,
  params_gb: 0,
  monitor_interval: pace.monitor_interval,
  agent_interval: 5,
  agent_debounce: pace.agent_debounce,
  // Enough for every notification to be shown in full, so that the judge can look for each.
  agent_token_budget: 40_000,
});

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

export function setStage(
  seed: number,
  { paced = false, split = false }: SetUp,
  log: (line: string) => void,
): Promise<Stage> {
  const closers = new Closers();
  return closers.starting(async () => {
    const dir = mkdtempSync(join(tmpdir(), 'drover-chaos-'));
    closers.add(() => rmSync(dir, { recursive: true, force: true }));
    const temporal = await privateTemporal();
    closers.add(temporal.remove);
    const postgres = await privatePostgres();
    closers.add(postgres.remove);
    const vast = await startVast(seed, paced);
    closers.add(vast.close);
    const runPod = await startRunPod(seed, paced);
    closers.add(runPod.close);
    const { url: llmUrl, llm } = await startRecklessLlm(seed, closers);
    const connection = Connection.lazy({ address: temporal.address });
    closers.add(() => connection.close());

    const env = {
      VAST_URL: vast.url,
      VAST_API_KEY: 'chaos-vast-key-0123456789',
      RUNPOD_URL: runPod.url,
      RUNPOD_API_KEY: 'chaos-runpod-key-0123456789',
      ...(!paced && { VAST_PACING: 'off', RUNPOD_PACING: 'off' }),
      AGENT_LLM_BASE_URL: llmUrl,
      AGENT_LLM_MODEL: 'reckless',
    };
    const servers = { postgresUrl: postgres.url, temporalAddress: temporal.address };
    const { apis, workers } = await startHosts({ split, dir, ...servers, env, log }, closers);
    return {
      markets: [vast, runPod],
      llm,
      apis,
      workers,
      hosts: [...apis, ...workers],
      temporal,
      postgres,
      workflows: new Client({ connection }).workflow,
      pace: paces[split ? 'split' : 'together'],
      dir,
      log,
      close: () => closers.closeAll(),
    };
  });
}
