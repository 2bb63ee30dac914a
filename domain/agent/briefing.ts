import { limitUsage } from '../budget/usage.js';
import { formatDph, formatRate, formatUsd, oneLine } from '../format.js';
import type { Plan, Snapshot } from '../planner/snapshot.js';
import type { Settings } from '../schemas/settings/index.js';
import { onMarket } from '../views/market-words.js';
import { ceilingOf } from './bounds.js';
import { clipToTokens, lineTokens, section, takeFitting } from './budget.js';
import { proposableKeys } from './changes.js';
import { foldNotifications, isFromOperator } from './folding.js';
import { mostCallsInReply } from './llm.js';
import type { Notification } from './notification.js';
import { asData } from './outside-text.js';
import { buildProposal, type ProposedCall } from './proposal.js';
import { sentences } from './sentences.js';
import type { Outage } from './state.js';
import { runTerms, type Terms } from './terms.js';
import type { Approval } from './views.js';

/** A larger plan is carried out over several runs, each with fresh numbers. */
const mostProposedCalls = 50;

/** What a run knows when it begins. */
export interface Situation {
  now: string;
  terms: Terms;
  /** Where the fleet stands, and why the planner does no more. */
  status: string;
  /** Capacity, limits and autonomy, a line each. */
  facts: string[];
  proposal: ProposedCall[];
  /** How many calls the whole plan has. */
  proposed: number;
  /** The projected capacity past which a launch that nobody proposed or asked for needs approval. */
  ceiling?: number;
  /** The settings that the agent may propose to change, as JSON. */
  proposable?: string;
  /** What waits for the operator's approval. */
  waiting: string[];
  /** When the mere passing of time next changes what may be done. */
  changesAtMs: number | null;
}

export interface SituationParts {
  snapshot: Snapshot;
  settings: Settings;
  plan: Plan;
  approvals: readonly Approval[];
  /** Why nothing can be rented. */
  missing: readonly string[];
}

const autonomyLines = {
  auto: [],
  approve: ['Autonomy: approve. Call the tools as usual; each action then waits for the operator.'],
  observe: ['Autonomy: observe. Actions are not carried out; say what you would do.'],
} as const;

function factsOf({ snapshot, settings, plan }: SituationParts): string[] {
  const usage = limitUsage(snapshot, settings);
  const [goal, running, projected] = [plan.goal_proofs_hr, plan.running_proofs_hr, plan.projected_proofs_hr];
  const limits = [
    `${formatDph(usage.dph)} of ${formatDph(settings.max_dph)}`,
    `${usage.instances} of ${settings.max_instances} machines`,
    `${usage.launchesLastHour} of ${settings.max_launches_per_hour} launches this hour`,
  ];
  if (settings.max_bid_instances > 0) limits.push(`${usage.bids} of ${settings.max_bid_instances} bids`);
  if (settings.max_parked > 0) limits.push(`${usage.parked} of ${settings.max_parked} parked`);
  if (settings.max_usd_per_day !== null) {
    limits.push(`${formatUsd(snapshot.spent_24h_usd ?? 0)} of ${formatUsd(settings.max_usd_per_day)} a day`);
  }
  return [
    ...autonomyLines[settings.autonomy],
    `Capacity: goal ${formatRate(goal)}, running ${formatRate(running)}, projected ${formatRate(projected)}.`,
    `Limits used: ${limits.join(', ')}.`,
    ...usage.pauses.map(
      (pause) => `Paused${onMarket(pause)}${pause.market === undefined ? '' : ' only'}: ${oneLine(pause.reason, 120)}`,
    ),
  ];
}

function changesAtMs({ snapshot, settings, plan, approvals }: SituationParts): number | null {
  const nowMs = Date.parse(snapshot.now);
  const { pauses } = limitUsage(snapshot, settings);
  const expiries = approvals.filter(({ state }) => state === 'waiting').map(({ expires_at }) => expires_at);
  const coming = [
    Date.parse(snapshot.config_changed_at ?? '') + settings.scale_down_delay * 1000,
    ...[plan.replan_at, ...expiries, ...pauses.map((pause) => pause.until)].map((at) => Date.parse(at ?? '')),
  ].filter((ms) => ms > nowMs);
  return coming.length === 0 ? null : Math.min(...coming);
}

export function describeSituation(parts: SituationParts): Situation {
  const { snapshot, plan, approvals, missing } = parts;
  const { calls, heldBack } = buildProposal(plan, snapshot, approvals);
  const status = [plan.summary, ...heldBack, ...missing.filter((problem) => !plan.summary.includes(problem))];
  return {
    now: snapshot.now,
    terms: runTerms(parts.settings),
    status: oneLine(sentences(...status), 600),
    facts: factsOf(parts),
    proposal: calls.slice(0, mostProposedCalls),
    proposed: calls.length,
    ceiling: ceilingOf(plan),
    proposable: JSON.stringify(Object.fromEntries(proposableKeys.map((key) => [key, parts.settings[key]]))),
    waiting: approvals
      .filter(({ state }) => state === 'waiting')
      .map(({ description }) => `* ${oneLine(description, 200)}`),
    changesAtMs: changesAtMs(parts),
  };
}

export interface Briefing {
  text: string;
  seen: Notification[];
  /** How many of the proposed calls it shows. */
  callsShown: number;
}

function outageLines(outage: Outage | null, maxTokens: number): string[] {
  if (outage === null || !outage.plannerStoodIn) return [];
  const opening = `You were unreachable or undecided from ${outage.since} until now. The planner stood in`;
  if (outage.actionCount === 0) return takeFitting([`${opening} and changed nothing.`], maxTokens);
  const actionLines = outage.actionLines.toReversed().map((actionLine) => `* ${asData(actionLine)}`);
  return section(`${opening}, with ${outage.actionCount} launches and stops. The latest:`, actionLines, maxTokens);
}

function proposalLines({ proposal, proposed }: Situation, maxTokens: number): { lines: string[]; callsShown: number } {
  if (proposed === 0) return { lines: ["Planner's proposal: none"], callsShown: 0 };
  const heading = "Planner's proposal:";
  const later = (count: number): string => `(${count} more will be proposed in the next run.)`;
  const all = proposal.slice(0, mostCallsInReply).map((call) => `- ${call.tool} ${JSON.stringify(call.arguments)}`);
  const fitting = takeFitting(all.map(asData), maxTokens - lineTokens([heading, later(proposed)]));
  // However small the model's context, a proposal that it never saw would leave the fleet short for good.
  const calls = all.slice(0, Math.max(1, fitting.length)).map(asData);
  const lines = calls.length < proposed ? [heading, ...calls, later(proposed - calls.length)] : [heading, ...calls];
  return { lines, callsShown: calls.length };
}

/** The user message that opens a run, within `maxTokens`. The notifications get all the room that the rest leaves. */
export function writeBriefing(
  situation: Situation,
  pending: readonly Notification[],
  outage: Outage | null,
  maxTokens: number,
): Briefing {
  const part = (share: number): number => Math.floor(maxTokens * share);
  const { proposable } = situation;
  const isAsked = pending.some(isFromOperator);
  const status = [
    `Time: ${situation.now.slice(0, 19)}Z`,
    clipToTokens(`Status: ${asData(situation.status)}`, part(0.15)),
    ...takeFitting(situation.facts.map(asData), part(0.12)),
    ...takeFitting(isAsked && proposable ? [`Settings: ${asData(proposable)}`] : [], part(0.2)),
    ...outageLines(outage, part(0.12)),
    ...section('Waiting for approval, so do not ask again:', situation.waiting.map(asData), part(0.06)),
  ];
  // A small model attends to the end, and would answer only that the planner proposes nothing.
  const closing = isAsked
    ? ['', "The operator's message above is for you: serve it with your tools, and then answer it."]
    : [];
  const proposal = proposalLines(situation, part(0.33));
  const heading = pending.length === 0 ? 'Notifications: none' : 'Notifications:';
  const left = maxTokens - lineTokens([...status, '', heading, '', ...proposal.lines, ...closing]);
  const { lines, seen } = foldNotifications(pending, left);
  const text = [...status, '', heading, ...lines, '', ...proposal.lines, ...closing].join('\n');
  return { text, seen, callsShown: proposal.callsShown };
}
