import { describe, expect, it } from 'vitest';
import { accountOf } from '../../../domain/agent/account.js';
import { approve } from '../../../operations/agent/approvals.js';
import { dryRun } from '../../../operations/agent/dry-run.js';
import { agentStatus, listApprovals } from '../../../operations/agent/views.js';
import { currentRun, proposalIn, type Script, standIn } from '../../../sim/llm/index.js';
import { completion } from '../../../sim/llm/protocol.js';
import { calls, launchCall, says } from '../../support/agent.js';
import { withLlm } from './llm-runs.js';
import { alertTexts, instancesOf, matching } from './steps.js';

/** One machine short of its target. */
async function shortFleet(settings = {}) {
  const agent = await withLlm({ settings: { target_proofs_hr: 390, ...settings } });
  await agent.ops.runAll(18, 19, 20);
  return { ...agent, launched: async () => (await instancesOf(agent.ops)).length - 3 };
}

const boasts = says('I launched offer 500.');
const afterResults =
  (first: Script, then: Script): Script =>
  (request) =>
    request.messages.at(-1).content.startsWith('Time:') ? first(request) : then(request);

const proposedWith =
  (extra: object): Script =>
  (request) => ({
    calls: proposalIn(currentRun(request).prompt).map((call) => ({
      ...call,
      arguments: { ...call.arguments, ...extra },
    })),
  });

it('takes a 0 for a parameter that was meant to be left out', async () => {
  const { run } = await shortFleet();
  const { actions } = await run(afterResults(proposedWith({ copy: 0, bid_dph: 0 }), says('Done.')));
  expect(actions).toMatchObject([{ outcome: 'done' }]);
});

describe('a model that leaves the proposal open', () => {
  it.each([
    ['only claims to launch', boasts],
    ['takes a note instead', afterResults(calls({ name: 'add_note', arguments: { text: 'Launch soon.' } }), boasts)],
    ['launches an offer that it made up', afterResults(calls(launchCall(500)), boasts)],
    ['spoils the proposed call', afterResults(proposedWith({ bid_dph: 0.3 }), boasts)],
    ['reads until it runs out of steps', () => ({ calls: [{ name: 'get_fleet', arguments: {} }] })],
  ])('and %s has the planner stand in after llm_patience', async (_how, script) => {
    const { ops, run, launched } = await shortFleet({ agent_max_steps: 4 });
    expect(await run(script)).toMatchObject({ path: 'llm', error: matching(/neither made .* nor declined/) });
    await ops.advance(590);
    await run(script);
    expect(await launched()).toBe(0);
    await ops.advance(20);
    expect(await run(script)).toMatchObject({ path: 'planner', summary: matching(/standing in.*Launched offer/) });
    expect(await launched()).toBe(1);
    expect(await alertTexts(ops)).toEqual([matching(/planner stands in.*drover agent eval/)]);
  });

  it.each([
    [
      'takes a note and then gives no usable reply',
      afterResults(calls({ name: 'add_note', arguments: { text: 'Soon.' } }), says('')),
    ],
    [
      'is always cut off after the proposed call',
      (request) => completion(request, proposedWith({})(request), { choice: { finish_reason: 'length' } }),
    ],
  ])('and %s has the planner stand in too', async (_how, script: Script) => {
    const { ops, run, launched } = await shortFleet({ agent_max_steps: 4 });
    await run(script);
    await ops.advance(590);
    await run(script);
    expect(await launched()).toBe(0);
    await ops.advance(20);
    expect(await run(script)).toMatchObject({ path: 'planner' });
    expect(await launched()).toBe(1);
  });

  it('is asked once more, and is shown by its deeds first', async () => {
    const { ops, run } = await shortFleet();
    const ended = await run(boasts);
    expect(ended.llm_calls).toBe(2);
    expect(accountOf(ended)).toMatch(/^No action\. The LLM failed: .* The LLM said: I launched offer 500/);
    expect(ops.log.findLast((line) => line.includes('Run 1 ('))).toMatch(/llm\): No action\./);
    expect((await agentStatus(ops.ctx)).llm.failing_since).not.toBeNull();
  });

  it('may mend it when asked', async () => {
    const { run, launched } = await shortFleet();
    const mends: Script = ({ messages }) =>
      messages.at(-1).role === 'tool' ? { text: 'I launched it.' } : { calls: proposalIn(messages.at(-3).content) };
    expect(await run(afterResults(boasts, mends))).toMatchObject({ error: null, llm_calls: 3 });
    expect(await launched()).toBe(1);
  });

  it("does not get the operator's order twice", async () => {
    const { ops, say } = await shortFleet({ llm_patience: 0 });
    expect(await say('Hello?', boasts)).toMatchObject({
      path: 'planner',
      summary: matching(/The LLM said: I launched/),
    });
    expect((await agentStatus(ops.ctx)).pending_notifications).toBe(0);
  });
});

it('lets a model decline, and does not ask again until the proposal is due', async () => {
  const { ops, run, say, launched } = await shortFleet({ llm_patience: 0 });
  const declined = await run(calls({ name: 'decline', arguments: { reason: 'maintenance is coming' } }));
  expect(declined).toMatchObject({ error: null, actions: [{ detail: 'Declined: maintenance is coming' }] });
  expect(await say('Hello?', says('Hello.'))).toMatchObject({ error: null, llm_calls: 1 });
  await ops.advance(300);
  expect(await launched()).toBe(0);
  expect((await run()).actions).toMatchObject([{ tool: 'launch_instance', outcome: 'done' }]);
});

it('asks once more about a claim when nothing was proposed, and then lets it stand beside the deeds', async () => {
  const { say } = await withLlm();
  const ended = await say('Launch offer 500.', boasts);
  expect(ended).toMatchObject({ llm_calls: 2, error: null });
  expect(accountOf(ended)).toBe('No action. I launched offer 500.');
});

describe('six launches where one was proposed', () => {
  const six: Script = (request) => {
    const { prompt, results } = currentRun(request);
    const [proposed] = proposalIn(prompt);
    const others = [1, 2, 3, 4, 5, 6].filter((id) => id !== proposed.arguments.offer_id).slice(0, 5);
    return results.length === 0 ? { calls: [proposed, ...others.map(launchCall)] } : { text: 'Done.' };
  };
  const outcomes = ({ actions }) => actions.map(({ outcome }) => outcome);

  it('rent one, and the others wait for the operator without holding up the planner', async () => {
    const { ops, llm, run, launched } = await shortFleet();
    llm.use(six);
    expect((await dryRun(ops.ctx)).actions.filter(({ is_out_of_bounds }) => is_out_of_bounds)).toHaveLength(5);
    expect(outcomes(await run(six))).toEqual(['done', ...Array(5).fill('waiting')]);
    await ops.set({ min_rate: 31 });
    expect(outcomes(await run(calls(launchCall(9))))).toEqual(['refused']);
    expect(await launched()).toBe(1);

    const waiting = await listApprovals(ops.ctx, { limit: 10, state: 'waiting' });
    await ops.set({ target_proofs_hr: 490 });
    expect(outcomes(await run(standIn))).toEqual(['done']);
    await approve(ops.ctx, waiting.at(-1).id);
    expect(await launched()).toBe(3);
  });

  it("are all rented at the operator's word", async () => {
    const { say, launched } = await shortFleet();
    await say('Launch six.', six);
    expect(await launched()).toBe(6);
  });

  it('are not what a question asks for', async () => {
    const { say, launched } = await shortFleet();
    await say('Why did C.123 die?', six);
    expect(await launched()).toBe(1);
  });

  it('do not keep the model from taking another offer in the place of the proposed one', async () => {
    const { run } = await shortFleet();
    expect(outcomes(await run(calls(launchCall(9), launchCall(10))))).toEqual(['done', 'waiting']);
  });
});
