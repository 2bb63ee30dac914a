// npm run soak -- [runs]: a real drover on its embedded servers, kept busy for 2,000 runs.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defaultSettings } from '../domain/schemas/settings/index.js';
import { changeSettings } from '../operations/settings.js';
import { standIn, startLlm } from '../sim/llm/index.js';
import { offerRow, startMarket } from '../sim/vast/index.js';
import { readEnvironment } from '../workers/environment.js';
import { startProcess } from '../workers/process.js';
import { soakAgent } from './agent-soak.js';

const runs = Number(process.argv[2] ?? 2000);
if (!Number.isInteger(runs) || runs < 1) throw new Error('Usage: npm run soak -- [runs]');

const dataDir = mkdtempSync(join(tmpdir(), 'drover-soak-'));
const market = await startMarket({ offers: Array.from({ length: 60 }, (_, id) => offerRow({ id: id + 1, dph: 0.5 })) });
const llm = await startLlm({ model: standIn, keep: 10 });
const variables = {
  DROVER_DATA_DIR: dataDir,
  DROVER_TEMPORAL_CLI: process.env.DROVER_TEMPORAL_CLI,
  DROVER_TEMPORAL_PORT: '0',
  DROVER_TEMPORAL_UI_PORT: '0',
  DROVER_NODE_URL: 'http://127.0.0.1:1',
  VAST_URL: market.url,
  VAST_API_KEY: 'soak-key-0123456789',
  VAST_PACING: 'off',
  AGENT_LLM_BASE_URL: llm.url,
  AGENT_LLM_MODEL: 'scripted',
};
const settings = { max_dph: 10, image: 'example/prover:1', agent_debounce: 0, agent_interval: '1d' };
const drover = await startProcess({
  environment: readEnvironment(variables, dataDir),
  roles: ['worker'],
  output: (level, text) => void (level !== 'info' && console.error(text)),
  prepare: async (ctx) => void (await changeSettings(ctx, settings)),
});

try {
  const startMs = Date.now();
  const seconds = (): number => Math.round((Date.now() - startMs) / 1000);
  const report = await soakAgent(drover.ctx, llm, runs, (run) => {
    if (run % 100 === 0) console.error(`run ${run} after ${seconds()} s`);
  });
  const { histories, ...figures } = report;
  const longestHistory = Math.max(...histories);
  console.table({ ...figures, histories: histories.length, longestHistory, seconds: seconds() });
  const faults = report.lost + report.late + report.promptsWithoutTheInstruction + report.templateFaults;
  const holds =
    faults === 0 && report.largestPromptTokens <= defaultSettings.agent_token_budget && longestHistory < 1000;
  console.log(holds ? 'The soak passed.' : 'The soak FAILED.');
  process.exitCode = holds ? 0 : 1;
} finally {
  await drover.stop();
  await Promise.all([market.close(), llm.close()]);
  rmSync(dataDir, { recursive: true, force: true });
}
