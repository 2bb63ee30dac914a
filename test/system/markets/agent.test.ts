import { describe, expect, it } from 'vitest';
import { approve, reject } from '../../../operations/agent/approvals.js';
import { dryRun } from '../../../operations/agent/dry-run.js';
import { listApprovals } from '../../../operations/agent/views.js';
import { plainPod } from '../../support/fleet.js';
import { operationsForTest } from '../../support/operations.js';
import { beginRun, instancesOf, matching, runAgent } from '../operations/steps.js';

const onBothMarkets = (settings = {}) =>
  operationsForTest({ runPod: {}, settings: { markets: ['vast', 'runpod'], ...settings } });

async function shownOffers(ops) {
  const run = await beginRun(ops);
  const offers = [];
  for (const skip of [0, 10, 20]) offers.push(...(await run.call('get_offers', { skip })).offers);
  return { offers, run, launch: (offer_id, copy?) => run.call('launch_instance', { offer_id, copy }) };
}

const launchedOffers = async (ops) => (await instancesOf(ops)).map(({ offer }) => offer.offer_id);

describe("the agent's tools on two markets", () => {
  it("show each offer's market, and launch by a text id or by a number sent as text", async () => {
    const ops = await onBothMarkets();
    const { offers, run, launch } = await shownOffers(ops);
    expect(offers).toContainEqual(expect.objectContaining({ offer_id: plainPod, market: 'runpod' }));
    await launch(plainPod);
    await launch('3');
    expect(await launchedOffers(ops)).toEqual([plainPod, 3]);
    expect((await run.call('get_fleet')).instances.map(({ market }) => market).sort()).toEqual(['runpod', 'vast']);
    expect(await launch('an A40')).toEqual({ error: matching(/offer_id must be .* as get_offers shows it/) });
  });

  it('rent one pod for each copy, however often a call is retried', async () => {
    const ops = await onBothMarkets();
    const { launch } = await shownOffers(ops);
    for (const copy of [undefined, 2, 1, '2', 3]) await launch(plainPod, copy);
    expect(await launchedOffers(ops)).toEqual([plainPod, plainPod, plainPod]);
    expect(await launch(3, 2)).toEqual({ error: matching(/An offer of Vast is one machine/) });
  });

  it('follow a proposal that repeats an offer: in a dry run, and under approve without asking twice', async () => {
    const ops = await onBothMarkets({ markets: ['runpod'], autonomy: 'approve', target_proofs_hr: 250 });
    const { actions } = await dryRun(ops.ctx);
    expect(actions.length).toBeGreaterThan(1);
    expect(actions).toMatchObject(actions.map(() => ({ outcome: 'withheld', arguments: { offer_id: plainPod } })));
    expect(await runAgent(ops)).toMatchObject(actions.map(() => ({ outcome: 'waiting' })));
    expect(await runAgent(ops)).toEqual([]);
    await ops.set({ target_proofs_hr: 500 });
    const more = await runAgent(ops);
    expect(new Set(more.map(({ outcome }) => outcome))).toEqual(new Set(['waiting']));
    expect(await listApprovals(ops.ctx, { limit: 100 })).toHaveLength(actions.length + more.length);
  });

  it('ask for each copy by itself, and for none once the operator has rejected one', async () => {
    const ops = await onBothMarkets({ autonomy: 'approve' });
    const { launch } = await shownOffers(ops);
    for (const copy of [1, 2, 3, 2]) await launch(plainPod, copy);
    const asked = await listApprovals(ops.ctx, { limit: 10 });
    expect(asked).toHaveLength(3);
    await reject(ops.ctx, asked[0].id);
    expect(await launch(plainPod, 4)).toEqual({ error: matching(/is rejected/) });
    for (const { id } of asked.slice(1)) await approve(ops.ctx, id);
    expect(await launchedOffers(ops)).toEqual([plainPod, plainPod]);
  });
});
