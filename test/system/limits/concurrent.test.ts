import { expect, it, onTestFinished } from 'vitest';
import { DroverClient } from '../../../api/client.js';
import { spawnDrover } from '../../support/drover-process.js';
import { eventually, plainOffers, prepareFleet, testSettings } from '../../support/fleet.js';
import { freePort, hasRealPostgres } from '../../support/servers.js';

it.skipIf(!hasRealPostgres)(
  'keeps fifty launches at once through two processes within max_dph, and carries on when one is killed (needs Postgres)',
  async () => {
    const fleet = await prepareFleet({ market: { offers: plainOffers(50), machines: 'manual' } });
    onTestFinished(() => fleet.close(), 60_000);
    const otherAddress = `127.0.0.1:${await freePort()}`;
    const otherEnv = { ...fleet.env, DROVER_LISTEN: otherAddress, DROVER_NODE_LISTEN: '127.0.0.1:0' };
    // Both meet an empty database, so they also race to migrate it.
    const [kept, doomed] = [spawnDrover(['up'], fleet.env), spawnDrover(['up'], otherEnv)];
    await Promise.all([kept.prints('drover is ready'), doomed.prints('drover is ready')]);
    await fleet.api.setConfig({ ...testSettings, max_dph: 3.7, max_instances: 50 });

    const apis = [fleet.api, new DroverClient({ url: `http://${otherAddress}` })];
    const replies = await Promise.allSettled(plainOffers(50).map(({ id }) => apis[id % 2].deploy({ offer_id: id })));
    const refusals = replies.filter((reply) => reply.status === 'rejected').map((reply) => reply.reason);
    expect(refusals).toEqual(
      Array(43).fill(expect.objectContaining({ status: 409, message: expect.stringContaining('max_dph') })),
    );
    await eventually(() => expect(fleet.market.live()).toHaveLength(7));
    expect(fleet.market.peak()).toEqual({ dph: 3.5, count: 7 });

    doomed.signal('SIGKILL');
    const instances = await fleet.api.instances();
    await Promise.all(instances.map((instance) => eventually(() => fleet.walk(instance))));
    await eventually(async () =>
      expect(await fleet.api.overview()).toMatchObject({ running_proofs_hr: 700, pending_notifications: 0 }),
    );
    expect(fleet.market.rentals()).toHaveLength(7);
  },
);
