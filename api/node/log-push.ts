import { z } from 'zod';
import type { Context } from '../../operations/context.js';
import { readLogPush } from '../../operations/health/logs.js';
import { instanceName } from '../schemas.js';
import { bodyLimitBytes, type Server } from '../server.js';
import { identifyCaller, ticketOf } from './caller.js';

/** A longer push is cut, as vast-manager did. Only one far beyond that is refused. */
const largestPushBytes = 16 * bodyLimitBytes;

/** It needs a scope of its own, because its body is not JSON. */
export function logPushRoute(scope: Server, ctx: Context): void {
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('text/plain', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  const headers = z.looseObject({ 'x-instance-uuid': instanceName.optional(), 'x-log-source': z.string().optional() });
  scope.post('/api/log-push', { bodyLimit: largestPushBytes, schema: { headers } }, async (request, reply) => {
    const caller = await identifyCaller(ctx, request, request.headers['x-instance-uuid']);
    const text = Buffer.isBuffer(request.body) ? request.body.toString('utf8', 0, bodyLimitBytes) : '';
    const push = await readLogPush(ctx, caller, request.headers['x-log-source'], text);
    await ticketOf(request).store(push.storedBytes, push.store);
    return reply.status(204).send();
  });
}
