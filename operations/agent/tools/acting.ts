import { z } from 'zod';
import { severities } from '../../../domain/alerts/alert.js';
import { numberIn, wholeNumberIn } from '../../../domain/schemas/values.js';
import { instanceInput, instanceNamed, lineInput, offerIdIn, offerIdInput, reasonInput } from './inputs.js';
import { defineTool } from './tool.js';

export const noteInput = lineInput(500);

export const launchInstance = defineTool({
  name: 'launch_instance',
  category: 'costs money',
  description: 'Rent one offer. It bills at once and proves after 1 to 2 hours.',
  input: {
    offer_id: offerIdInput,
    copy: wholeNumberIn({ min: 1, max: 1000 }).optional().describe('2, 3... for more of one offer'),
    reason: reasonInput,
  },
  act: ({ offer_id, copy = 1, reason }, { world }) => world.launch(offerIdIn(offer_id), reason, copy),
});

export const stopInstance = defineTool({
  name: 'stop_instance',
  category: 'destructive',
  description: 'Drain one machine and destroy it. This cannot be undone.',
  input: { instance: instanceInput, reason: reasonInput },
  async act({ instance, reason }, { world }) {
    const { snapshot } = await world.look();
    return world.stop(instanceNamed(instance, snapshot.instances), reason);
  },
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
  description: 'Keep a short note in every later prompt, until it expires or the operator removes it.',
  input: {
    text: noteInput,
    hours: numberIn({ min: 0.0001, max: 87_600 }).optional().describe('Only if it should expire soon'),
  },
  act: ({ text, hours }, { world }) => world.note(text, hours ?? null),
});
