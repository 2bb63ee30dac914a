import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { findTemporalCli } from '../../../workers/embedded/temporal-cli.js';
import { packageRoot } from '../../../workers/package-files.js';
import { agentHandle, atRest, says } from '../../support/agent.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';

const run = promisify(execFile);
let fleet: TestFleet;

beforeAll(async () => {
  fleet = await startFleet({ llm: says('All is well.\u001b[2J') });
});
afterAll(() => fleet.close());
beforeEach(() => fleet.explainFailure());

async function temporalSignal(name: string, ...options: string[]): Promise<void> {
  const target = ['--address', fleet.env.TEMPORAL_ADDRESS ?? '', '-w', fleet.ctx.temporal.names.agent];
  await run(await findTemporalCli({ cli: process.env.DROVER_TEMPORAL_CLI }), [
    'workflow',
    'signal',
    ...target,
    '--name',
    name,
    ...options,
  ]);
}

async function drover(...words: string[]): Promise<string> {
  const options = { env: { PATH: process.env.PATH, ...fleet.env }, cwd: fleet.env.DROVER_DATA_DIR };
  return (await run(process.execPath, [join(packageRoot, 'bin/drover.js'), ...words], options)).stdout;
}

const texts = async (): Promise<string[]> => (await fleet.api.notifications()).map(({ text }) => text);

describe("Temporal's own CLI", () => {
  it('changes a setting as the API does', async () => {
    await temporalSignal('setConfig', '--input', '{"target_proofs_hr":300}');
    await eventually(async () => expect((await fleet.api.config()).target_proofs_hr).toBe(300));
    expect(await texts()).toContainEqual(expect.stringMatching(/target_proofs_hr: 0 → 300 \(set by temporal-cli:.+\)/));
  });

  it('talks to the agent and makes it run', async () => {
    await temporalSignal('say', '--input', '"hello"');
    await eventually(async () => expect(await texts()).toContain('[Operator] hello'));
    await atRest(fleet);
    await temporalSignal('runNow');
    await eventually(async () => expect((await fleet.api.agent()).last_run?.trigger).toBe('manual'));
  });

  it('cannot stall the agent with input that is not JSON', async () => {
    await temporalSignal(
      'setConfig',
      '--input-base64',
      '--input',
      btoa('{oops'),
      '--input-meta',
      'encoding=text/plain',
    );
    await fleet.alert(/"setConfig" changed nothing.*JSON/);
    await fleet.api.runAgent();
  });
});

describe('a bad signal', () => {
  it.each<[string, unknown[], RegExp]>([
    ['setConfig', [{ max_dph: 99, target_proofs_hr: -1 }], /target_proofs_hr must be a number/],
    ['setconfig', [{ max_dph: 99 }], /Did you mean "setConfig"/],
    ['setConfig', [{ max_dph: 99 }, { max_dph: 98 }], /takes one input/],
    ['setConfig', [Uint8Array.of(123, 125)], /must be JSON, not bytes/],
    ['say', [42], /must be text/],
    ['say', ['x'.repeat(200_000)], /over 100000 characters/],
    ['approve', ['soon'], /id must be a whole number/],
    ['reject', [12], /no approval 12/],
    ['notify', ['hello'], /use say/],
  ])('changes nothing and raises an alert: %s (%#)', async (name, inputs, problem) => {
    const before = [await fleet.api.config(), await texts()];
    await agentHandle(fleet).signal(name, ...inputs);
    await fleet.alert(problem);
    expect([await fleet.api.config(), await texts()]).toEqual(before);
  });
});

describe('drover agent', () => {
  it('prints the answer to a message as plain text, and then shows that run', async () => {
    expect(await drover('agent', 'say', 'how', 'are', 'we?')).toMatch(
      /^Run \d+ \(llm\): no action\nAll is well\. \[2J\n$/,
    );
    expect(await drover('agent')).toMatch(
      /Why +All is well[\s\S]*Pending +nothing\nNext run +in .*[\s\S]*Tokens +[1-9]/,
    );
  });

  it('shows the prompt of a dry run', async () => {
    expect(await drover('agent', 'run', '--dry-run')).toMatch(
      /── system[\s\S]*Planner's proposal:[\s\S]*Nothing was changed/,
    );
  });

  it('exits 1 when the model fails the eval', async () => {
    await expect(drover('agent', 'eval', 'on-target', 'lost-machine')).rejects.toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/pass +on-target.*\nFAIL +lost-machine[\s\S]*1 of 2 right/),
    });
  });
});
