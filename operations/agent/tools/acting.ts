import { z } from 'zod';
import type { MachineTool, ToolCategory } from '../../../domain/agent/views.js';
import { severities } from '../../../domain/alerts/alert.js';
import { numberIn, wholeNumberIn } from '../../../domain/schemas/values.js';
import { instanceInput, instanceNamed, lineInput, offerIdIn, offerIdInput, reasonInput } from './inputs.js';
import { defineTool, type Tool } from './tool.js';

export const noteInput = lineInput(500);

export const launchInstance = defineTool({
  name: 'launch_instance',
  category: 'costs money',
  description: 'Rent one offer. It bills at once and proves after 1 to 2 hours.',
  input: {
    offer_id: offerIdInput,
    copy: wholeNumberIn({ min: 1, max: 1000 }).optional().describe('2, 3... for more of one offer'),
    bid_dph: numberIn({ min: 0.001, max: 1_000_000 }).optional().describe('To bid, at least min_bid_dph'),
    reason: reasonInput,
  },
  act: ({ offer_id, copy = 1, bid_dph, reason }, { world }) =>
    world.launch({ offerId: offerIdIn(offer_id), copy, bidDph: bid_dph }, reason),
});

const machineTool = (name: MachineTool, category: ToolCategory, description: string): Tool =>
  defineTool({
    name,
    category,
    description,
    input: { instance: instanceInput, reason: reasonInput },
    async act({ instance, reason }, { world }) {
      const { snapshot } = await world.look();
      return world.change(name, instanceNamed(instance, snapshot.instances), reason);
    },
  });

export const stopInstance = machineTool(
  'stop_instance',
  'destructive',
  'Drain one machine and destroy it. This cannot be undone.',
);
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
  description: 'Keep a short note in every later prompt, until it expires or the operator removes it.',
  input: {
    text: noteInput,
    hours: numberIn({ min: 0.0001, max: 87_600 }).optional().describe('Only if it should expire soon'),
  },
  act: ({ text, hours }, { world }) => world.note(text, hours ?? null),
});
