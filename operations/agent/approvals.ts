import {
  findApproval,
  insertApproval,
  moveApproval,
  pageOfApprovals,
  waitingApprovals,
} from '../../adapters/postgres/agent/approvals.js';
import { AlreadyDone } from '../../domain/agent/changes.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { approvalSubject, approvalTarget } from '../../domain/agent/proposal.js';
import { type Approval, carriedOut, outOfBounds } from '../../domain/agent/views.js';
import { plannedCapacity, reasonToWithdraw } from '../../domain/agent/withdrawal.js';
import { actorName, toolUserTitle } from '../../domain/audit/actor.js';
import { patchOf } from '../../domain/audit/entry.js';
import { shownPrice } from '../../domain/budget/agreed-price.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { plan } from '../../domain/planner/index.js';
import { minuteMs, toIso } from '../../domain/time.js';
import { endAlert, expireAlerts, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { launch } from '../instance/launch.js';
import { heldTo } from '../planner/agreement.js';
import { fleetSnapshot } from '../planner/snapshot.js';
import { readSettings } from '../settings.js';
import { transact } from '../transaction.js';
import { asRefusal } from './as-refusal.js';
import { readApprovals } from './assess.js';
import { makeChange } from './changes.js';
import type { Effect } from './tools/tool.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

const mostWaiting = 100;
/** Each raises an alert, and these can come under any `autonomy`. */
const mostUnplanned = 5;
const alertKey = (id: number): string => `approval:${id}`;
const isUnfinished = ({ state, outcome }: Approval): boolean => state === 'approved' && outcome === null;
const hasExpired = ({ state, expires_at }: Approval, nowMs: number): boolean =>
  state === 'waiting' && Date.parse(expires_at) <= nowMs;

export type Question = Pick<Approval, 'run' | 'request' | 'description' | 'reason' | 'is_out_of_bounds'>;

function refuseAsking(question: Question, current: readonly Approval[]): void {
  const earlier = current.find((approval) => {
    const keyOf = approval.state === 'rejected' ? approvalSubject : approvalTarget;
    return keyOf(approval) === keyOf(question);
  });
  const isRepeat =
    earlier?.run === question.run && earlier.state === 'waiting' && earlier.request.tool === question.request.tool;
  if (earlier !== undefined && !isRepeat) {
    const message = `${oneLine(question.description, 200)} was asked before: approval ${earlier.id} is ${earlier.state}.`;
    throw new DroverError('refused', message);
  }
  const waiting = current.filter((each) => each.state === 'waiting' && each !== earlier);
  const isUnplanned = ({ request, is_out_of_bounds }: Question): boolean =>
    is_out_of_bounds === true || request.tool === 'propose_settings';
  const [count, most] = isUnplanned(question)
    ? [waiting.filter(isUnplanned).length, mostUnplanned]
    : [waiting.length, mostWaiting];
  if (count >= most) throw new DroverError('refused', `It needs approval, and ${count} approvals are waiting already.`);
}

/** Holds an action for the operator. What is waiting already, or was rejected lately, is not asked again. */
export async function askApproval(ctx: Deps, question: Question): Promise<Effect> {
  const current = await readApprovals(ctx);
  refuseAsking(question, current);
  const nowMs = ctx.clock.nowMs();
  const snapshot = await fleetSnapshot(ctx);
  const expiresInMs = snapshot.config.approval_timeout * 1000;
  const asked = {
    ...question,
    description: ctx.redact(question.description),
    reason: ctx.redact(question.reason),
    is_out_of_bounds: question.is_out_of_bounds ?? false,
    asked_by: actorName(ctx.actor),
    asked_at: toIso(nowMs),
    expires_at: toIso(nowMs + expiresInMs),
  };
  // A repeat finds the approval that waits, and that one's terms are what a yes carries out.
  const { id, description, reason, is_out_of_bounds } = await transact(ctx, async (tx) => {
    const approval = await insertApproval(tx.db, asked, plannedCapacity(plan(snapshot)));
    if (!current.some((each) => each.id === approval.id))
      await audit(tx, 'ask_approval', `approval ${approval.id}`, { reason: approval.description });
    return approval;
  });
  const why = is_out_of_bounds ? ` ${outOfBounds}` : '';
  const message = `${toolUserTitle(ctx.actor)} asks: ${description}.${why} ${reason} Decide with: drover approve ${id}, or: drover reject ${id}`;
  await raiseAlert(ctx, { key: alertKey(id), severity: 'info', message, expiresInMs });
  const detail = `Waiting for approval ${id}: ${description}${why && `.${why}`}`;
  return { outcome: 'waiting', detail, ...(is_out_of_bounds && { is_out_of_bounds }) };
}

/** Gives an approval its outcome and tells the agent. Null when somebody else did so first. */
async function close(ctx: Deps, approval: Approval, state: Approval['state'], said: string): Promise<Approval | null> {
  const outcome = oneLine(ctx.redact(said));
  return transact(ctx, async (tx) => {
    const decided_at = approval.decided_at ?? ctx.clock.now();
    const closed = await moveApproval(tx.db, approval.id, approval.state, { state, decided_at, outcome });
    if (closed === null) return null;
    if (state === 'rejected')
      await audit(tx, 'reject', `approval ${closed.id}`, { reason: `${closed.description}: ${outcome}` });
    await tx.notify(fleetNotice(`Approval ${closed.id} (${oneLine(closed.description, 400)}) ${state}: ${outcome}`));
    if (state === 'approved') await resolveAlert(ctx, alertKey(closed.id), tx.db);
    else await endAlert(ctx, alertKey(closed.id), `Approval ${closed.id} ${state}: ${outcome}`, tx.db);
    return closed;
  });
}

async function expire(ctx: Deps, approval: Approval): Promise<void> {
  await expireAlerts(ctx);
  await close(ctx, approval, 'expired', 'the operator did not decide in time');
}

async function read(ctx: Deps, id: number): Promise<Approval> {
  const approval = await findApproval(ctx.db, id);
  if (approval === null)
    throw new DroverError('not_found', `There is no approval ${id}. List them with: drover approve`);
  if (!hasExpired(approval, ctx.clock.nowMs())) return approval;
  await expire(ctx, approval);
  return read(ctx, id);
}

/** Idempotent, so whoever finds an approval unfinished may finish it. The guard has the last word. */
async function carryOut(ctx: Deps, approval: Approval): Promise<void> {
  const { id, request, reason, asked_at } = approval;
  const key = `approval:${id}:${asked_at}`;
  try {
    await (request.tool === 'launch_instance'
      ? launch(ctx, {
          offerId: request.offer.offer_id,
          bidDph: request.bid_dph,
          agreed: shownPrice(request.bid_dph ?? request.offer.dph, request.offer.usd_per_gb_down),
          by: 'agent',
          reason,
          key,
        })
      : makeChange(ctx, request, reason, key)
    ).catch(asRefusal);
    await close(ctx, approval, 'approved', carriedOut);
  } catch (error) {
    if (!(error instanceof DroverError)) throw error;
    await close(ctx, approval, error instanceof AlreadyDone ? 'approved' : 'refused', error.message);
  }
}

function unless(state: Approval['state'], approval: Approval): Approval {
  if (approval.state === state) return approval;
  throw new DroverError('refused', `Approval ${approval.id} is ${approval.state}: ${approval.outcome ?? 'under way'}`);
}

/** Closes the waiting approvals whose reason has gone, so that they neither rent late nor hold up the agent. */
export async function withdrawApprovals(ctx: Deps): Promise<void> {
  if ((await pageOfApprovals(ctx.db, { limit: 1, state: 'waiting' })).length === 0) return;
  const snapshot = await fleetSnapshot(ctx);
  const now = plannedCapacity(plan(snapshot));
  for (const approval of await waitingApprovals(ctx.db, now)) {
    const why = reasonToWithdraw(approval, now, snapshot);
    if (why !== null) await close(ctx, approval, 'expired', `withdrawn, because ${why}`);
  }
}

/** Stores the operator's yes. From then on a crash only delays it, because `tidyApprovals` finishes what is left. */
export async function recordApproval(ctx: Deps, id: number): Promise<void> {
  await withdrawApprovals(ctx);
  await read(ctx, id);
  await transact(ctx, async (tx) => {
    const approved = await moveApproval(tx.db, id, 'waiting', {
      state: 'approved',
      decided_at: tx.clock.now(),
      outcome: null,
    });
    if (approved !== null) await audit(tx, 'approve', `approval ${id}`, { reason: approved.description });
  });
}

/** It may wait minutes for a market. It throws when the approval was refused, or had been closed before. */
export async function finishApproval(ctx: Deps, id: number): Promise<Approval> {
  const approval = await read(ctx, id);
  if (isUnfinished(approval)) await carryOut(ctx, approval);
  return unless('approved', await read(ctx, id));
}

/** Approving twice acts once. With `sheds`, proposed settings go on waiting if they would shed another machine. */
export async function approve(ctx: Deps & Needs<'llm'>, id: number, sheds?: string[]): Promise<Approval> {
  const { state, request } = await read(ctx, id);
  if (sheds !== undefined && state === 'waiting' && request.tool === 'propose_settings') {
    const check = await heldTo(ctx, { sheds });
    await check(ctx.db, await readSettings(ctx), patchOf(request.changes));
  }
  await recordApproval(ctx, id);
  return finishApproval(ctx, id);
}

export async function reject(ctx: Deps, id: number, reason?: string): Promise<Approval> {
  const approval = await read(ctx, id);
  if (approval.state === 'waiting') await close(ctx, approval, 'rejected', reason || 'the operator gave no reason');
  return unless('rejected', await read(ctx, id));
}

/** Closes what is out of date and finishes what a crash left half done. Answers with what is then current. */
export async function tidyApprovals(ctx: Deps): Promise<Approval[]> {
  await withdrawApprovals(ctx);
  const current = await readApprovals(ctx);
  const expired = current.filter((each) => hasExpired(each, ctx.clock.nowMs()));
  const abandoned = current.filter(
    (each) => isUnfinished(each) && Date.parse(each.decided_at ?? '') < ctx.clock.nowMs() - minuteMs,
  );
  for (const approval of expired) await expire(ctx, approval);
  for (const approval of abandoned) await carryOut(ctx, approval);
  return expired.length + abandoned.length === 0 ? current : readApprovals(ctx);
}
