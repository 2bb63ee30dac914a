import { onTestFinished } from 'vitest';
import { markPresent } from '../../adapters/postgres/presence.js';
import { DroverClient } from '../../api/client.js';
import { destroyMachine } from '../../operations/instance/destroy.js';
import { launch } from '../../operations/instance/launch.js';
import { sendCreate } from '../../operations/instance/rent.js';
import { watchMachines } from '../../operations/market/listing.js';
import { Closers } from '../../workers/closers.js';
import { readEnvironment } from '../../workers/environment.js';
import { serveApi } from '../../workers/http.js';
import type { TestFleet } from './fleet.js';
import { isolatedVariables } from './isolated.js';
import type { TestOperations } from './operations.js';

/** Both APIs on a test's operations. No worker runs, so a deploy or a machine's report would get no answer. */
export async function serveOperations({ ctx }: TestOperations) {
  const closers = new Closers();
  onTestFinished(() => closers.closeAll());
  const urls = await serveApi(ctx, readEnvironment(isolatedVariables(ctx.dataDir), ctx.dataDir), closers);
  return { url: urls.operator, nodeUrl: urls.node, api: new DroverClient({ url: urls.operator }) };
}

/** Rents the first free offer, for a fleet that was started with the `api` role alone. */
export async function rentWithoutWorker({ ctx, market }: TestFleet) {
  // What a worker does first.
  await markPresent(ctx.db, 'worker', ctx.clock.nowMs(), 0);
  await watchMachines(ctx);
  const { uuid } = await launch(ctx, { offerId: market.offers()[0].id, by: 'operator', reason: 'for a test' });
  return sendCreate(ctx, uuid);
}

export async function destroyWithoutWorker({ ctx, api }: TestFleet, { uuid }: { uuid: string }) {
  await api.kill(uuid);
  await destroyMachine(ctx, uuid);
}
