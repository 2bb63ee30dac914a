import { expect, it } from 'vitest';
import { soakAgent } from '../../bench/agent-soak.js';
import { type SimLlm, standIn } from '../../sim/llm/index.js';
import { agentHandle, answerTo, atRest, held, says } from '../support/agent.js';
import { fleetForTest } from '../support/fleet.js';
import { fillUntilContinued } from '../support/histories.js';

const settings = { agent_debounce: 0, agent_interval: '1d', monitor_interval: '1m' };

it('shows every notification to the next run, within the budget, across a continue-as-new', async () => {
  const fleet = await fleetForTest({ llm: standIn, settings });
  await atRest(fleet);
  const report = await soakAgent(fleet.ctx, fleet.llm as SimLlm, 30);
  expect(report).toMatchObject({
    notifications: 150,
    lost: 0,
    late: 0,
    promptsWithoutTheInstruction: 0,
    templateFaults: 0,
  });
  expect(report.largestPromptTokens).toBeLessThanOrEqual(8000);
  expect(report.histories.length).toBeGreaterThan(1);
  expect(Math.max(...report.histories)).toBeLessThan(1000);
}, 300_000);

it('continues as new in mid-run when signals flood a slow LLM call, and finishes that run', async () => {
  const slow = held(says('Finished.'));
  const fleet = await fleetForTest({ llm: slow.script, settings: { ...settings, llm_timeout: '10m' } });
  await slow.asked;
  expect(await fillUntilContinued(agentHandle(fleet), 'notify', [])).toBeLessThan(1000);
  slow.release();
  expect(await atRest(fleet)).toMatchObject({ run: 1, summary: 'Finished.', llm_calls: 1 });
}, 300_000);

it('finishes a run of more steps than one history holds, and makes each call once', async () => {
  const fleet = await fleetForTest({ llm: says('Ready.'), settings: { ...settings, agent_token_budget: 100_000 } });
  const look = (skip: number) => ({ name: 'get_fleet', arguments: { skip } });
  let replies = 0;
  const script = () =>
    ++replies > 6 ? { text: 'Done.' } : { calls: Array.from({ length: 25 }, (_, n) => look(replies * 25 + n)) };
  const { runId } = await agentHandle(fleet).describe();
  expect(await answerTo(fleet, 'Look closely.', script)).toMatchObject({ summary: 'Done.', llm_calls: 7 });

  const first = await fleet.ctx.temporal.client.workflow.getHandle(agentHandle(fleet).workflowId, runId).fetchHistory();
  const second = await agentHandle(fleet).fetchHistory();
  const callsMade = [first, second].map(
    ({ events }) =>
      events.filter((event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'callTool').length,
  );
  expect(first.events.length).toBeLessThan(1000);
  expect(callsMade[1]).toBeGreaterThan(0);
  // The call that was under way at the change is asked for again, and answered from its stored result.
  expect(callsMade[0] + callsMade[1]).toBeLessThanOrEqual(151);
}, 300_000);
