import { z } from 'zod';
import { savedFleet, savedFleetLimitKb } from '../../domain/schemas/saved-fleet.js';
import type { Context } from '../../operations/context.js';
import { importFleet } from '../../operations/predecessor/import.js';
import { predecessorDashboard, predecessorStatus } from '../../operations/predecessor/views.js';
import { adoptLost } from '../../operations/takeover/adopt.js';
import type { Server } from '../server.js';
import { looks } from './access.js';

const takeoverBody = z.strictObject({ dry_run: z.boolean({ error: 'must be true or false' }).default(false) });

export function movingOverRoutes(server: Server, ctx: Context): void {
  server.get('/status', { ...looks, schema: { summary: "Registered instances, in vast-manager's shape" } }, () =>
    predecessorStatus(ctx),
  );

  server.get(
    '/api/dashboard',
    { ...looks, schema: { summary: "Instances, bad hosts and totals, in vast-manager's shape" } },
    () => predecessorDashboard(ctx),
  );

  server.post(
    '/api/import',
    {
      bodyLimit: savedFleetLimitKb * 1024,
      schema: { summary: "Take over vast-manager's machines", body: takeoverBody.extend({ saved: savedFleet }) },
    },
    ({ acting, body }) => importFleet(acting, body.saved, body.dry_run),
  );

  server.post(
    '/api/adopt',
    { schema: { summary: "Take over this fleet's machines that the database does not know", body: takeoverBody } },
    ({ acting, body }) => adoptLost(acting, body.dry_run),
  );
}
