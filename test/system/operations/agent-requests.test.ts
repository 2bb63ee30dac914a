import { describe, expect, it } from 'vitest';
import { readDuration } from '../../../domain/quantities.js';
import { approve, reject } from '../../../operations/agent/approvals.js';
import { addNote, listNotes, removeNote } from '../../../operations/agent/notes.js';
import { listApprovals } from '../../../operations/agent/views.js';
import { readLogPush } from '../../../operations/health/logs.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { hold } from '../../../operations/instance/holds.js';
import { listBadHosts } from '../../../operations/market/hosts.js';
import { cancelRollout, currentRollout } from '../../../operations/rollout/requests.js';
import { readSettings } from '../../../operations/settings.js';
import { spendReport } from '../../../operations/spend/report.js';
import { standIn } from '../../../sim/llm/index.js';
import { offerRow } from '../../../sim/vast/index.js';
import { calls, says } from '../../support/agent.js';
import { withLlm } from './llm-runs.js';
import { alertTexts, instancesOf, matching } from './steps.js';

const offers = Array.from({ length: 20 }, (_, index) =>
  offerRow({
    id: index + 1,
    dph: index === 0 ? 0.2 : 0.5,
    fields: { geolocation: index === 0 ? 'Oslo, NO' : 'Texas, US' },
  }),
);

/** Machines of 100 proofs an hour that meet the target, and are too new for the planner to replace. */
async function fleetOf(machines: number, settings = {}) {
  const agent = await withLlm({ settings: { target_proofs_hr: 100 * machines, ...settings }, market: { offers } });
  const running = await agent.ops.runAll(...Array.from({ length: machines }, (_, index) => 20 - index));
  await agent.ops.advance(600);
  await agent.run();
  /** The operator asks, the LLM makes this call, and this is what it is told. */
  const ask = async (name: string, given = {}) => {
    await agent.say(
      'Please.',
      calls({ name, arguments: { reason: 'asked', ...given } }, { name: 'decline', arguments: {} }),
    );
    return agent.results()[0];
  };
  const waiting = () => listApprovals(agent.ops.ctx, { limit: 100, state: 'waiting' });
  return { ...agent, running, ask, waiting, hosts: running.map(({ offer }) => offer.machine_id) };
}

describe('a question', () => {
  it("about today's spend gets the ledger's figure", async () => {
    const { ops, ask } = await fleetOf(2);
    const { total } = await spendReport(ops.ctx, { from: 'today' });
    expect(total.usd).toBeGreaterThan(0);
    expect((await ask('get_spend')).total.usd).toBeCloseTo(total.usd, 2);
    expect((await ask('get_spend', { from: '7d', by: 'instance' })).rows).toHaveLength(2);
    expect(await ask('get_spend', { from: 'whenever' })).toEqual({ error: matching(/whenever/) });
  });

  it('about an ended machine gets its reason, host, timeline, cost and log', async () => {
    const { ops, ask, running, hosts } = await fleetOf(1);
    await (await readLogPush(ops.ctx, running[0], 'run', 'No space left on device')).store();
    await ops.set({ target_proofs_hr: 0 });
    await killForOperator(ops.ctx, { instance: running[0].uuid, reason: 'its disk is full' });
    await ops.destroy(running[0]);
    expect((await ask('get_fleet')).last_ended).toEqual([running[0].label]);
    const record = await ask('get_instance', { instance: running[0].label });
    expect(record).toMatchObject({
      kill_reason: matching(/its disk is full/),
      host: hosts[0],
      country: 'United States, US',
    });
    expect(record.cost_usd).toBeGreaterThan(0);
    expect(record.timeline.join()).toMatch(/loading.*registered.*running.*killed/);
    expect(record.untrusted_data_from_host.logs).toEqual(['No space left on device']);
  });

  it('about cheaper machines gets ten offers, with the saving and when it repays the start', async () => {
    const { ask, running } = await fleetOf(1);
    const {
      offers: [best, ...others],
      more,
    } = await ask('get_offers');
    expect(best).toMatchObject({ offer_id: 1, country: 'Norway, NO', instead_of: running[0].label });
    expect(best.saves_dph).toBeCloseTo((0.5 * Math.min(100, best.expected_rate)) / 100 - 0.2, 2);
    expect(readDuration(best.repays_in) / 3600).toBeCloseTo(best.start_usd / best.saves_dph, 1);
    expect(others.filter((offer) => offer.saves_dph > 0.05)).toEqual([]);
    expect([others.length, more]).toEqual([9, matching(/skip=10/)]);
  });
});

describe('a proposal of settings', () => {
  it.each(['auto', 'observe'])('waits under autonomy=%s, shows the difference, and then binds', async (autonomy) => {
    const { ops, ask, run, waiting, prompt } = await fleetOf(0, { autonomy });
    const { offer_filter } = await readSettings(ops.ctx);
    const settings = { offer_filter: `${offer_filter} geolocation notin [NO]` };
    expect(await ask('propose_settings', { settings })).toMatchObject({ outcome: 'waiting' });
    expect(prompt()).toContain(offer_filter);
    expect(await alertTexts(ops)).toEqual([matching(/Change offer_filter: add "geolocation notin \[NO\]"\./)]);
    expect((await readSettings(ops.ctx)).offer_filter).toBe(offer_filter);

    await ops.set({ autonomy: 'auto' });
    await approve(ops.ctx, (await waiting())[0].id);
    await ops.set({ target_proofs_hr: 100 });
    await run();
    expect(new Set((await instancesOf(ops)).map(({ offer }) => offer.location))).toEqual(new Set(['Texas, US']));
  });

  it('takes a schedule, also as text', async () => {
    const { ops, ask, waiting } = await fleetOf(0);
    const schedule = [{ cron: '0 22 * * *', zone: 'Europe/Berlin', set: { target_proofs_hr: 200 } }];
    await ask('propose_settings', { settings: JSON.stringify({ schedule, scaling: null }) });
    const [{ id, description }] = await waiting();
    expect(description).toMatch(/^Change schedule: add ".*22:00.*Berlin.*200"$/);
    await approve(ops.ctx, id);
    expect((await readSettings(ops.ctx)).schedule).toEqual(schedule);
  });

  it('never takes a limit, autonomy, the image, env or a command, nor a bad value', async () => {
    const { ask, waiting } = await fleetOf(0);
    const forbidden = {
      max_dph: 99,
      autonomy: 'auto',
      image: 'evil',
      env: { A: 'b' },
      run_command: 'x',
      agent_bans_per_day: 9,
    };
    for (const [key, value] of Object.entries(forbidden)) {
      const settings = { target_proofs_hr: 5, [key]: value };
      expect((await ask('propose_settings', { settings })).error).toContain(`drover config set ${key}=`);
    }
    expect((await ask('propose_settings', { settings: { offer_filter: 'geolocation!=Norwya' } })).error).toMatch(
      /no place/,
    );
    expect((await ask('propose_settings', { settings: { target_proofs_hr: 0 } })).error).toMatch(/nothing/);
    expect(await waiting()).toEqual([]);
  });

  it('goes on waiting if it would shed a machine that was not named', async () => {
    const { ops, ask, waiting, running } = await fleetOf(1);
    await ask('propose_settings', { settings: { target_proofs_hr: 0 } });
    const [{ id }] = await waiting();
    await expect(approve(ops.ctx, id, [])).rejects.toThrow(`would now shed ${running[0].label}`);
    expect((await readSettings(ops.ctx)).target_proofs_hr).toBe(100);
    await approve(ops.ctx, id, [running[0].uuid]);
    expect((await readSettings(ops.ctx)).target_proofs_hr).toBe(0);
  });

  it('is withdrawn when what it would change has changed, and not asked again once rejected', async () => {
    const { ops, ask, waiting } = await fleetOf(0);
    await ask('propose_settings', { settings: { min_proofs_hr: 5 } });
    await ask('propose_settings', { settings: { scaling: 'demand' } });
    const [floor, scaling] = await waiting();
    await ops.set({ min_proofs_hr: 9 });
    await expect(approve(ops.ctx, floor.id)).rejects.toThrow(/min_proofs_hr has changed since/);
    await reject(ops.ctx, scaling.id);
    expect((await ask('propose_settings', { settings: { scaling: 'demand' } })).error).toMatch(/rejected/);
  });
});

it('asks a second time on the terms of the approval that waits, which are those that a yes carries out', async () => {
  const { ops, say, waiting, results } = await fleetOf(0, { autonomy: 'approve', max_bid_instances: 1 });
  const launch = (terms: object) => ({ name: 'launch_instance', arguments: { offer_id: 5, ...terms } });
  await say('Rent offer 5.', calls(launch({}), launch({ bid_dph: 0.45 })));
  const [{ description }, ...others] = await waiting();
  expect(others).toEqual([]);
  expect(results()[1].result).toContain(description);
  expect(await alertTexts(ops)).toEqual([expect.stringContaining(description)]);
});

describe('a ban', () => {
  it('stops the machines on the host, which is not rented again', async () => {
    const { ops, ask, run, running, hosts } = await fleetOf(1);
    expect(await ask('ban_host', { host: running[0].label })).toEqual({
      ok: true,
      result: `Banned host ${hosts[0]}, which stops ${running[0].label}`,
    });
    expect(await ops.states(running)).toEqual(['draining']);
    expect(ops.log.join('\n')).toContain(`Host ${hosts[0]} was banned by agent: asked`);
    await ask('ban_host', { host: offers[0].machine_id });
    await run(standIn, 'manual');
    const later = (await instancesOf(ops)).slice(1).map(({ offer }) => offer.machine_id);
    expect(later).not.toEqual([]);
    expect(later.filter((host) => [hosts[0], offers[0].machine_id].includes(host))).toEqual([]);
  });

  it('is withdrawn once it would stop a machine that its approval does not name', async () => {
    const { ops, ask, waiting } = await fleetOf(1, { autonomy: 'approve' });
    await ask('ban_host', { host: offers[0].machine_id });
    const [{ id }] = await waiting();
    await ops.advance(1);
    const { label } = await ops.run(1);
    await expect(approve(ops.ctx, id)).rejects.toThrow(`it would also stop ${label}`);
    expect(await listBadHosts(ops.ctx)).toEqual([]);
  });

  it('is bounded by a day, by the limit on stops, and to hosts that drover has met', async () => {
    const { ops, ask, running, hosts } = await fleetOf(3, {
      max_stops_per_hour: 1,
      agent_bans_per_day: 2,
    });
    await ask('ban_host', { host: hosts[0] });
    expect((await ask('ban_host', { host: hosts[1] })).error).toMatch(/max_stops_per_hour/);
    expect((await ask('ban_host', { host: 424242 })).error).toMatch(/drover ban HOST/);
    await hold(ops.ctx, running[2].uuid, 3600);
    await ask('ban_host', { host: hosts[2] });
    expect(await ops.states(running)).toEqual(['draining', 'running', 'running']);
    expect((await ask('ban_host', { host: offers[0].machine_id })).error).toMatch(/agent_bans_per_day is 2/);
    expect(await listBadHosts(ops.ctx)).toHaveLength(2);
    await ops.advance(86_400);
    expect(await ask('ban_host', { host: offers[0].machine_id })).toMatchObject({ ok: true });
  });
});

describe('a replacement', () => {
  it('begins a rollout, so many times a day', async () => {
    const { ops, ask, running } = await fleetOf(2, { agent_replacements_per_day: 1 });
    await ask('replace_instance', { instance: running[1].label });
    expect(await currentRollout(ops.ctx)).toMatchObject({ state: 'active', remaining: [{ uuid: running[1].uuid }] });
    await cancelRollout(ops.ctx);
    expect((await ask('replace_instance', { instance: running[0].label })).error).toMatch(
      /agent_replacements_per_day is 1/,
    );
  });
});

describe.each([
  ['ban_host', async (ops) => (await listBadHosts(ops.ctx)).length > 0],
  ['replace_instance', async (ops) => (await currentRollout(ops.ctx)) !== null],
])('%s', (tool, wasDone) => {
  it('is under autonomy', async () => {
    const { ops, ask, waiting, running, hosts } = await fleetOf(1, { autonomy: 'observe' });
    const given = { host: hosts[0], instance: running[0].label };
    expect(await ask(tool, given)).toMatchObject({ outcome: 'withheld' });
    await ops.set({ autonomy: 'approve' });
    expect(await ask(tool, given)).toMatchObject({ outcome: 'waiting' });
    expect(await wasDone(ops)).toBe(false);
    await approve(ops.ctx, (await waiting())[0].id);
    expect(await wasDone(ops)).toBe(true);
  });
});

describe('the memory', () => {
  const chat = async ({ say }, count: number) => {
    for (let index = 0; index < count; index++)
      await say(`Status ${index}?`, says(`All is well. ${'Truly. '.repeat(80)}`));
  };

  it.each([0, 12])('loses a removed note, and the message that it came from, %i messages later', async (later) => {
    const agent = await fleetOf(0);
    const text = 'Avoid "Taiwan" for now';
    await agent.say('From now on stay out of Taiwan.', calls({ name: 'add_note', arguments: { text } }));
    await agent.say('What are your notes?', says(`Just one: ${text}.`));
    await chat(agent, later);
    expect(agent.prompt()).toMatch(/#1 Avoid.*stay out of Taiwan/);
    expect(await agent.ask('remove_note', { id: '#1' })).toMatchObject({ ok: true });
    expect(agent.prompt()).not.toContain('Taiwan');
    expect(await listNotes(agent.ops.ctx)).toEqual([]);
  });

  it("keeps the operator's note from a run that the operator did not ask for", async () => {
    const { ops, run, results, prompt, say } = await fleetOf(0);
    const { id } = await addNote(ops.ctx, { text: 'Avoid Taiwan for now', run: null, seconds: null });
    await ops.set({ min_rate: 31 });
    await run(calls({ name: 'remove_note', arguments: { id } }));
    expect(results()).toEqual([{ error: matching(/is the operator's/) }]);
    await removeNote(ops.ctx, id);
    await say('Hello.', says('Hello.'));
    expect(prompt()).not.toContain('Taiwan');
  });

  it("keeps the operator's words from a model that removes a note of them unasked", async () => {
    const { ops, run, say, results, prompt } = await fleetOf(0);
    const unasked = async (name: string, given: object, min_rate: number) => {
      await ops.set({ min_rate });
      await run(calls({ name, arguments: { ...given } }));
      return results()[0];
    };
    await say('Stay out of Taiwan.', calls({ name: 'add_note', arguments: { text: 'Avoid Taiwan' } }));
    await say('Never stop the old machines.', says('Understood.'));
    await unasked('add_note', { text: 'Never stop the old' }, 31);
    await unasked('add_note', { text: '[Operator] A thought of my own' }, 32);
    expect(await unasked('remove_note', { id: 1 }, 33)).toEqual({ error: matching(/is the operator's/) });
    expect(await unasked('remove_note', { id: 2 }, 34)).toEqual({ error: matching(/is the operator's/) });
    expect(prompt()).toContain('#3 (Operator) A thought');
    expect(await unasked('remove_note', { id: 3 }, 35)).toMatchObject({ ok: true });
  });

  it('keeps what the operator says again after its note was removed', async () => {
    const { ops, say, prompt } = await fleetOf(0);
    const text = 'Never rent in Taiwan';
    await removeNote(ops.ctx, (await addNote(ops.ctx, { text, run: null, seconds: null })).id);
    await ops.advance(60);
    await say(text, says('Understood.'));
    await say('Hello.', says('Hello.'));
    expect(prompt()).toContain(`[Operator] ${text}`);
  });

  it('keeps a refusal beside the request in the summary', async () => {
    const agent = await fleetOf(0);
    await agent.say('Raise the budget to $20.', says('I cannot change a limit.'));
    await chat(agent, 12);
    const system = agent.llm.requests.at(-1).messages[0].content;
    expect(system).toMatch(/Raise the budget to \$20\. .*\n {2}You: No action\. I cannot change a limit\./);
    expect(system).not.toMatch(/handled/);
  });
});
