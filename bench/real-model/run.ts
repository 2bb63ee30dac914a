// npm run real-model -- [--model FILE.gguf] [--only eval|demo] [--minutes 30] [situation...]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { messageOf } from '../../domain/errors.js';
import { Closers } from '../../workers/closers.js';
import { bin, optionsFor, stopDrover, type Variables } from '../fleet/processes.js';
import { playDemo } from './demo.js';
import { serveModel } from './server.js';

const closers = new Closers();
/** A CPU may need many minutes for the first prompt. */
const timeout = '30m';
/** Room for about ten calls. Each request must say so: its `max_tokens` overrides the server's `--predict`. */
const replyTokens = 600;

/** Shows the eval as it goes, and answers with its last line. A model that fails it still has a score. */
async function playEval(situations: string[], env: Variables): Promise<string> {
  const flags = ['--timeout', timeout, '--extra-body', JSON.stringify({ max_tokens: replyTokens })];
  const child = spawn(process.execPath, [bin, 'agent', 'eval', ...flags, ...situations], {
    ...optionsFor(env),
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  closers.add(() => stopDrover(child));
  let last = '';
  createInterface({ input: child.stdout }).on('line', (line) => {
    last = line;
    console.log(line);
  });
  await once(child, 'close');
  if (!last.includes('Verdict')) throw new Error('The eval ended without a score.');
  return last;
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    options: { model: { type: 'string' }, only: { type: 'string' }, minutes: { type: 'string', default: '30' } },
    allowPositionals: true,
  });
  const minutes = Number(values.minutes);
  if (!(minutes > 0)) throw new Error('--minutes is how long the demo may take, such as 30.');
  if (![undefined, 'eval', 'demo'].includes(values.only)) throw new Error('--only takes eval or demo.');

  const dataDir = mkdtempSync(join(tmpdir(), 'drover-real-model-'));
  closers.add(() => rmSync(dataDir, { recursive: true, force: true }));
  const server = await serveModel(values.model, closers);
  const env = { DROVER_DATA_DIR: dataDir, AGENT_LLM_BASE_URL: server.url };
  const lines = [`model   ${server.model}`, `server  llama-server ${server.version}`];
  if (values.only !== 'demo') lines.push(`eval    ${await playEval(positionals, env)}`);
  if (values.only !== 'eval') {
    console.log('\nThe demo:');
    const { holds, report } = await playDemo(
      env,
      { llm_timeout: timeout, llm_max_tokens: replyTokens },
      minutes,
      closers,
    );
    lines.push(`demo    ${holds ? 'passed' : 'FAILED'}: ${report}`);
    if (!holds) process.exitCode = 1;
  }
  console.log(['', ...lines, `speed   ${await server.speeds()}`].join('\n'));
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => closers.closeAll().then(() => process.exit(1)));
}
try {
  await main();
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
} finally {
  await closers.closeAll();
}
