import { describe, expect, it } from 'vitest';
import { createVast } from '../../../adapters/vast/index.js';
import { Markets, withoutKey } from '../../../domain/market/markets.js';
import { plan } from '../../../domain/planner/index.js';
import { parseSnapshot } from '../../../domain/schemas/snapshot.js';
import { toReleasedSnapshot } from '../../../domain/views/released.js';
import { resume, storePanic } from '../../../operations/budget/pauses.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { findInstance } from '../../../operations/instance/find.js';
import { findRentedMachine, sendCreate } from '../../../operations/instance/rent.js';
import { watchMachines } from '../../../operations/market/listing.js';
import { endRefusals } from '../../../operations/market/refusals.js';
import { warnOfFailedLaunches } from '../../../operations/monitor/failed-launches.js';
import { tendPauses } from '../../../operations/monitor/upkeep.js';
import { takeSnapshot } from '../../../operations/planner/snapshot.js';
import { watchMoney } from '../../../operations/spend/watch.js';
import { overview } from '../../../operations/views/overview.js';
import { offerRow } from '../../../sim/vast/index.js';
import { plainPod } from '../../support/fleet.js';
import { operationsForTest } from '../../support/operations.js';
import { scriptedServer } from '../../support/scripted-server.js';
import {
  alertTexts,
  instancesOf,
  matching,
  monitor,
  runAgent,
  shunnedHosts,
  untilCleared,
} from '../operations/steps.js';

// Vast has offers at $0.50/h, and RunPod one type at $0.64/h.

const runPodKey = 'test-runpod-key-0123456789';
const onBoth = (settings = {}, more = {}) =>
  operationsForTest({ runPod: {}, settings: { markets: 'vast,runpod', ...settings }, ...more });
const planned = async ({ ctx }) => plan(await takeSnapshot(ctx)).launch.map(({ offer_id }) => offer_id);
const marketsPlanned = async (ops) => [
  ...new Set((await planned(ops)).map((id) => (id === plainPod ? 'runpod' : 'vast'))),
];
const pausesOf = async (ops) =>
  (await overview(ops.ctx)).pauses.map(({ kind, market }) => `${kind} on ${market ?? 'all'}`);

describe('the setting markets', () => {
  it('keeps a key alone from renting, and lets no trouble of that market raise an alert', async () => {
    const ops = await operationsForTest({ runPod: {}, market: { offers: [] }, settings: { target_proofs_hr: 200 } });
    expect(await planned(ops)).toEqual([]);
    await expect(ops.launch(plainPod)).rejects.toThrow('drover config set markets=vast,runpod');
    ops.runPod.setKey(runPodKey, 'expired');
    await monitor(ops);
    expect([await alertTexts(ops), ops.runPod.requests('create')]).toEqual([[], 0]);
  });

  it('says what is missing when it names only a market without a key', async () => {
    const ops = await operationsForTest({ runPod: {}, env: { VAST_API_KEY: '' } });
    expect((await overview(ops.ctx)).missing).toEqual([matching(/VAST_API_KEY is not set.*markets=runpod$/)]);
    await ops.set({ markets: ' Vast, RunPod ' });
    await monitor(ops);
    expect(await alertTexts(ops)).toEqual([matching(/names vast, but VAST_API_KEY is not set/)]);
    expect(await ops.run(plainPod)).toMatchObject({ state: 'running' });
  });

  it('still watches and destroys the machines of a market that is taken off it, but sends no create that waited', async () => {
    const ops = await onBoth();
    const [lost, killed] = await ops.runAll(plainPod, plainPod);
    const waiting = await ops.launch(plainPod);
    await monitor(ops);
    await ops.set({ markets: ['vast'] });
    ops.runPod.vanish(lost.market_id);
    await monitor(ops);
    await killForOperator(ops.ctx, { instance: killed.label });
    await ops.destroy(killed);
    expect((await sendCreate(ops.ctx, waiting.uuid)).kill_reason).toMatch(/taken off the setting markets/);
    expect([await ops.states([lost, killed]), ops.runPod.live()]).toEqual([['killed', 'killed'], []]);
  });

  it('cannot hide machines whose key has been removed', async () => {
    const ops = await onBoth({ markets: 'runpod' });
    const pod = await ops.run(plainPod);
    await ops.set({ markets: 'vast' });
    const [vast, runPod] = ops.ctx.markets.all;
    ops.ctx.markets = new Markets([vast], [withoutKey(runPod)]);
    await monitor(ops);
    expect(await alertTexts(ops)).toEqual([matching(/on RunPod, which still bill: RUNPOD_API_KEY is not set/)]);
    expect((await findInstance(ops.ctx, pod.label)).state).toBe('running');
  });
});

describe('a fleet on RunPod alone', () => {
  it('rents several of a type in one run, tells them apart after a lost reply, and never names Vast', async () => {
    const ops = await operationsForTest({
      runPod: {},
      env: { VAST_API_KEY: '' },
      settings: { markets: 'runpod', target_proofs_hr: 200 },
    });
    await runAgent(ops);
    const launches = await instancesOf(ops);
    expect(launches.length).toBeGreaterThan(2);
    const first = await sendCreate(ops.ctx, launches[0].uuid);
    ops.runPod.inject('create-then-drop');
    expect((await sendCreate(ops.ctx, launches[1].uuid)).market_id).toBeNull();
    const second = await findRentedMachine(ops.ctx, launches[1].uuid);
    expect([first.label, second.label]).toEqual(ops.runPod.rentals().map(({ id }) => `R.${id}`));

    await ops.walk(first);
    await monitor(ops);
    await watchMoney(ops.ctx);
    await killForOperator(ops.ctx, { instance: first.market_id });
    await ops.destroy(first);
    const said = JSON.stringify([ops.log, await ops.notifications(), await ops.alerts()], (_key, value) =>
      /markets: /.test(value?.text ?? (typeof value === 'string' ? value : '')) ? null : value,
    );
    expect([said.includes(`Destroyed ${first.label}`), /vast/i.test(said)]).toEqual([true, false]);
  });

  it.each(['list-empty', 'list-404', 'no-routes', 'bad-key'])('loses no pod to %s', async (fault) => {
    const ops = await onBoth({ markets: 'runpod' });
    const pods = await ops.runAll(plainPod, plainPod, plainPod);
    await monitor(ops);
    ops.runPod.inject(fault, untilCleared);
    await monitor(ops, 600);
    expect(await ops.states(pods)).toEqual(['running', 'running', 'running']);
  });

  it('says that the key may have expired', async () => {
    const ops = await onBoth();
    ops.runPod.setKey(runPodKey, 'expired');
    await monitor(ops);
    expect(await ops.alerts()).toMatchObject([{ severity: 'critical', message: matching(/on RunPod.*expire/) }]);
  });
});

describe('a fleet on both markets', () => {
  it('keeps the sum within the limits, and gives a snapshot from which the same plan follows', async () => {
    const ops = await onBoth(
      { max_dph: 3, target_proofs_hr: 1000 },
      { market: { offers: [1, 2].map((id) => offerRow({ id })) } },
    );
    await ops.runAll(plainPod, 1);
    const snapshot = await takeSnapshot(ops.ctx);
    expect(plan(parseSnapshot(JSON.parse(JSON.stringify(toReleasedSnapshot(snapshot)))))).toEqual(plan(snapshot));
    expect(await planned(ops)).toEqual([2, plainPod, plainPod]);
    await runAgent(ops);
    await expect(ops.launch(plainPod)).rejects.toThrow('over max_dph');
  });

  it.each([
    ['has an outage', (ops) => ops.market.inject('outage', untilCleared)],
    ['has no credit', (ops) => ops.market.setCredit(0)],
  ])('goes on at RunPod when Vast %s, also with a launch that was waiting', async (_name, trouble) => {
    const ops = await onBoth({ target_proofs_hr: 300 });
    expect(await marketsPlanned(ops)).toEqual(['vast']);
    const waiting = await ops.launch(1, { by: 'agent' });
    trouble(ops);
    await monitor(ops);
    await watchMoney(ops.ctx).catch(() => {});
    expect(await sendCreate(ops.ctx, waiting.uuid)).toMatchObject({ state: 'killed', kill_cause: 'stopped' });
    expect(await marketsPlanned(ops)).toEqual(['runpod']);
    expect(await ops.rent(plainPod, { by: 'agent' })).toMatchObject({ label: matching(/^R\./) });
  });

  it("backs off from one market's refusals alone, and a rental on the other does not end that", async () => {
    const ops = await onBoth({ target_proofs_hr: 300 });
    ops.market.inject('create-no-credit');
    await ops.rent(1, { by: 'agent' });
    expect(await marketsPlanned(ops)).toEqual(['runpod']);
    await ops.rent(plainPod, { by: 'agent' });
    expect([await pausesOf(ops), await ops.alerts()]).toMatchObject([['refused on vast'], [{ key: 'create_refused' }]]);
    await expect(ops.launch(2, { by: 'agent' })).rejects.toThrow('paused on Vast');
  });

  it("ends both markets' runs of refusals when each rents at the same moment", async () => {
    const ops = await onBoth();
    const refuseOnBoth = async (offer) => {
      for (const market of [ops.market, ops.runPod]) market.inject('create-taken');
      for (const each of [offer, plainPod]) await ops.rent(each);
    };
    for (const offer of [1, 2]) await refuseOnBoth(offer);
    await Promise.all(['vast', 'runpod'].map((market) => endRefusals(ops.ctx, market)));
    await refuseOnBoth(3);
    expect(await pausesOf(ops)).toEqual([]);
  });

  it('passes over a market for an empty credit only while that reading is recent', async () => {
    const ops = await onBoth({ target_proofs_hr: 300 }, { market: { offers: [] } });
    ops.runPod.setCredit(-0.01);
    await watchMoney(ops.ctx);
    const searches = ops.runPod.requests('search');
    expect([await planned(ops), ops.runPod.requests('search')]).toEqual([[], searches]);
    await ops.advance(3601);
    expect(await marketsPlanned(ops)).toEqual(['runpod']);
  });

  it('passes over a type that has no capacity for minutes, and blames nothing', async () => {
    const ops = await onBoth({ target_proofs_hr: 50, markets: 'runpod' });
    ops.runPod.inject('create-taken');
    await ops.rent(plainPod, { by: 'agent' });
    expect(await planned(ops)).toEqual([]);
    await ops.advance(301);
    expect([await marketsPlanned(ops), await shunnedHosts(ops), await alertTexts(ops)]).toEqual([['runpod'], [], []]);
  });

  it('pauses only RunPod when it loses its pods, and goes on killing and renting on Vast', async () => {
    const ops = await onBoth({ target_proofs_hr: 900, max_failed_launches: 3 });
    const [silent, ...others] = await ops.runAll(1, 2, 3, 4, 5);
    await ops.runAll(plainPod, plainPod, plainPod);
    await monitor(ops, 20, [silent, ...others]);
    ops.runPod.setCredit(0);
    await monitor(ops, 20, others);
    await monitor(ops, 600, others);
    for (const step of [tendPauses, warnOfFailedLaunches]) await step(ops.ctx);
    expect([await ops.states([silent]), await marketsPlanned(ops)]).toEqual([['killed'], ['vast']]);
    expect(await alertTexts(ops)).toEqual([
      matching(/Nothing is launched on RunPod, because 3 of 3 machines vanished/),
    ]);
  });

  it("takes the silence of all of one market's machines for that market's fault", async () => {
    const ops = await onBoth({ target_proofs_hr: 1200 });
    const [silent, ...heard] = await ops.runAll(1, 2, 3, 4, 5, 6);
    const pods = await ops.runAll(plainPod, plainPod, plainPod);
    await monitor(ops, 20, [silent, ...heard, ...pods]);
    await monitor(ops, 660, heard);
    expect(await ops.states([silent, ...pods])).toEqual(['killed', 'running', 'running', 'running']);
    expect([await pausesOf(ops), await marketsPlanned(ops)]).toEqual([['refused on runpod'], ['vast']]);
    await monitor(ops, 660);
    expect([await pausesOf(ops), await ops.states(heard)]).toEqual([['refused on all'], heard.map(() => 'running')]);
  });

  it('rents on RunPod what Vast has stopped for lack of credit, without waiting out the grace', async () => {
    const ops = await onBoth({ target_proofs_hr: 300 });
    const machines = await ops.runAll(1, 2, 3);
    await monitor(ops, 20, machines);
    for (const each of machines) ops.market.setStatus(ops.rentalOf(each).id, 'exited', { message: null });
    await monitor(ops, 120);
    expect(await planned(ops)).toEqual([]);
    await monitor(ops, 300);
    expect([await marketsPlanned(ops), await ops.states(machines)]).toEqual([
      ['runpod'],
      machines.map(() => 'running'),
    ]);
  });

  it('pauses one market for its failed launches, and all once they fail on the other too', async () => {
    const ops = await onBoth({ target_proofs_hr: 300, max_failed_launches: 3 });
    const fail = async (offer) => ops.report(await ops.rent(offer), { step: 'failed', message: 'no worker' });
    for (const offer of [1, 2, 3]) await fail(offer);
    await warnOfFailedLaunches(ops.ctx);
    expect([await marketsPlanned(ops), await alertTexts(ops)]).toEqual([
      ['runpod'],
      [matching(/^Launching is paused on Vast/)],
    ]);
    await fail(plainPod);
    await fail(plainPod);
    expect([await pausesOf(ops), await planned(ops)]).toEqual([['failed_launches on all'], []]);
  });

  it('sends no create after its own outage until every market has been listed, or has failed to be', async () => {
    const ops = await onBoth();
    ops.market.inject('outage', untilCleared);
    await monitor(ops);
    const { uuid } = await ops.launch(plainPod);
    await ops.advance(600, { away: true });
    await watchMachines({ ...ops.ctx, markets: new Markets([ops.ctx.markets.named('runpod')]) });
    await expect(sendCreate(ops.ctx, uuid)).rejects.toThrow('first lists the machines that Vast has');
    await watchMachines(ops.ctx);
    expect((await sendCreate(ops.ctx, uuid)).label).toMatch(/^R\./);
  });

  it('lists one market while the other hangs', async () => {
    const ops = await onBoth();
    const pod = await ops.run(plainPod);
    await monitor(ops);
    const [vast, runPod] = ops.ctx.markets.all;
    const hung = await scriptedServer(() => {});
    const stuck = createVast({ origin: hung.origin, apiKey: 'key', pace: null, timeoutMs: 120_000 });
    ops.ctx.markets = new Markets([{ ...vast, list: stuck.list }, runPod]);
    ops.runPod.vanish(pod.market_id);
    await watchMachines(ops.ctx);
    expect(await ops.states([pod])).toEqual(['killed']);
  });

  it("puts a pod's end down to a panic, although Vast was listed first after the resume", async () => {
    const ops = await onBoth();
    const pod = await ops.run(plainPod);
    await monitor(ops);
    await storePanic(ops.ctx);
    await resume(ops.ctx);
    ops.runPod.vanish(pod.market_id);
    ops.runPod.inject('list-502', untilCleared);
    await monitor(ops);
    ops.runPod.clearFaults();
    await monitor(ops);
    expect((await ops.read(pod)).kill_cause).toBe('manual');
  });
});
