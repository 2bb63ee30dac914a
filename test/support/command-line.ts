import { Command } from 'commander';
import { vi } from 'vitest';
import { messageOf } from '../../domain/errors.js';
import { commands } from '../../scripts/commands/index.js';

export interface Outcome {
  stdout: string;
  stderr: string;
  failed: boolean;
}

export function wholeProgram(writeErr: (text: string) => void = () => {}): Command {
  const program = new Command('drover').exitOverride().configureOutput({ writeErr });
  for (const register of commands) register(program);
  return program;
}

/** Runs a client command in this process, against the operator API at `url`. One at a time. */
export async function runCommand(url: string, ...args: string[]): Promise<Outcome> {
  const outcome = { stdout: '', stderr: '', failed: false };
  const spies = [
    vi.spyOn(console, 'log').mockImplementation((text) => (outcome.stdout += `${text}\n`)),
    vi.spyOn(console, 'error').mockImplementation((text) => (outcome.stderr += `${text}\n`)),
  ];
  vi.stubEnv('VAST_MANAGER_URL', url);
  try {
    await wholeProgram().parseAsync(args, { from: 'user' });
    return outcome;
  } catch (error) {
    return { ...outcome, stderr: `${outcome.stderr}${messageOf(error)}\n`, failed: true };
  } finally {
    for (const spy of spies) spy.mockRestore();
    vi.unstubAllEnvs();
  }
}

/** What the command prints. Throws if it fails. */
export async function outputOf(url: string, ...args: string[]): Promise<string> {
  const { stdout, stderr, failed } = await runCommand(url, ...args);
  if (failed) throw new Error(`drover ${args.join(' ')} failed: ${stderr}`);
  return stdout;
}
