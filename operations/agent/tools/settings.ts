import { z } from 'zod';
import { describeChanges, proposableKeys } from '../../../domain/agent/changes.js';
import { DroverError } from '../../../domain/errors.js';
import { oneLine } from '../../../domain/format.js';
import { parseSettingsPatch } from '../../../domain/schemas/settings/index.js';
import { jsonObject } from '../../../domain/schemas/values.js';
import { changesOf } from '../../settings.js';
import { reasonInput } from './inputs.js';
import { defineTool } from './tool.js';

const goal = {
  target_proofs_hr: { type: 'number' },
  min_proofs_hr: { type: 'number' },
  scaling: { type: 'string', enum: ['target', 'demand'] },
};

/** For the model to read. The settings' own rules do the checking. */
const properties = {
  ...goal,
  offer_filter: {
    type: 'string',
    description: 'The present terms, then new ones such as: geolocation notin [DE] gpu_name!=RTX_3090',
  },
  schedule: {
    type: 'array',
    description: 'Every entry, old and new',
    items: {
      type: 'object',
      properties: {
        cron: { type: 'string', description: '0 22 * * * is 22:00 daily' },
        zone: { type: 'string', description: 'Default UTC' },
        set: { type: 'object', properties: goal },
      },
    },
  },
} satisfies Record<(typeof proposableKeys)[number], object>;

const settingsInput = jsonObject(
  z.record(z.string(), z.unknown(), { error: 'must be an object such as {"target_proofs_hr":200}' }),
).meta({ properties });

export const proposeSettings = defineTool({
  name: 'propose_settings',
  category: 'escalation',
  description: 'Ask the operator to approve new values. Give only those that change.',
  input: { settings: settingsInput, reason: reasonInput },
  async act({ settings: given, reason }, { world }) {
    // Servers that fill in every field send null for those that the model left out.
    const asked = Object.entries(given).filter(([, value]) => value !== null);
    const [forbidden] = asked.find(([key]) => !proposableKeys.some((each) => each === key)) ?? [];
    if (forbidden !== undefined) {
      const key = oneLine(forbidden, 60);
      throw new DroverError(
        'refused',
        `It takes only ${proposableKeys.join(', ')}, and not ${key}. The operator can run: drover config set ${key}=VALUE`,
      );
    }
    const changes = changesOf((await world.look()).settings, parseSettingsPatch(Object.fromEntries(asked)));
    if (changes.length === 0) throw new DroverError('refused', 'That would change nothing.');
    return world.change({ tool: 'propose_settings', changes }, describeChanges(changes), reason);
  },
});
