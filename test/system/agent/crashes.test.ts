import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { sql } from 'kysely';
import { describe, expect, it, onTestFailed, onTestFinished } from 'vitest';
import { askLlm } from '../../../operations/agent/ask.js';
import { callTool } from '../../../operations/agent/call.js';
import { commitRun } from '../../../operations/agent/commit.js';
import { observe } from '../../../operations/agent/observe.js';
import { applySignal } from '../../../operations/agent/signals.js';
import { currentRun, type Script, standIn } from '../../../sim/llm/index.js';
import { packageRoot } from '../../../workers/package-files.js';
import { atRest, calls, held, launchCall } from '../../support/agent.js';
import { eventually, prepareFleet, type TestFleet, testSettings } from '../../support/fleet.js';

async function fleetWithoutWorker(llm: Script, target_proofs_hr: number): Promise<TestFleet> {
  const fleet = await prepareFleet({ llm, market: { machines: 'manual' } });
  onTestFinished(() => fleet.close());
  await fleet.start({ roles: ['api'], settings: { ...testSettings, autonomy: 'auto', target_proofs_hr } });
  return fleet;
}

function startWorker({ env }: TestFleet): ChildProcess {
  const options = { env: { PATH: process.env.PATH, ...env }, cwd: env.DROVER_DATA_DIR };
  const worker = spawn(process.execPath, [join(packageRoot, 'bin/drover.js'), 'worker'], options);
  let output = '';
  for (const stream of [worker.stdout, worker.stderr]) stream.on('data', (text) => (output += text));
  onTestFailed(() => console.error(output));
  onTestFinished(() => void worker.kill('SIGKILL'));
  return worker;
}

/** As when a worker dies after a step and before Temporal hears of it. */
async function twice<T>(step: () => Promise<T>): Promise<T> {
  await step();
  return step();
}

describe('a worker that dies in a run', () => {
  it('is replaced after kill -9, without a second launch or a repeat of a finished LLM call', async () => {
    const closing = held(standIn);
    const isOpening = (request: Parameters<Script>[0]): boolean => currentRun(request).results.length === 0;
    const fleet = await fleetWithoutWorker((request) => (isOpening(request) ? standIn : closing.script)(request), 20);
    const first = startWorker(fleet);
    await closing.asked;
    first.kill('SIGKILL');
    await once(first, 'exit');
    closing.release();
    startWorker(fleet);

    expect(await atRest(fleet)).toMatchObject({ run: 1, error: null, llm_calls: 2, actions: [{ outcome: 'done' }] });
    expect(fleet.llm?.requests.map(isOpening)).toEqual([true, false, false]);
    expect(await fleet.api.instances()).toHaveLength(1);
  });

  it('does nothing twice, whichever step is repeated and even if a call lost its result', async () => {
    const fleet = await fleetWithoutWorker(standIn, 0);
    const { ctx } = fleet;
    fleet.llm?.use(
      calls(
        launchCall(3),
        { name: 'add_note', arguments: { text: 'Once.' } },
        { name: 'send_alert', arguments: { message: 'Once.' } },
      ),
    );
    await twice(() => applySignal(ctx, { key: 'order', name: 'say', input: 'launch one' }));

    async function runWithRepeats(key: string): Promise<void> {
      const run = (await twice(() => observe(ctx, { key, trigger: 'manual' }))).run ?? 0;
      const turn = await twice(() => askLlm(ctx, run, 1));
      for (const { id } of turn.kind === 'calls' ? turn.calls : []) {
        await callTool(ctx, run, id);
        await ctx.db.deleteFrom('agent_steps').where('key', '=', id).execute();
        expect(await twice(() => callTool(ctx, run, id))).toMatch(/^done: /);
      }
      await twice(() => askLlm(ctx, run, 2));
      await twice(() => commitRun(ctx, run, { kind: 'answered' }));
      expect((await observe(ctx, { key, trigger: 'manual' })).run).toBeNull();
    }
    await runWithRepeats('first');
    const [instance] = await fleet.api.instances();
    fleet.llm?.use(calls({ name: 'stop_instance', arguments: { instance: instance?.uuid } }));
    await runWithRepeats('second');

    expect(fleet.llm?.requests).toHaveLength(4);
    expect((await fleet.api.agentRuns()).map(({ actions }) => actions.length)).toEqual([3, 1]);
    expect(await fleet.api.instances()).toMatchObject([{ state: 'killed', kill_cause: 'stopped' }]);
    expect(await fleet.api.notes()).toHaveLength(1);
    expect(await fleet.api.alerts()).toHaveLength(1);
    expect((await fleet.api.notifications()).filter(({ text }) => text.startsWith('[Operator]'))).toHaveLength(1);
  });
});

describe('a run whose latest steps a restore has taken away', () => {
  it('ends at once, and leaves its notifications to the next', async () => {
    const fleet = await fleetWithoutWorker(standIn, 20);
    await sql`
      create function lose() returns trigger language plpgsql as 'begin return null; end';
      create trigger lose before insert on agent_steps for each row when (new.run = 1) execute function lose();
    `.execute(fleet.ctx.db);
    startWorker(fleet);

    await eventually(async () => expect(await fleet.api.instances()).toHaveLength(1));
    expect((await fleet.api.agentRuns()).find(({ run }) => run === 1)).toMatchObject({
      error: expect.stringContaining('the database is older than the run'),
      notifications_consumed: 0,
    });
  });
});
