import { z } from 'zod';
import { reason } from '../../domain/schemas/requests.js';
import { offerFilter } from '../../domain/schemas/settings/rental.js';
import type { Context } from '../../operations/context.js';
import { banHost, hostNamed, unbanHost } from '../../operations/market/bans.js';
import { hostRecords, listBadHosts, listHostPerf } from '../../operations/market/hosts.js';
import { listOffers } from '../../operations/views/offers.js';
import { flag, marketId } from '../schemas.js';
import { ok, type Server } from '../server.js';
import { looks } from './access.js';

export function marketRoutes(server: Server, ctx: Context): void {
  const config = {
    onlyLooks: { unless: 'without stored=true', when: (query: { stored?: unknown }) => query.stored !== true },
  };
  const querystring = z.object({ filter: offerFilter.optional(), stored: flag, fresh: flag });
  server.get(
    '/api/offers',
    { config, schema: { summary: 'Offers, lowest cost per task first', querystring } },
    (request) => listOffers(ctx, { ...request.query, neverSearch: request.isReadOnly }),
  );

  server.get('/api/hosts', { ...looks, schema: { summary: 'What each host has done for this fleet' } }, () =>
    hostRecords(ctx),
  );

  server.get('/api/host-perf', { ...looks, schema: { summary: 'The latest benchmark of each host and GPU' } }, () =>
    listHostPerf(ctx),
  );

  server.get('/bad-host', { ...looks, schema: { summary: 'Banned hosts, newest first' } }, () => listBadHosts(ctx));

  server.post(
    '/bad-host',
    {
      schema: {
        summary: "Ban a host, and stop this fleet's machines on it",
        body: z.object({ machine_id: marketId, reason }),
      },
    },
    async ({ acting, body }) => ({
      ...ok,
      ...(await banHost(acting, hostNamed(acting, body.machine_id), body.reason ?? '')),
    }),
  );

  server.delete(
    '/bad-host/:machine_id',
    { schema: { summary: 'Lift a ban', params: z.object({ machine_id: marketId }) } },
    async ({ acting, params }) => ({ ...ok, ...(await unbanHost(acting, hostNamed(acting, params.machine_id))) }),
  );
}
