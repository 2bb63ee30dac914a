import { describe, expect, it } from 'vitest';
import type { SettingsPatch } from '../../../api/client.js';
import type { Approval } from '../../../domain/agent/views.js';
import { currentRun, standIn } from '../../../sim/llm/index.js';
import { agentHandle, answerTo, atRest, calls, held, launchCall, says } from '../../support/agent.js';
import { eventually, fleetForTest, type TestFleet } from '../../support/fleet.js';

const nextWaiting = (fleet: TestFleet): Promise<Approval> =>
  eventually(async () => {
    const waiting = await fleet.api.approvals({ state: 'waiting' });
    expect(waiting).toHaveLength(1);
    return waiting[0] as Approval;
  });

const untilRunning = (fleet: TestFleet, proofs: number): Promise<void> =>
  eventually(async () => expect((await fleet.api.overview()).running_proofs_hr).toBe(proofs));

const untilNoAlert = (fleet: TestFleet): Promise<void> =>
  eventually(async () => expect(await fleet.api.alerts({ open: true })).toEqual([]));

describe('autonomy=approve', () => {
  it('holds a launch and a stop for the operator, asks once, and acts once', async () => {
    const fleet = await fleetForTest({ llm: standIn, settings: { autonomy: 'approve', target_proofs_hr: 20 } });
    const launch = await nextWaiting(fleet);
    await fleet.alert(new RegExp(`drover approve ${launch.id}`));
    await atRest(fleet);
    expect(await fleet.api.runAgent()).toMatchObject({ path: 'fast', summary: expect.stringContaining('Waiting') });
    const offerId = launch.request.tool === 'launch_instance' && launch.request.offer.offer_id;
    const again = await answerTo(fleet, 'hurry', calls(launchCall(offerId)));
    expect(again.actions).toMatchObject([{ outcome: 'refused', detail: expect.stringContaining('asked before') }]);
    expect(await fleet.api.instances()).toEqual([]);

    fleet.llm?.use(standIn);
    await Promise.all([fleet.api.approve(launch.id), fleet.api.approve(launch.id)]);
    await untilRunning(fleet, 100);
    await fleet.api.setConfig({ target_proofs_hr: 0 });
    const stop = await nextWaiting(fleet);
    expect(fleet.market.live()).toHaveLength(1);
    await agentHandle(fleet).signal('approve', stop.id);
    await eventually(() => expect(fleet.market.live()).toEqual([]));
    expect(fleet.market.rentals()).toHaveLength(1);
    expect(await fleet.api.approvals()).toMatchObject([{ state: 'approved' }, { state: 'approved' }]);
    await untilNoAlert(fleet);
  });

  it('looks elsewhere after a rejection, lets a request expire, and launches by itself under auto', async () => {
    const fleet = await fleetForTest({ settings: { autonomy: 'approve', target_proofs_hr: 20 } });
    const first = await nextWaiting(fleet);
    await fleet.api.setConfig({ approval_timeout: '500ms' });
    await fleet.api.reject(first.id, 'not that host');
    await expect(fleet.api.approve(first.id)).rejects.toMatchObject({ status: 409 });
    await expect(fleet.api.approve(9999)).rejects.toMatchObject({ status: 404 });
    await eventually(async () => {
      const [expired] = await fleet.api.approvals({ state: 'expired' });
      expect(expired).toMatchObject({ outcome: 'the operator did not decide in time' });
      expect(expired.description).not.toBe(first.description);
    });

    await fleet.api.setConfig({ approval_timeout: '1h' });
    await eventually(async () => {
      const { asked_at, expires_at } = await nextWaiting(fleet);
      expect(Date.parse(expires_at) - Date.parse(asked_at)).toBe(3_600_000);
    });
    expect(fleet.market.rentals()).toEqual([]);
    await fleet.api.setConfig({ autonomy: 'auto' });
    await untilRunning(fleet, 100);
    expect((await fleet.api.approvals()).at(-1)?.outcome).toBe('withdrawn, because autonomy is now auto');
  });
});

describe('autonomy=observe', () => {
  it('records what the LLM would do, and does none of it', async () => {
    const fleet = await fleetForTest({ llm: standIn, settings: { autonomy: 'observe', target_proofs_hr: 20 } });
    await atRest(fleet);
    expect((await fleet.api.runAgent()).actions).toMatchObject([{ tool: 'launch_instance', outcome: 'withheld' }]);
    expect(await fleet.api.instances()).toEqual([]);
  });

  it('binds a run to the end, and a run makes no call against a goal that has moved', async () => {
    const fleet = await fleetForTest({ llm: says('No.'), settings: { target_proofs_hr: 10 } });
    const { label } = await fleet.until(await fleet.launch(), 'running');
    const stop = { name: 'stop_instance', arguments: { instance: label, reason: 'test' } };
    const outcomesAfter = async (change: SettingsPatch): Promise<string[]> => {
      await atRest(fleet);
      const slow = held(calls(stop, launchCall(9)));
      const answer = answerTo(fleet, 'go', (request) =>
        currentRun(request).prompt.includes('[Operator] go') ? slow.script(request) : { text: 'No.' },
      );
      await slow.asked;
      await fleet.api.setConfig(change);
      slow.release();
      return (await answer).actions.map(({ outcome, detail }) => /raised|lowered/.exec(detail)?.[0] ?? outcome);
    };
    expect(await outcomesAfter({ target_proofs_hr: 20 })).toEqual(['raised', 'withheld']);
    expect(await outcomesAfter({ target_proofs_hr: 10, autonomy: 'auto' })).toEqual(['withheld', 'lowered']);
    expect(await fleet.api.instances()).toMatchObject([{ state: 'running' }]);
  });
});

describe('autonomy=auto', () => {
  it('replaces a lost machine, and wakes by itself to stop the surplus after scale_down_delay', async () => {
    const fleet = await fleetForTest({ settings: { autonomy: 'auto', target_proofs_hr: 20, scale_down_delay: '2s' } });
    await untilRunning(fleet, 100);
    fleet.market.vanish(fleet.market.live()[0]?.id ?? 0);
    await eventually(() => expect(fleet.market.rentals()).toHaveLength(2));
    await untilRunning(fleet, 100);

    const loweredMs = Date.now();
    await fleet.api.setConfig({ target_proofs_hr: 0 });
    await eventually(() => expect(fleet.market.live()).toEqual([]));
    await atRest(fleet);
    const stopping = (await fleet.api.agentRuns()).find(({ actions }) => actions[0]?.tool === 'stop_instance');
    expect(stopping?.path).toBe('planner');
    expect(Date.parse(stopping?.started_at ?? '')).toBeGreaterThanOrEqual(loweredMs + 2000);
  });

  it('takes the fast path between the returns of a declined proposal, and alerts until it is followed', async () => {
    const settings = { autonomy: 'auto', target_proofs_hr: 20, agent_interval: '400ms' } as const;
    const fleet = await fleetForTest({
      llm: calls({ name: 'decline', arguments: { reason: 'I would rather not' } }),
      settings,
    });
    await fleet.alert(/declined the planner's proposal/);
    await eventually(async () =>
      expect((await fleet.api.agent()).last_run?.summary).toMatch(/^Fast-path: .*comes back in/),
    );

    fleet.llm?.use(standIn);
    await untilRunning(fleet, 100);
    await untilNoAlert(fleet);
  });

  it('says what is missing when it can rent nothing', async () => {
    const fleet = await fleetForTest({ settings: { autonomy: 'auto', target_proofs_hr: 20, image: null } });
    await atRest(fleet);
    expect((await fleet.api.runAgent()).summary).toMatch(/^Fast-path: .*drover config set image=IMAGE/);
  });
});
