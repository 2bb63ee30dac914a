import { z } from 'zod';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { readEnder } from '../../adapters/temporal/unseen.js';
import type { QueuedSignal, SignalOutcome } from '../../domain/agent/steps.js';
import { type Actor, temporalActor } from '../../domain/audit/actor.js';
import { cancelledReason, killReasonIn } from '../../domain/instance/report.js';
import { holdRequest, reason } from '../../domain/schemas/requests.js';
import { actingAs } from '../audit/record.js';
import type { Needs } from '../context.js';
import { asObject, parseInput, type Recipient, receiveSignal } from '../signals.js';
import { transact } from '../transaction.js';
import { endForOperator, endInstance } from './end.js';
import { findInstance } from './find.js';
import { hold, release } from './holds.js';

type Deps = Needs<'fleet' | 'markets' | 'temporal' | 'webhook'>;

function recipientFor({ uuid, label }: InstanceRow): Recipient<Deps> {
  return {
    name: label,
    otherSignals: ['kill'],
    handlers: {
      async drain(ctx, { input }) {
        const request = parseInput(z.strictObject({ reason }), asObject(input, 'reason'), '"too slow", or no input');
        return { outcome: `${label} is ${(await endForOperator(ctx, uuid, true, request.reason)).state}` };
      },
      async hold(ctx, { input }) {
        const request = parseInput(holdRequest, asObject(input, 'for'), '"4h" or {"for":"4h"}');
        return { outcome: `${label} is held until ${(await hold(ctx, uuid, request.for)).held_until}` };
      },
      async release(ctx) {
        return { outcome: `${label} is ${(await release(ctx, uuid)).state}, and not held` };
      },
    },
  };
}

/** Any signal to an instance but `kill` and `wake`. Its workflow is woken by the change, like by any other. */
export async function applyInstanceSignal(ctx: Deps, uuid: string, signal: QueuedSignal): Promise<SignalOutcome> {
  return receiveSignal(ctx, recipientFor(await findInstance(ctx, uuid)), signal);
}

/** The `kill` signal, or the cancelling of the instance's workflow. */
export async function killBySignal(ctx: Deps, uuid: string, input: unknown, identity?: string): Promise<InstanceRow> {
  const reason = killReasonIn(input);
  const isCancel = identity === undefined && reason === cancelledReason;
  const actor: Actor = isCancel
    ? await readEnder(ctx.temporal, ctx.temporal.names.instance(uuid))
    : temporalActor(identity);
  return transact(actingAs(ctx, actor), (tx) => endInstance(tx, uuid, { cause: 'manual', reason, drain: false }));
}
