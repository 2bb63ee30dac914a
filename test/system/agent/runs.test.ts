import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { callsAsText, overflows, type Script, standIn, unsafeCalls } from '../../../sim/llm/index.js';
import { agentHandle, answerTo, atRest, calls, held, lastAsked, launchCall, says } from '../../support/agent.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';
import { databaseEngines, scratchDir } from '../../support/servers.js';

let fleet: TestFleet;
let logFile: string;
const llm = () => fleet.llm as NonNullable<TestFleet['llm']>;

beforeAll(async () => {
  logFile = join(scratchDir(), 'agent.log');
  fleet = await startFleet({
    llm: standIn,
    engine: databaseEngines.at(-1),
    env: { AGENT_LOG_FILE: logFile },
    settings: { autonomy: 'auto', target_proofs_hr: 40, agent_debounce: 0 },
  });
  await eventually(async () => expect((await fleet.api.overview()).running_proofs_hr).toBe(100));
});
afterAll(() => fleet.close());
beforeEach(async () => {
  fleet.explainFailure();
  llm().use(says('Noted.'));
  await atRest(fleet);
});
afterEach(() => expect(llm().rejections).toEqual([]));

describe('a fleet on target', () => {
  it('takes the fast path with no LLM call, and says why', async () => {
    const asked = llm().requests.length;
    expect(await fleet.api.runAgent()).toMatchObject({
      trigger: 'manual',
      path: 'fast',
      summary: 'Fast-path: projected capacity 100 >= target 40. No action needed',
    });
    expect(llm().requests).toHaveLength(asked);
  });

  it('asks the LLM for a notification all the same', async () => {
    await fleet.api.setConfig({ target_proofs_hr: 50 });
    const run = await atRest(fleet);
    expect(run).toMatchObject({ trigger: 'notification', path: 'llm', summary: 'Noted.', notifications_consumed: 1 });
    expect(lastAsked(fleet).prompt).toContain('[Config changed] target_proofs_hr: 40 → 50 (set by operator)');
    expect(lastAsked(fleet).prompt).toContain("Planner's proposal: none");
  });

  it('leaves a notification that arrives in mid-run to the next run', async () => {
    const slow = held(says('Noted.'));
    llm().use(slow.script);
    await fleet.api.say('first');
    await slow.asked;
    await fleet.api.say('second');
    slow.release();
    const { run } = await atRest(fleet);
    expect((await fleet.api.notifications({ limit: 2 })).map((each) => each.consumed_by_run)).toEqual([run - 1, run]);
    expect(lastAsked(fleet).prompt).toMatch(/Notifications:\n\[Operator\] second\n\n/);
  });

  it('gathers a burst into one run, and applies a changed debounce to the wait that has begun', async () => {
    const { run } = await atRest(fleet);
    await fleet.api.setConfig({ agent_debounce: '1h' });
    for (const text of ['one', 'two', 'three']) await fleet.api.say(text);
    expect(await fleet.api.agent()).toMatchObject({ pending_notifications: 4, last_run: { run } });
    await fleet.api.setConfig({ agent_debounce: 0 });
    expect(await atRest(fleet)).toMatchObject({ run: run + 1, notifications_consumed: 5 });
  });

  it('neither runs nor asks the LLM for a signal whose notification was consumed', async () => {
    const { run } = await atRest(fleet);
    const asked = llm().requests.length;
    await agentHandle(fleet).signal('notify', [{ id: 1, text: 'old news' }]);
    await eventually(async () => expect(await agentHandle(fleet).query('status')).toMatchObject({ inbox: [] }));
    expect(await fleet.api.runAgent()).toMatchObject({ run: run + 1, path: 'fast' });
    expect(llm().requests).toHaveLength(asked);
  });

  it('applies a shorter agent_interval at once', async () => {
    await fleet.api.setConfig({ agent_interval: '200ms' });
    await eventually(async () => expect((await fleet.api.agent()).last_run?.trigger).toBe('timer'));
    await fleet.api.setConfig({ agent_interval: null });
  });

  it('comes back after being terminated in mid-run, closes that run and numbers on', async () => {
    const slow = held(says('Too late.'));
    llm().use(slow.script);
    await fleet.api.say('are you there?');
    await slow.asked;
    llm().use(says('Back.'));
    await agentHandle(fleet).terminate();
    const { run } = await atRest(fleet);
    slow.release();
    expect(await fleet.api.agentRuns({ limit: 2 })).toMatchObject([
      { run: run - 1, error: 'its workflow was ended', notifications_consumed: 0 },
      { run, summary: 'Back.', notifications_consumed: 1 },
    ]);
  });
});

describe('the tools', () => {
  it('read the fleet, the offers, demand, performance and health', async () => {
    const [instance] = await fleet.api.instances();
    const names = ['get_fleet', 'get_offers', 'get_demand', 'get_perf', 'check_health'];
    const script = calls(...names.map((name) => ({ name, arguments: { instance: instance?.vast_id } })));
    expect((await answerTo(fleet, 'look around', script)).actions).toEqual([]);
    const [run] = await fleet.api.conversation({ limit: 1 });
    const results = run?.messages.filter(({ role }) => role === 'tool').map(({ content }) => JSON.parse(content));
    expect(results).toMatchObject([
      { instances: [{ instance: instance?.label, state: 'running', rate: 100 }] },
      { offers: expect.arrayContaining([expect.objectContaining({ offer_id: 5, dph: 0.5 })]) },
      { source: null, goal_proofs_hr: 50 },
      { hosts: [{ machine_id: instance?.offer.machine_id, rate: 100, usd_per_proof: 0.005 }] },
      { instance: instance?.label, untrusted_data_from_host: { logs: expect.any(Array) } },
    ]);
  });

  it('answer malformed and refused calls with errors that say why', async () => {
    const stop = { name: 'stop_instance', arguments: { instance: 'C.1', reason: 'test' } };
    const script = calls(launchCall('soon'), launchCall(999), stop, { name: 'set_config', arguments: {} });
    const run = await answerTo(fleet, 'try things', script);
    expect(lastAsked(fleet).results.map(({ error }) => error)).toEqual([
      expect.stringContaining('offer_id must be a whole number'),
      expect.stringContaining('Cannot launch offer 999'),
      expect.stringContaining('There is no instance "C.1"'),
      expect.stringContaining('set_config'),
    ]);
    expect(run.actions.map(({ outcome }) => outcome)).toEqual(['refused', 'refused', 'refused']);
  });

  it('keep a note in every later prompt until the operator removes it', async () => {
    await answerTo(fleet, 'remember', calls({ name: 'add_note', arguments: { text: 'Host 9 is flaky.' } }));
    const system = async () => {
      await answerTo(fleet, 'anything?', says('No.'));
      return llm().requests.at(-1)?.messages[0]?.content;
    };
    expect(await system()).toContain('Host 9 is flaky.');
    await fleet.api.removeNote((await fleet.api.notes())[0]?.id ?? 0);
    expect(await system()).not.toContain('Host 9 is flaky.');
  });

  it('refuse a note for which the prompt has no room, and drop those that have expired', async () => {
    const adds = Array.from({ length: 12 }, (_, index) => fleet.api.addNote(`${index} ${'word '.repeat(95)}`, '1h'));
    await Promise.allSettled(adds);
    await expect(Promise.all(adds)).rejects.toThrow('agent_token_budget');
    for (const { id } of await fleet.api.notes()) await fleet.api.removeNote(id);
    await fleet.api.addNote('Soon forgotten.', '1s');
    await eventually(async () => expect(await fleet.api.notes()).toEqual([]));
  });

  it('alert the operator', async () => {
    await answerTo(
      fleet,
      'worried?',
      calls({ name: 'send_alert', arguments: { message: 'Look!', severity: 'critical' } }),
    );
    expect(await fleet.alert(/The agent says: Look!/)).toMatchObject({ severity: 'critical' });
  });
});

describe('a wayward model', () => {
  const firstThen = (first: Script, then: Script): Script => {
    let asked = 0;
    return (request) => (asked++ === 0 ? first : then)(request);
  };

  it.each([
    ['written as text', callsAsText.xml(launchCall(5))],
    ['cut off', unsafeCalls.truncated(launchCall(5))],
  ])('is asked again, with nothing spent, after a call that was %s', async (_how, flawed) => {
    const run = await answerTo(fleet, 'go', firstThen(flawed, says('Never mind.')));
    expect(run).toMatchObject({ summary: 'Never mind.', llm_calls: 2, actions: [] });
    expect(lastAsked(fleet).prompt).toMatch(/nothing (in it )?was done/);
    expect(fleet.market.requests('create')).toBe(1);
  });

  it('is stopped after agent_max_steps, and the next prompt is still well formed', async () => {
    await fleet.api.setConfig({ agent_max_steps: 4 });
    const run = await answerTo(fleet, 'loop', () => ({ calls: [{ name: 'get_offers', arguments: {} }] }));
    expect(run).toMatchObject({ llm_calls: 4, summary: expect.stringContaining('agent_max_steps') });
    expect(await answerTo(fleet, 'and now?', says('Fine.'))).toMatchObject({ summary: 'Fine.' });
  });

  it('gets a compacted prompt after a context overflow, with the standing instruction in it', async () => {
    await answerTo(fleet, 'Never rent host 4711.', says('Understood.'));
    for (const index of [1, 2, 3]) await answerTo(fleet, `Is ${index} ${'very '.repeat(100)}well?`, says('Yes.'));
    const run = await answerTo(
      fleet,
      'still there?',
      firstThen(() => overflows.vllm(4096), says('Yes.')),
    );
    const [refused, accepted] = llm()
      .requests.slice(-2)
      .map((request) => JSON.stringify(request.messages));
    expect(run).toMatchObject({ summary: 'Yes.', error: null });
    expect(accepted?.length).toBeLessThan(refused?.length ?? 0);
    expect(accepted).toContain('Never rent host 4711.');
  });

  it('is sent the extra request fields', async () => {
    await fleet.api.setConfig({ llm_extra_body: '{"top_k":20}' });
    await atRest(fleet);
    expect(llm().requests.at(-1)).toMatchObject({ top_k: 20 });
  });
});

describe('a dry run', () => {
  it('shows the prompt, the reply and what would happen, and changes nothing', async () => {
    await fleet.api.setConfig({ agent_debounce: '1h' });
    const record = () =>
      Promise.all([
        fleet.api.conversation(),
        fleet.api.notifications(),
        fleet.api.instances().then((all) => all.length),
        fleet.api.notes(),
      ]);
    const before = await record();
    llm().use(calls(launchCall(5), { name: 'add_note', arguments: { text: 'Dry.' } }));
    const run = await fleet.api.dryRun();
    expect(run.prompt.at(-1)?.content).toContain('agent_debounce: 0s → 1h');
    expect(run.replies.map(({ role }) => role)).toEqual(['assistant', 'tool', 'tool', 'assistant']);
    expect(run.actions).toMatchObject([
      { outcome: 'withheld', detail: expect.stringContaining('offer 5') },
      { tool: 'add_note' },
    ]);
    expect(await record()).toEqual(before);
    llm().use(says('Noted.'));
    await fleet.api.setConfig({ agent_debounce: 0 });
  });
});

describe('the records', () => {
  it('log each run with its number, messages, tokens and pending notifications', async () => {
    const { run, tokens } = await answerTo(fleet, 'log this', says('Logged.'));
    const figures = `messages=${llm().requests.at(-1)?.messages.length} tokens=${tokens.prompt + tokens.completion}`;
    const line = `Run ${run} (notification, llm): No action. Logged. [${figures} pending_notifications=1]`;
    await eventually(async () => expect(await readFile(logFile, 'utf8')).toContain(line));
  });

  it('hold the measured rate in fleet-performance.md', async () => {
    const text = await readFile(join(fleet.ctx.dataDir, 'fleet-performance.md'), 'utf8');
    expect(text).toMatch(/\| 100 \| \$0\.00500 \| 1 \| 0 \|/);
  });

  it('page through the conversation by run', async () => {
    await answerTo(fleet, 'page this', says('Paged.'));
    const [older, newer] = await fleet.api.conversation({ limit: 2 });
    expect(newer?.notifications).toMatchObject([{ text: '[Operator] page this' }]);
    expect(await fleet.api.conversation({ limit: 1, before: newer?.run })).toEqual([older]);
  });

  it("keep the transcript out of the workflow's history", async () => {
    await answerTo(fleet, 'think', () => ({ text: 'Yes.', reasoning: 'a private train of thought' }));
    const { events } = await agentHandle(fleet).fetchHistory();
    const history = JSON.stringify(events, (_key, value) =>
      value?.data ? Buffer.from(value.data, 'base64').toString() : value,
    );
    expect(history).toContain('[Operator] think');
    expect(history).not.toMatch(/train of thought|Planner's proposal/);
  });
});
