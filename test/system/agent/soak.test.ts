import { expect, it } from 'vitest';
import { soakAgent } from '../../../bench/agent-soak.js';
import { type SimLlm, standIn } from '../../../sim/llm/index.js';
import { agentHandle, atRest, held, says } from '../../support/agent.js';
import { eventually, fleetForTest, type TestFleet } from '../../support/fleet.js';

const settings = { agent_debounce: 0, agent_interval: '1d', monitor_interval: '1m' };

/** Grows the agent's history with signals that change nothing. */
async function fillHistoryTo(fleet: TestFleet, events: number): Promise<void> {
  const handle = agentHandle(fleet);
  const { runId } = await handle.describe();
  for (
    let now = await handle.describe();
    now.runId === runId && now.historyLength < events;
    now = await handle.describe()
  ) {
    await Promise.all(Array.from({ length: 50 }, () => handle.signal('notify', [])));
    // The answer waits for the worker, so a slow machine does not pile them all into one workflow task.
    await eventually(() => handle.query('status'));
  }
}

it('shows every notification to the next run, within the budget, across a continue-as-new', async () => {
  const fleet = await fleetForTest({ llm: standIn, settings });
  await atRest(fleet);
  await fillHistoryTo(fleet, 3600);
  const report = await soakAgent(fleet.ctx, fleet.llm as SimLlm, 30);
  expect(report).toMatchObject({
    notifications: 150,
    lost: 0,
    late: 0,
    promptsWithoutTheInstruction: 0,
    templateFaults: 0,
  });
  expect(report.largestPromptTokens).toBeLessThanOrEqual(8000);
  expect(report.histories).toHaveLength(2);
}, 300_000);

it('continues as new in mid-run when signals flood a slow LLM call, and finishes that run', async () => {
  const slow = held(says('Finished.'));
  const fleet = await fleetForTest({ llm: slow.script, settings: { ...settings, llm_timeout: '10m' } });
  await slow.asked;
  const { runId } = await agentHandle(fleet).describe();
  await fillHistoryTo(fleet, 7100);
  await eventually(async () => expect((await agentHandle(fleet).describe()).runId).not.toBe(runId));
  slow.release();
  expect(await atRest(fleet)).toMatchObject({ run: 1, summary: 'Finished.', llm_calls: 1 });
}, 300_000);
