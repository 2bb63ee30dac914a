import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { resume } from '../../../operations/budget/pauses.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { hostRecords } from '../../../operations/market/hosts.js';
import { tendPauses } from '../../../operations/monitor/upkeep.js';
import { overview } from '../../../operations/views/overview.js';
import { operationsForTest } from '../../support/operations.js';
import { alertTexts, committedDph, matching, monitor, pauseKinds, runAgent, untilCleared } from './steps.js';

const writes = (ops) => ['create', 'destroy', 'manage'].map((endpoint) => ops.market.requests(endpoint));

function vanish(ops, machines) {
  for (const each of machines) ops.market.vanish(ops.rentalOf(each).id);
}

/** Machines past their probation that meet the target of an agent which would replace any of them. */
async function onTarget(count: number) {
  const ops = await operationsForTest({ settings: { autonomy: 'auto', target_proofs_hr: count * 100 - 10 } });
  const machines = await ops.runAll(...Array.from({ length: count }, (_, index) => index + 1));
  await monitor(ops, 3600);
  return { ops, machines };
}

/** Makes the market answer 502 to every look-up of these machines. */
function failLookUps(ops, machines) {
  const vast = ops.ctx.markets.named('vast');
  const { lookUp } = vast;
  vast.lookUp = (id, urgency) => {
    if (machines.some(({ market_id }) => market_id === id)) ops.market.inject('show-502');
    return lookUp(id, urgency);
  };
}

describe('a look-up that keeps failing', () => {
  it.each([0, 1])('does not hide the loss of another machine (%i)', async (failing) => {
    const { ops, machines } = await onTarget(2);
    vanish(ops, machines);
    failLookUps(ops, [machines[failing]]);
    await expect(monitor(ops)).rejects.toThrow(/502/);
    expect((await ops.read(machines[1 - failing])).kill_cause).toBe('disappeared');
    await expect(monitor(ops)).rejects.toThrow(/502/);
    expect((await ops.read(machines[failing])).state).toBe('running');
  });

  it('does not make one loss look like the loss of the fleet', async () => {
    const { ops, machines } = await onTarget(3);
    ops.market.inject('list-empty', untilCleared);
    vanish(ops, machines.slice(0, 1));
    failLookUps(ops, machines.slice(1));
    await expect(monitor(ops)).rejects.toThrow(/502/);
    expect([await ops.states(machines), await pauseKinds(ops)]).toEqual([['killed', 'running', 'running'], []]);
  });
});

describe('a fleet that vanishes at once', () => {
  it('is not bought again before resume, and no host is blamed', async () => {
    const { ops, machines } = await onTarget(3);
    vanish(ops, machines.slice(1));
    await monitor(ops);
    await tendPauses(ops.ctx);
    expect(await alertTexts(ops)).toEqual([matching(/2 of 3 machines vanished.*drover resume/)]);
    expect([await pauseKinds(ops), await runAgent(ops)]).toEqual([['mass_loss'], []]);
    expect((await hostRecords(ops.ctx)).map((host) => host.shunned_until)).toEqual([null, null, null]);
    await resume(ops.ctx);
    expect(await alertTexts(ops)).toEqual([]);
    expect(await runAgent(ops)).toContainEqual(expect.objectContaining({ outcome: 'done' }));
  });

  it('is paused before every machine has been looked up, and only those that are gone are cleared', async () => {
    const { ops, machines } = await onTarget(20);
    vanish(ops, machines);
    await monitor(ops);
    expect((await overview(ops.ctx)).pauses).toMatchObject([{ reason: matching(/20 of 20 machines/) }]);
    const marks = async () =>
      (await Promise.all(machines.map((each) => ops.read(each)))).map(({ state, blameless }) => [state, blameless]);
    expect((await marks()).filter(([state]) => state === 'running')).toEqual(Array(5).fill(['running', false]));
    await monitor(ops);
    expect(await marks()).toEqual(Array(20).fill(['killed', true]));
  });
});

describe("when the market's listing cannot be trusted", () => {
  it('drover kills nothing and launches no replacements', async () => {
    const ops = await operationsForTest({ settings: { autonomy: 'auto', target_proofs_hr: 190 } });
    // The fleet's own machines are then on page 2.
    for (let count = 0; count < 25; count++) ops.market.addForeign();
    const machines = await ops.runAll(1, 2);
    await monitor(ops);
    const before = writes(ops);
    for (const name of ['list-error-200', 'list-error-410', 'list-502', 'list-empty', 'list-page-2-fails'] as const) {
      const fault = ops.market.inject(name, untilCleared);
      for (const seconds of [20, 3600]) await monitor(ops, seconds);
      const outcome = [name, fault.hits, await ops.states(machines), await runAgent(ops), writes(ops)];
      expect(outcome).toEqual([name, 2, ['running', 'running'], [], before]);
      fault.clear();
    }
  });

  it('the alert about an unknown machine of this fleet stays open until that machine is really gone', async () => {
    const ops = await operationsForTest();
    const { id } = ops.market.addForeign({ label: `drover:${ops.ctx.fleet}:elsewhere:${randomUUID()}` });
    await monitor(ops);
    ops.market.inject('list-empty', untilCleared);
    await monitor(ops);
    expect(await alertTexts(ops)).toEqual([matching(/does not know/)]);
    ops.market.vanish(id);
    await monitor(ops);
    expect(await alertTexts(ops)).toEqual([]);
  });

  it('a machine is gone only when a direct look-up says so too', async () => {
    const { ops, machines } = await onTarget(2);
    ops.market.inject('list-empty', untilCleared);
    vanish(ops, machines.slice(0, 1));
    for (const name of ['show-502', 'show-bare-404'] as const) {
      ops.market.inject(name, { times: 2 });
      await expect(monitor(ops)).rejects.toThrow(/502|404/);
      expect(await ops.states(machines)).toEqual(['running', 'running']);
    }
    await monitor(ops);
    expect(await ops.states(machines)).toEqual(['killed', 'running']);
    expect((await ops.destroy(machines[0])).kill_cause).toBe('disappeared');
  });
});

describe('when the market lists foreign machines', () => {
  it('drover leaves them alone, counts none of them, and still notices its own loss', async () => {
    const { ops, machines } = await onTarget(1);
    const foreign = [
      ops.market.addForeign({ label: null, status: null }),
      ops.market.addForeign({ label: 'C.33000001', status: 'exited' }),
      ops.market.addForeign({ label: 'drover:another-fleet:1:2', status: 'offline', dph: 99 }),
      ops.market.addForeign({ label: '', status: 'hibernating' }),
    ];
    const before = structuredClone(foreign);
    await monitor(ops);
    expect(await committedDph(ops)).toBe(0.5);
    vanish(ops, machines);
    await monitor(ops, 3600);
    await ops.destroy(machines[0]);
    expect([await committedDph(ops), foreign]).toEqual([0, before]);
  });
});

describe('when the market answers every call with 404 for a bad key', () => {
  it('drover believes nothing destroyed, alerts, and recovers with the key', async () => {
    const { ops, machines } = await onTarget(2);
    const fault = ops.market.inject('bad-key', untilCleared);
    await killForOperator(ops.ctx, { instance: machines[0].uuid });
    await monitor(ops);
    expect(await alertTexts(ops)).toEqual([matching(/cannot see its machines.*key/)]);
    await expect(ops.destroy(machines[0])).rejects.toThrow(/key/);
    expect([await ops.states(machines), await committedDph(ops)]).toEqual([['killed', 'running'], 1]);

    fault.clear();
    await ops.destroy(machines[0]);
    await monitor(ops);
    expect([ops.market.live().length, await committedDph(ops), await alertTexts(ops)]).toEqual([1, 0.5, []]);
  });
});

describe('when the search quota is used up', () => {
  it('drover says when offers return, stops searching, and still watches and destroys', async () => {
    const { ops, machines } = await onTarget(2);
    const fault = ops.market.inject('search-quota', { ...untilCleared, retryAfterSeconds: 7200 });
    await ops.set({ target_proofs_hr: 300 });
    await runAgent(ops);
    const [message] = await alertTexts(ops);
    const returnsAtMs = Date.parse(/Offers return at (\S+)\./.exec(message)?.[1]);
    expect((returnsAtMs - Date.now()) / 3_600_000).toBeCloseTo(2, 1);

    vanish(ops, machines.slice(0, 1));
    await killForOperator(ops.ctx, { instance: machines[1].uuid });
    await monitor(ops);
    for (const each of machines) await ops.destroy(each);
    expect([await runAgent(ops), ops.market.live(), fault.hits]).toEqual([[], [], 1]);
    expect((await overview(ops.ctx)).vast.offers_problem).toMatch(/Offers return at/);
  });
});
