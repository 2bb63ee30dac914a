import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Closers } from '../../workers/closers.js';
import { findPorts } from '../../workers/embedded/ports.js';

const defaultModel = 'ggml-org/SmolLM3-3B-GGUF:Q4_K_M';

export interface ModelServer {
  url: string;
  model: string;
  version: string;
  /** Over all requests so far. Cached tokens are not counted. */
  speeds(): Promise<string>;
}

function requireServer(): void {
  try {
    execFileSync('llama-server', ['--version'], { stdio: 'ignore' });
  } catch (cause) {
    throw new Error('Cannot run llama-server. Install llama.cpp, and put its programs on PATH.', { cause });
  }
}

function modelArguments(file: string | undefined): string[] {
  if (file === undefined) return ['--hf-repo', defaultModel];
  // npm runs a script in the package's folder.
  const path = resolve(process.env.INIT_CWD ?? '', file);
  if (!existsSync(path)) throw new Error(`There is no file ${path}. Give --model a GGUF file, or leave it out.`);
  return ['--model', path];
}

async function speedsAt(origin: string): Promise<string> {
  const metrics = await (await fetch(`${origin}/metrics`)).text();
  const total = (name: string): number => Number(new RegExp(`^llamacpp:${name}_total (.+)$`, 'm').exec(metrics)?.[1]);
  const pace = (tokens: string, seconds: string): string =>
    `${total(tokens)} tokens at ${(total(tokens) / total(seconds) || 0).toFixed(1)}/s`;
  return `read ${pace('prompt_tokens', 'prompt_seconds')}, wrote ${pace('tokens_predicted', 'tokens_predicted_seconds')}`;
}

/** Serves a GGUF file, or the default model from Hugging Face, on loopback. Resolves when the model has loaded. */
export async function serveModel(file: string | undefined, closers: Closers): Promise<ModelServer> {
  requireServer();
  const model = file === undefined ? defaultModel : basename(file);
  const { port } = await findPorts({ port: 0 });
  const origin = `http://127.0.0.1:${port}`;
  const options = [
    ...modelArguments(file),
    ...['--alias', model, '--host', '127.0.0.1', '--port', String(port), '--metrics', '--jinja'],
    // With one slot, each request finds the start of the last one in the cache.
    ...['--parallel', '1', '--ctx-size', '10240', '--temp', '0', '--reasoning', 'off'],
    ...(/smollm/i.test(model) ? ['--chat-template-file', join(import.meta.dirname, 'smollm.jinja')] : []),
  ];
  const server = spawn('llama-server', options, { stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(server, 'close');
  // It has nothing to save, and would take a gentler signal only after the request in hand.
  closers.add(() => server.kill('SIGKILL') && closed);
  let log = '';
  server.stderr.on('data', (text) => {
    log = (log + text).slice(-1500);
  });

  console.log(`Loading ${model}${file === undefined ? ', which is a download of 2 GB the first time' : ''}…`);
  while (!(await fetch(`${origin}/health`).catch(() => null))?.ok) {
    if (await Promise.race([closed, sleep(500)])) throw new Error(`llama-server could not load ${model}:\n${log}`);
  }
  const props = (await (await fetch(`${origin}/props`)).json()) as {
    build_info: string;
    chat_template_caps?: { supports_tool_calls: boolean };
  };
  if (props.chat_template_caps?.supports_tool_calls === false) {
    throw new Error(`The chat template of ${model} has no tool calls. Name another in LLAMA_ARG_CHAT_TEMPLATE_FILE.`);
  }
  return { url: `${origin}/v1`, model, version: props.build_info, speeds: () => speedsAt(origin) };
}
