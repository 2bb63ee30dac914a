import { expect, it } from 'vitest';
import { standIn } from '../../../../sim/llm/index.js';
import { calls } from '../../../support/agent.js';
import { eventually, fleetForTest, type TestFleet } from '../../../support/fleet.js';
import { agentOf, allRead, files, historiesOf, recording, saveJson, untilContinued } from './recording.js';

/** The length of history at which the agent continues as new without ending its run. */
const mostEvents = 800;

const approvalsIn = (fleet: TestFleet, state, count: number) =>
  eventually(async () => {
    const approvals = await fleet.api.approvals({ state });
    expect(approvals.length).toBeGreaterThanOrEqual(count);
    return approvals;
  });

async function decideApprovals(fleet: TestFleet) {
  await agentOf(fleet).signal('setConfig', { autonomy: 'approve', target_proofs_hr: 600 });
  const [first, second, third] = await approvalsIn(fleet, 'waiting', 3);
  await agentOf(fleet).signal('approve', first.id);
  await agentOf(fleet).signal('reject', second.id);
  await agentOf(fleet).signal('reject', { id: third.id, reason: 'too dear' });
  await agentOf(fleet).signal('approve', 9999);
  await approvalsIn(fleet, 'rejected', 2);
  await eventually(() => expect(fleet.market.live()).toHaveLength(1));
  await fleet.walk((await fleet.api.instances({ live: true }))[0]);
  await agentOf(fleet).signal('setConfig', { autonomy: 'observe', target_proofs_hr: 100 });
  await allRead(fleet);
}

async function rollOut(fleet: TestFleet) {
  const [old] = await fleet.api.instances({ live: true });
  await fleet.api.setConfig({ image: 'example/prover:2' });
  await fleet.api.replace({ outdated: true });
  await eventually(() => expect(fleet.market.live()).toHaveLength(2));
  await fleet.walk((await fleet.api.instances({ live: true }))[1]);
  await fleet.until(old, 'draining');
  await fleet.report(old, '/drained');
  await eventually(async () => expect((await fleet.api.rollout())?.state).toBe('done'));
  await allRead(fleet);
}

it('records approvals, a rollout, and an agent that works until it continues as new', async () => {
  recording(files.histories('agent'));
  const fleet = await fleetForTest({ llm: standIn, market: { machines: 'manual' } });
  await decideApprovals(fleet);
  await rollOut(fleet);
  const others = (await Promise.all(['instance', 'monitor', 'rollout'].map((type) => historiesOf(fleet, type)))).flat();

  await fleet.api.setConfig({ monitor_interval: '1m' });
  let round = 0;
  await untilContinued(agentOf(fleet), async () => {
    round += 1;
    await agentOf(fleet).signal('say', `How is the fleet? (${round})`);
    await agentOf(fleet).signal('setConfig', { min_rate: 30 + (round % 2) });
    await (round % 3 === 0 ? fleet.api.runAgent() : allRead(fleet));
  });
  await fleet.api.say('And now?', '1m');
  saveJson(files.histories('agent'), [...(await historiesOf(fleet, 'fleetAgent')), ...others]);
});

it('records an agent that continues as new in mid-run, with an inbox and queued signals', async () => {
  recording(files.histories('agent-flooded'));
  const fleet = await fleetForTest({
    llm: standIn,
    market: { machines: 'manual' },
    settings: { monitor_interval: '1m' },
  });
  await fleet.api.say('Are you there?', '1m');
  const asked = new Promise<void>((resolve) =>
    fleet.llm?.use(() => {
      resolve();
      return 'hang';
    }),
  );
  await fleet.api.say('Take your time.');
  await asked;
  await fleet.api.say('This waits in the inbox.');

  fleet.llm?.use(standIn);

  await untilContinued(agentOf(fleet), async () => {
    // Near the end come signals that are applied more slowly than they arrive, so that some are queued.
    const isNearEnd = (await agentOf(fleet).describe()).historyLength > mostEvents - 150;
    const send = (n: number) =>
      isNearEnd ? agentOf(fleet).signal('setConfig', { min_runway: n }) : agentOf(fleet).signal('nudge', 'a flood');
    await Promise.all(Array.from({ length: 40 }, (_, n) => send(n)));
    // The server fails a workflow task during which 100 signals arrive, so the flood waits for the worker.
    await agentOf(fleet).query('status');
  });
  await eventually(async () => expect(await agentOf(fleet).query('status')).toMatchObject({ queued_signals: 0 }));
  await allRead(fleet);

  await fleet.stop();
  await fleet.start({ roles: ['api'] });
  await agentOf(fleet).signal('say', 'No worker has seen this.');
  saveJson(files.histories('agent-flooded'), await historiesOf(fleet, 'fleetAgent'));
});

it("records people's signals that fall in the same workflow task as a step of a run", async () => {
  recording(files.histories('agent-interleaved'));
  const looks = Array.from({ length: 20 }, (_, n) => ({ name: 'get_fleet', arguments: { skip: n } }));
  const fleet = await fleetForTest({ llm: calls(...looks), settings: { monitor_interval: '1m' } });
  const running = fleet.api.say('Look at the fleet.', '2m');
  let hasEnded = false;
  void running.finally(() => {
    hasEnded = true;
  });
  for (let n = 0; !hasEnded; n++) {
    await agentOf(fleet).signal('setConfig', { min_runway: n });
    await eventually(async () => expect(await agentOf(fleet).query('status')).toMatchObject({ queued_signals: 0 }));
  }
  saveJson(files.histories('agent-interleaved'), await historiesOf(fleet, 'fleetAgent'));
});
