import { z } from 'zod';
import { describeSettings } from '../../domain/schemas/settings/index.js';
import { settingsHelpIn } from '../../domain/views/settings-help.js';
import type { Context } from '../../operations/context.js';
import { heldTo } from '../../operations/planner/agreement.js';
import { previewSettings } from '../../operations/planner/preview.js';
import {
  changeSettings,
  changeSettingsIf,
  readSettings,
  settingsHistory,
  undoSettings,
} from '../../operations/settings.js';
import { id, page, sheds } from '../schemas.js';
import { ok, type Server } from '../server.js';
import { looks } from './access.js';

/** `parseSettingsPatch` does the checking, for every way in. This only describes the body. */
const patch = z.unknown().meta({
  type: 'object',
  properties: Object.fromEntries(
    describeSettings().map((setting) => [setting.key, { description: setting.help, default: setting.default }]),
  ),
});

const agreedChange = z.strictObject({
  set: patch,
  expected: z
    .record(z.string(), z.unknown(), { error: 'must be an object of settings' })
    .optional()
    .describe('Refuse unless these settings still have these values, as GET /api/config gave them'),
  sheds,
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
    '/api/config/change',
    { schema: { summary: 'Change settings, unless they or the fleet have changed meanwhile', body: agreedChange } },
    async ({ acting, body }) => changeSettingsIf(acting, body.set, await heldTo(acting, body)),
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

  const body = z
    .strictObject({ id: id.optional().describe('Refuse unless this is still the last change'), sheds })
    .nullish();
  server.post(
    '/api/config/undo',
    { schema: { summary: 'Take back the last change of settings', body } },
    async ({ acting, body }) => {
      const { changes } = await undoSettings(acting, body?.id, await heldTo(acting, { sheds: body?.sheds }));
      return { ...ok, changes };
    },
  );

  server.get(
    '/api/config/schema',
    { ...looks, schema: { summary: "Each setting's kind, default and help" } },
    async () => settingsHelpIn((await readSettings(ctx)).unit),
  );
}
