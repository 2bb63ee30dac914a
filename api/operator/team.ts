import { z } from 'zod';
import { textUpTo } from '../../domain/schemas/values.js';
import { listAudit } from '../../operations/audit/record.js';
import { createToken, listTokens, revokeToken } from '../../operations/audit/tokens.js';
import type { Context } from '../../operations/context.js';
import { page } from '../schemas.js';
import { ok, type Server } from '../server.js';
import { looks } from './access.js';

const name = textUpTo(200).refine(
  (text) => /^[a-z\d][\w.@-]{0,59}$/i.test(text),
  'must be up to 60 letters, digits and . _ - @, and start with a letter or a digit',
);
const config = { managesTokens: true } as const;

export function teamRoutes(server: Server, ctx: Context): void {
  server.get(
    '/api/audit',
    { ...looks, schema: { summary: 'Who did what, newest first', querystring: page } },
    ({ query }) => listAudit(ctx, query),
  );

  const body = z.strictObject({ name, read_only: z.boolean({ error: 'must be true or false' }).default(false) });
  server.post(
    '/api/tokens',
    { config, schema: { summary: 'Make a named token. Only this reply holds it', body } },
    async ({ acting, body }) => createToken(acting, body.name, body.read_only),
  );

  server.get('/api/tokens', { config: { ...config, ...looks.config }, schema: { summary: 'The named tokens' } }, () =>
    listTokens(ctx),
  );

  server.delete(
    '/api/tokens/:name',
    { config, schema: { summary: 'Revoke a named token, at once and in every process', params: z.object({ name }) } },
    async ({ acting, params }) => {
      await revokeToken(acting, params.name);
      return ok;
    },
  );
}
