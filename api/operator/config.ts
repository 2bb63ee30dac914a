import { z } from 'zod';
import { describeSettings } from '../../domain/schemas/settings/index.js';
import type { Context } from '../../operations/context.js';
import { changeSettings, previewSettings, readSettings } from '../../operations/settings.js';
import type { Server } from '../server.js';

/** `parseSettingsPatch` does the checking, for every way in. This only describes the body. */
const patch = z.unknown().meta({
  type: 'object',
  properties: Object.fromEntries(
    describeSettings().map((setting) => [setting.key, { description: setting.help, default: setting.default }]),
  ),
});

export function configRoutes(server: Server, ctx: Context): void {
  server.get('/api/config', { schema: { summary: 'All settings, as one flat object' } }, () => readSettings(ctx));

  server.patch(
    '/api/config',
    { schema: { summary: 'Change settings, all or nothing. null restores a default', body: patch } },
    (request) => changeSettings(ctx, request.body),
  );

  server.post(
    '/api/config/preview',
    { schema: { summary: 'What a change would alter, and which machines it would shed', body: patch } },
    (request) => previewSettings(ctx, request.body),
  );

  server.get('/api/config/schema', { schema: { summary: "Each setting's kind, default and help" } }, async () =>
    describeSettings(),
  );
}
