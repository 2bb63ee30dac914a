import { z } from 'zod';
import { describeBan, describeMachine } from '../../../domain/agent/changes.js';
import type { MachineTool, ToolCategory } from '../../../domain/agent/views.js';
import { severities } from '../../../domain/alerts/alert.js';
import { DroverError } from '../../../domain/errors.js';
import { oneLine } from '../../../domain/format.js';
import { shownHost } from '../../../domain/market/offer.js';
import { numberIn, wholeNumberIn } from '../../../domain/schemas/values.js';
import {
  instanceInput,
  instanceNamed,
  lineInput,
  numberAsText,
  offerIdIn,
  offerIdInput,
  reasonInput,
} from './inputs.js';
import { defineTool, type Tool, type World } from './tool.js';

export const noteInput = lineInput(500);

export const launchInstance = defineTool({
  name: 'launch_instance',
  category: 'costs money',
  description: 'Rent one offer.',
  input: {
    offer_id: offerIdInput,
    copy: wholeNumberIn({ min: 0, max: 1000 }).optional().describe('2, 3... for more of one offer'),
    bid_dph: numberIn({ min: 0, max: 1_000_000 }).optional().describe('Only to bid, at least min_bid_dph'),
    reason: reasonInput,
  },
  // Models write 0 for what they mean to leave out.
  act: ({ offer_id, copy, bid_dph, reason }, { world }) =>
    world.launch({ offerId: offerIdIn(offer_id), copy: copy || 1, bidDph: bid_dph || undefined }, reason),
});

const machineTool = (name: MachineTool | 'replace_instance', category: ToolCategory, description: string): Tool =>
  defineTool({
    name,
    category,
    description,
    input: { instance: instanceInput, reason: reasonInput },
    async act({ instance, reason }, { world }) {
      const { snapshot } = await world.look();
      const found = instanceNamed(instance, snapshot.instances);
      return world.change({ tool: name, uuid: found.uuid, label: found.label }, describeMachine(found), reason);
    },
  });

export const stopInstance = machineTool('stop_instance', 'destructive', 'Drain one machine and destroy it for good.');
export const parkInstance = machineTool(
  'park_instance',
  'destructive',
  'Drain one machine and stop it. Only its disk bills.',
);
export const unparkInstance = machineTool(
  'unpark_instance',
  'costs money',
  'Start a parked machine, if its GPU is free.',
);

export const replaceInstance = machineTool(
  'replace_instance',
  'costs money',
  'Rent a successor for one machine, and stop it once that works.',
);

/** A slip of one digit must not ban a stranger and leave the culprit, so only a host that drover has met will do. */
async function hostNamed(name: string, world: World): Promise<number | string> {
  const wanted = name
    .replace(/^\s*(host\s*)?/i, '')
    .trim()
    .toLowerCase();
  const { snapshot } = await world.look();
  const rented = snapshot.instances.findLast(({ label }) => label.toLowerCase() === wanted);
  if (rented !== undefined) return shownHost(rented.offer);
  const isWanted = (host: number | string): boolean => String(host).toLowerCase() === wanted;
  const host =
    snapshot.instances.map(({ offer }) => shownHost(offer)).find(isWanted) ??
    (await world.hosts()).map(({ machine_id }) => machine_id).find(isWanted) ??
    (await world.look('with offers')).snapshot.offers.map(shownHost).find(isWanted);
  if (host !== undefined) return host;
  throw new DroverError(
    'not_found',
    `No machine or offer has the host "${oneLine(name, 60)}". The operator can ban any with: drover ban HOST`,
  );
}

export const banHost = defineTool({
  name: 'ban_host',
  category: 'destructive',
  description: 'Never rent from a host again, and stop our machines on it.',
  input: {
    host: z.preprocess(numberAsText, z.string({ error: "must be a host's id, as get_fleet shows it" })),
    reason: reasonInput,
  },
  async act({ host: name, reason }, { world }) {
    const host = await hostNamed(name, world);
    const { snapshot } = await world.look();
    return world.change({ tool: 'ban_host', host }, describeBan(host, snapshot), reason);
  },
});

export const decline = defineTool({
  name: 'decline',
  category: 'escalation',
  description: "Turn down the planner's proposal.",
  input: { reason: reasonInput },
  act: async ({ reason }) => ({ outcome: 'done', detail: `Declined: ${reason}` }),
});

export const sendAlert = defineTool({
  name: 'send_alert',
  category: 'escalation',
  description: 'Tell the operator about something that needs a person.',
  input: {
    message: lineInput(1000),
    severity: z.enum(severities, { error: `must be one of ${severities.join(', ')}` }).default('warning'),
  },
  act: ({ message, severity }, { world }) => world.alert(message, severity),
});

export const addNote = defineTool({
  name: 'add_note',
  category: 'memory',
  description: 'Keep a short note in every later prompt.',
  input: {
    text: noteInput,
    hours: numberIn({ min: 0, max: 87_600 }).optional().describe('To expire soon'),
  },
  act: ({ text, hours }, { world }) => world.note(text, hours || null),
});

export const removeNote = defineTool({
  name: 'remove_note',
  category: 'memory',
  description: 'Remove a note by its number.',
  input: {
    id: z.preprocess(
      (id) => (typeof id === 'string' ? id.replace('#', '') : id),
      wholeNumberIn({ min: 1, max: Number.MAX_SAFE_INTEGER }),
    ),
  },
  act: ({ id }, { world }) => world.removeNote(id),
});
