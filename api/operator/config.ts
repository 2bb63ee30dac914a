import { z } from 'zod';
import { describeSettings } from '../../domain/schemas/settings/index.js';
import { settingsHelpIn } from '../../domain/views/settings-help.js';
import type { Context } from '../../operations/context.js';
import { previewSettings } from '../../operations/planner/preview.js';
import { changeSettings, readSettings, settingsHistory, undoSettings } from '../../operations/settings.js';
import { id, page } from '../schemas.js';
import { ok, type Server } from '../server.js';
import { looks } from './access.js';

/** `parseSettingsPatch` does the checking, for every way in. This only describes the body. */
const patch = z.unknown().meta({
  type: 'object',
  properties: Object.fromEntries(
    describeSettings().map((setting) => [setting.key, { description: setting.help, default: setting.default }]),
  ),
});

export function configRoutes(server: Server, ctx: Context): void {
  server.get('/api/config', { ...looks, schema: { summary: 'All settings, as one flat object' } }, () =>
    readSettings(ctx),
  );

  server.patch(
    '/api/config',
    { schema: { summary: 'Change settings, all or nothing. null restores a default', body: patch } },
    (request) => changeSettings(request.acting, request.body),
  );

  server.post(
    '/api/config/preview',
    { ...looks, schema: { summary: 'What a change would alter, and which machines it would shed', body: patch } },
    (request) => previewSettings(ctx, request.body),
  );

  server.get(
    '/api/config/history',
    { ...looks, schema: { summary: 'Changes of settings, oldest first', querystring: page } },
    ({ query }) => settingsHistory(ctx, query),
  );

  const body = z.strictObject({ id: id.optional().describe('Refuse unless this is still the last change') }).nullish();
  server.post(
    '/api/config/undo',
    { schema: { summary: 'Take back the last change of settings', body } },
    async ({ acting, body }) => ({ ...ok, changes: (await undoSettings(acting, body?.id)).changes }),
  );

  server.get(
    '/api/config/schema',
    { ...looks, schema: { summary: "Each setting's kind, default and help" } },
    async () => settingsHelpIn((await readSettings(ctx)).unit),
  );
}
