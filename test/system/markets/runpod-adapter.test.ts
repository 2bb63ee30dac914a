import { expect, it } from 'vitest';
import { Markets } from '../../../domain/market/markets.js';
import { plan } from '../../../domain/planner/index.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { findRentedMachine } from '../../../operations/instance/rent.js';
import { bindMarket } from '../../../operations/market/binding.js';
import { watchMachines } from '../../../operations/market/listing.js';
import { takeSnapshot } from '../../../operations/planner/snapshot.js';
import { gpuType } from '../../../sim/runpod/index.js';
import { operationsForTest } from '../../support/operations.js';
import { simulatedRunPod } from '../../unit/runpod/simulated.js';

it("takes a pod from the plan, through a create whose reply is lost, to its end, on RunPod's adapter", async () => {
  const ops = await operationsForTest({ settings: { target_proofs_hr: 40 } });
  const { ctx } = ops;
  const { market, runPod } = await simulatedRunPod({ stock: [gpuType({ ramGb: 125, cores: 16, dph: 0.2 })] });
  ctx.markets = new Markets([await bindMarket(ctx.db, runPod, ctx.redact)]);
  await watchMachines(ctx);
  const offerId = 'runpod:2xNVIDIA_GeForce_RTX_4090:EU-RO-1';
  expect(plan(await takeSnapshot(ctx)).launch).toMatchObject([{ offer_id: offerId }]);

  market.inject('create-then-drop');
  const row = await ops.walk(await findRentedMachine(ctx, (await ops.rent(offerId, { by: 'agent' })).uuid));
  const [pod] = market.rentals();
  expect(row).toMatchObject({ state: 'running', label: `R.${pod.id}`, offer: { dph: expect.closeTo(pod.dph, 5) } });

  market.inject('list-empty');
  await ops.advance(600);
  await watchMachines(ctx);
  expect(await ops.states([row])).toEqual(['running']);

  await killForOperator(ctx, { instance: row.label });
  expect(await ops.destroy(row)).toMatchObject({ destroyed_at: ctx.clock.now() });
  expect([market.rentals().length, market.live()]).toEqual([1, []]);
});
