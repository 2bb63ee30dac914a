import { z } from 'zod';
import { offerFilter } from '../../domain/schemas/settings/rental.js';
import { releasedHostId } from '../../domain/views/released.js';
import type { Context } from '../../operations/context.js';
import { banHost, unbanHost } from '../../operations/market/bans.js';
import { hostRecords, listBadHosts, listHostPerf } from '../../operations/market/hosts.js';
import { listOffers } from '../../operations/views/offers.js';
import { flag, id, reason } from '../schemas.js';
import { ok, type Server } from '../server.js';

export function marketRoutes(server: Server, ctx: Context): void {
  const querystring = z.object({ filter: offerFilter.optional(), stored: flag });
  server.get('/api/offers', { schema: { summary: 'Offers, cheapest proofs first', querystring } }, (request) =>
    listOffers(ctx, request.query),
  );

  server.get('/api/hosts', { schema: { summary: 'What each host has done for this fleet' } }, () => hostRecords(ctx));

  server.get('/api/host-perf', { schema: { summary: 'The latest benchmark of each host and GPU' } }, () =>
    listHostPerf(ctx),
  );

  server.get('/bad-host', { schema: { summary: 'Banned hosts, newest first' } }, () => listBadHosts(ctx));

  server.post(
    '/bad-host',
    {
      schema: {
        summary: "Ban a host, and stop this fleet's machines on it",
        body: z.object({ machine_id: id, reason }),
      },
    },
    async ({ body }) => {
      await banHost(ctx, releasedHostId(body.machine_id), body.reason ?? '');
      return ok;
    },
  );

  server.delete(
    '/bad-host/:machine_id',
    { schema: { summary: 'Lift a ban', params: z.object({ machine_id: id }) } },
    async ({ params }) => {
      await unbanHost(ctx, releasedHostId(params.machine_id));
      return ok;
    },
  );
}
