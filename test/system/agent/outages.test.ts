import { describe, expect, it } from 'vitest';
import { currentRun, outages, standIn } from '../../../sim/llm/index.js';
import { agentHandle, answerTo, atRest, lastAsked, launchCall, says } from '../../support/agent.js';
import { eventually, fleetForTest } from '../../support/fleet.js';

describe('while the LLM is away', () => {
  it('keeps notifications pending, lets the planner stand in with one alert, and tells the LLM afterwards', async () => {
    const settings = { autonomy: 'auto', target_proofs_hr: 20, agent_interval: '1s' } as const;
    const fleet = await fleetForTest({ llm: outages.down, settings });
    await eventually(async () => expect((await fleet.api.agentRuns()).length).toBeGreaterThan(0));
    expect(await fleet.api.instances()).toEqual([]);
    expect(await fleet.api.alerts()).toEqual([]);

    await fleet.api.setConfig({ llm_patience: '1s' });
    await eventually(async () => expect((await fleet.api.overview()).running_proofs_hr).toBe(100));
    expect(await fleet.api.runAgent()).toMatchObject({ path: 'planner', notifications_consumed: 0 });
    expect((await fleet.api.notifications()).filter((each) => each.consumed_by_run !== null)).toEqual([]);
    expect((await fleet.api.agent()).llm).toMatchObject({ planner_stands_in: true });

    fleet.llm?.use(standIn);
    await atRest(fleet);
    expect(lastAsked(fleet).prompt).toMatch(/You were unreachable.*\n\* Launched offer \d+[\s\S]*bench_done → running/);
    expect(await fleet.api.alerts()).toMatchObject([{ key: 'llm_down', resolved_at: expect.any(String) }]);
    expect(fleet.market.rentals()).toHaveLength(1);
  });

  it('applies settings in order and kills machines while a request hangs', async () => {
    const fleet = await fleetForTest({ llm: () => 'hang' });
    await eventually(() => expect(fleet.llm?.requests).toHaveLength(1));
    for (const target_proofs_hr of [1, 2, 3]) await agentHandle(fleet).signal('setConfig', { target_proofs_hr });
    const instance = await fleet.until(await fleet.launch(), 'running');
    await fleet.api.kill(instance.uuid);
    await fleet.until(instance, 'destroyed');

    const changes = (await fleet.api.notifications()).flatMap(
      ({ text }) => /target_proofs_hr: (. → .)/.exec(text)?.[1] ?? [],
    );
    expect(changes).toEqual(['0 → 1', '1 → 2', '2 → 3']);
    expect(await fleet.api.agent()).toMatchObject({ last_run: null, current_run: { run: 1 } });
  });

  it('has the planner stand in for one that hangs, within autonomy', async () => {
    const settings = { autonomy: 'approve', target_proofs_hr: 20, llm_patience: '1s' } as const;
    const fleet = await fleetForTest({ llm: () => 'hang', settings });
    await eventually(async () => expect(await fleet.api.approvals()).toHaveLength(1));
    expect(await fleet.api.instances()).toEqual([]);
  });

  it('commits a run that acted before the LLM failed, so that the request is not carried out twice', async () => {
    const fleet = await fleetForTest({
      llm: says('Hello.'),
      settings: { autonomy: 'auto' },
      market: { machines: 'manual' },
    });
    const run = await answerTo(fleet, 'launch one', (request) =>
      currentRun(request).results.length === 0 ? { calls: [launchCall(3)] } : outages.down(request),
    );
    expect(run).toMatchObject({ error: expect.any(String), notifications_consumed: 1, actions: [{ outcome: 'done' }] });
  });
});
