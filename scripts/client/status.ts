import { accountOf } from '../../domain/agent/account.js';
import type { AgentStatus } from '../../domain/agent/views.js';
import { freezesFleet, remedyFor } from '../../domain/budget/pauses.js';
import { formatDph, formatDuration, formatRate, formatUsd, formatUsdEach, plural } from '../../domain/format.js';
import type { Rollout } from '../../domain/rollout/rollout.js';
import { describeSet } from '../../domain/schedule/entry.js';
import { describeEarnings } from '../../domain/spend/earnings.js';
import { defaultUnit, rateIn, unitWords } from '../../domain/unit.js';
import { onMarket } from '../../domain/views/market-words.js';
import { describeStopped } from '../../domain/views/prices.js';
import type { ReleasedPause } from '../../domain/views/released.js';
import type { DayEarnings, MarketOverview, Overview } from '../../domain/views/replies.js';
import { relativeTime, utcTime } from './output.js';
import { severityPaints } from './paints.js';
import { colours, type Field, fields } from './table.js';

export interface Status extends Overview {
  agent: AgentStatus;
  rollout: Rollout | null;
}

const alertsShown = 5;

const list = (...parts: (string | false)[]): string => parts.filter((part) => part !== false).join(', ');

function goalFields(status: Status, unit: string, nowMs: number): Field[] {
  const { goal_proofs_hr: goal, running_proofs_hr: running, projected_proofs_hr: projected } = status;
  const { next_change: next = null } = status;
  const following = status.scaling === 'demand' && `following demand up to ${formatRate(status.target_proofs_hr)}`;
  const counts = Object.entries(status.instances)
    .filter(([, count]) => count > 0)
    .map(([state, count]) => `${count} ${state === 'killed' ? 'being destroyed' : state}`);
  const suspects = status.suspects?.length ?? 0;
  const doubt = suspects === 0 ? '' : `, counting ${plural(suspects, 'suspect machine')}`;
  const held = status.held ? `, without ${plural(status.held.machines, 'held machine')}` : '';
  const capacity = `${rateIn(unit, running)} running, ${formatRate(projected)} projected${doubt}${held}`;
  return [
    ['Goal', list(rateIn(unit, goal), following)],
    ['Next', next && `${describeSet(next.set)} ${relativeTime(next.at, nowMs)}, at ${utcTime(next.at)}`],
    ['Capacity', capacity, projected < goal ? colours.yellow : undefined],
    ['Machines', list(...counts) || 'none'],
  ];
}

function workFields({ work, suspects = [], images = [] }: Status, unit: string): Field[] {
  if (work === undefined) return [];
  const {
    waiting,
    completed_last_hour: lastHour,
    failed_last_hour: failedLastHour,
    outside_proofs_hr: outside,
    observed,
  } = work;
  const queue = list(
    waiting !== null && `${waiting} waiting, ${work.running} running`,
    lastHour !== null &&
      `${lastHour} completed${failedLastHour === null ? '' : ` and ${failedLastHour} failed`} in the last hour`,
    !!outside && `${rateIn(unit, outside)} outside the fleet`,
    work.stale && 'stale: the source does not answer',
  );
  const done = list(
    work.completed !== null && `${work.completed} completed and ${work.failed} failed by the live machines`,
    observed !== null &&
      `really ${rateIn(unit, observed.proofs_hr)} on ${plural(observed.machines, 'machine')} benchmarked at ${formatRate(observed.bench_proofs_hr)}`,
  );
  const hidden = suspects.length - alertsShown;
  return [
    ['Images', list(...images.map(({ image, machines }) => `${image ?? 'unknown'} on ${machines}`)) || null],
    ['Queue', queue || null, work.stale ? colours.yellow : undefined],
    ['Work', done || null],
    ...suspects.slice(0, alertsShown).map(({ label, why }): Field => ['Suspect', `${label}: ${why}`, colours.yellow]),
    ['Suspects', hidden > 0 && `${hidden} more. See them with: drover instances`, colours.yellow],
  ];
}

function describeCredit({ credit_usd, runway_hours }: Pick<Overview, 'credit_usd' | 'runway_hours'>): string | false {
  const runway = runway_hours !== null && `enough for ${formatDuration(Math.max(0, runway_hours) * 3600)}`;
  return credit_usd !== null && list(formatUsd(credit_usd), runway);
}

function describeMarket(market: MarketOverview, nowMs: number): string {
  return list(
    `${plural(market.machines, 'machine')} at ${formatDph(market.dph)}`,
    !market.renting && 'no new rentals',
    `credit ${describeCredit(market) || 'unknown'}`,
    market.listed_at !== null && `listed ${relativeTime(market.listed_at, nowMs)}`,
  );
}

/** One market's machines and price are the fleet's, so only its credit needs a line. */
function marketFields(status: Status, nowMs: number): Field[] {
  const { markets = [] } = status;
  if (markets.length <= 1) return [['Credit', describeCredit(status)]];
  return markets.map((market) => [market.title, describeMarket(market, nowMs)]);
}

function moneyFields(status: Status, unit: string): Field[] {
  const { usd_per_proof: perProof, max_usd_per_day: dailyLimit } = status;
  const price = `${formatDph(status.dph)} of max_dph ${formatUsd(status.max_dph)}`;
  const ofLimit = dailyLimit === null ? '' : ` of max_usd_per_day ${formatUsd(dailyLimit)}`;
  return [
    ['Price', list(price, perProof !== null && `${formatUsdEach(perProof)} ${unitWords(unit).each}`)],
    ['Last 24 h', `${formatUsd(status.spent_24h_usd)}${ofLimit}`],
  ];
}

function earningsFields({ earnings }: Status, unit: string): Field[] {
  if (earnings === undefined) return [];
  const field = (name: string, day: DayEarnings): Field => [
    name,
    `${formatUsd(day.usd)} spent, ${describeEarnings(day, unit)}`,
    (day.margin_usd ?? 0) < 0 ? colours.yellow : undefined,
  ];
  return [
    ['Earns', `${formatUsdEach(earnings.revenue_per_proof)} ${unitWords(unit).each}`],
    earnings.today ? field('Today', earnings.today) : ['Today', 'nothing spent'],
    ...(earnings.yesterday ? [field('Yesterday', earnings.yesterday)] : []),
  ];
}

function stoppedFields({ stopped = [] }: Status, nowMs: number): Field[] {
  const hidden = stopped.slice(alertsShown);
  return [
    ...stopped.slice(0, alertsShown).map((each): Field => {
      const end = each.deadline_at === null ? '' : `, destroyed ${relativeTime(each.deadline_at, nowMs)}`;
      return [each.state === 'parked' ? 'Parked' : 'Outbid', `${each.label}: ${describeStopped([each])}${end}`];
    }),
    ['More stopped', hidden.length > 0 && `${describeStopped(hidden)}. See them with: drover instances`],
  ];
}

function agentFields({ agent, llm_model }: Status, nowMs: number): Field[] {
  const { last_run: run, pending_notifications: pending, waiting_approvals: waiting, llm } = agent;
  const summary = list(
    llm_model ?? 'the planner alone',
    `autonomy ${agent.autonomy}`,
    pending > 0 && `${plural(pending, 'notification')} pending`,
  );
  const failing = llm?.failing_since && `failing since ${relativeTime(llm.failing_since, nowMs)}: ${llm.error}`;
  return [
    ['Agent', summary],
    [
      'Last run',
      run ? `#${run.run}, ${relativeTime(run.ended_at, nowMs)}, ${run.path}: ${accountOf(run)}` : 'none yet',
    ],
    ['LLM', failing, colours.red],
    ['Approvals', waiting > 0 && `${waiting} waiting. See them with: drover approve`, colours.yellow],
  ];
}

function describePause(pause: ReleasedPause, nowMs: number): string {
  const what = freezesFleet(pause) ? 'launches, stops and health kills' : 'launches';
  // A pause with a remedy of its own only borrows a released kind.
  const about = list(
    pause.remedy === undefined && pause.kind,
    pause.until !== null && `ends ${relativeTime(pause.until, nowMs)}`,
  );
  return `${what}${onMarket(pause)}${about && ` (${about})`}: ${pause.reason}. ${pause.remedy ?? remedyFor(pause)}`;
}

function marketTroubleFields({ title, stale, listed_at, offers_problem }: MarketOverview, nowMs: number): Field[] {
  const listed = listed_at === null ? 'yet' : `since ${relativeTime(listed_at, nowMs)}`;
  return [
    [title, stale && `no whole listing ${listed}`, colours.yellow],
    ['Offers', offers_problem, colours.yellow],
  ];
}

function troubleFields({ pauses, missing, markets = [], alerts }: Status, nowMs: number): Field[] {
  const hidden = alerts.length - alertsShown;
  return [
    ...pauses.map((pause): Field => ['Paused', describePause(pause, nowMs), colours.yellow]),
    ...missing.map((problem): Field => ['Missing', problem, colours.yellow]),
    ...markets.flatMap((market) => marketTroubleFields(market, nowMs)),
    ...alerts
      .slice(-alertsShown)
      .map(({ id, severity, message }): Field => [`Alert ${id}`, `${severity}: ${message}`, severityPaints[severity]]),
    ['Alerts', hidden > 0 && `${hidden} more are open. See them with: drover alerts`],
  ];
}

export function describeStatus(status: Status, unit = defaultUnit): string {
  const { rollout } = status;
  const nowMs = Date.parse(status.now);
  return fields([
    ['Fleet', status.demo ? `${status.fleet} (DEMO: the market and its money are simulated)` : status.fleet],
    ...goalFields(status, unit, nowMs),
    ...workFields(status, unit),
    ...moneyFields(status, unit),
    ...earningsFields(status, unit),
    ...stoppedFields(status, nowMs),
    ...marketFields(status, nowMs),
    ...agentFields(status, nowMs),
    ['Rollout', rollout?.state === 'active' && `${plural(rollout.remaining.length, 'machine')} to go: ${rollout.note}`],
    ...troubleFields(status, nowMs),
  ]);
}
