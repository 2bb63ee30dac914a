import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { isDatabaseDown } from '../../adapters/postgres/database.js';
import { showChange } from '../../domain/agent/notification.js';
import type { QueuedSignal, SignalOutcome } from '../../domain/agent/steps.js';
import { messageOf } from '../../domain/errors.js';
import { readDuration } from '../../domain/quantities.js';
import { decision, messageText } from '../../domain/schemas/agent.js';
import { pauseRequest } from '../../domain/schemas/requests.js';
import { pause, resume } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { applySettings } from '../settings.js';
import { asObject, parseInput, type Recipient, receiveSignal, reportRefusal } from '../signals.js';
import { finishApproval, recordApproval, reject } from './approvals.js';
import { storeMessage } from './requests.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

/** After this an approval goes on in the background, so that a lowered limit behind it does not wait for a market. */
const longestApprovalWaitMs = 3000;

const decisionIn = (input: unknown): z.output<typeof decision> =>
  parseInput(decision, asObject(input, 'id'), '7 or {"id":7}');

async function approve(ctx: Deps, signal: QueuedSignal): Promise<SignalOutcome> {
  const { id } = decisionIn(signal.input);
  await recordApproval(ctx, id);
  const finished = finishApproval(ctx, id);
  const approval = await Promise.race([finished, sleep(longestApprovalWaitMs, null, { ref: false })]);
  if (approval !== null) return { outcome: `Approval ${id} (${approval.description}): ${approval.outcome}` };
  finished
    .catch((error: unknown) => (isDatabaseDown(error) ? null : reportRefusal(ctx, agent.name, signal, error)))
    .catch((error: unknown) => ctx.log.warn(`Approval ${id}: ${messageOf(error)}`));
  return { outcome: `Approval ${id} is granted, and waits for the market. See: drover approve` };
}

const agent: Recipient<Deps> = {
  name: 'the agent',
  otherSignals: ['runNow'],
  handlers: {
    async setConfig(ctx, { input, key }) {
      const { changes } = await applySettings(ctx, input, key);
      const lines = changes.map(showChange);
      return { outcome: lines.length === 0 ? 'Nothing to change' : `Changed ${lines.join('; ')}`, changes };
    },
    async say(ctx, { input, key }) {
      const { text } = parseInput(z.object({ text: messageText }), asObject(input, 'text'), '"hello"');
      const message = await storeMessage(ctx, text, key);
      return { outcome: `Stored as notification ${message}, which the next run reads`, message };
    },
    approve,
    async reject(ctx, { input }) {
      const { id, reason } = decisionIn(input);
      return { outcome: `Approval ${id} (${(await reject(ctx, id, reason)).description}) is rejected` };
    },
    async pause(ctx, { input }) {
      const isLength = typeof input !== 'string' || readDuration(input) !== null;
      const request = parseInput(
        pauseRequest,
        asObject(input, isLength ? 'for' : 'reason'),
        '{"for":"2h","reason":"text"}',
      );
      return { outcome: await pause(ctx, { seconds: request.for, reason: request.reason }) };
    },
    async resume(ctx) {
      const left = await resume(ctx);
      return { outcome: left === null ? 'Resumed: no pause is in force' : `Resumed, but launches still wait: ${left}` };
    },
  },
};

export const applySignal = (ctx: Deps, signal: QueuedSignal): Promise<SignalOutcome> =>
  receiveSignal(ctx, agent, signal);
