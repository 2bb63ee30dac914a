import { consume, notificationsByIds } from '../../adapters/postgres/agent/inbox.js';
import {
  endRun,
  findOpenRun,
  findRun,
  type OpenRun,
  pruneAgentTables,
  type RunHead,
  type RunStep,
  stepsOfRuns,
} from '../../adapters/postgres/agent/runs.js';
import { readMemory, writeAgentState } from '../../adapters/postgres/agent/state.js';
import { accountOf } from '../../domain/agent/account.js';
import { isFromOperator } from '../../domain/agent/folding.js';
import { remember } from '../../domain/agent/memory.js';
import type { Notification } from '../../domain/agent/notification.js';
import { judgeRun, type Outcome, type RunRecord } from '../../domain/agent/outcome.js';
import { recapOf } from '../../domain/agent/recap.js';
import type { AgentState } from '../../domain/agent/state.js';
import type { Committed } from '../../domain/agent/steps.js';
import type { RunEnding } from '../../domain/agent/tool-loop.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import { endAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { readSettings } from '../settings.js';
import { describeNextRun, readNextRun } from './next-run.js';
import { logRun, writePerformanceFile } from './records.js';
import { llmDownAlertKey } from './stand-in.js';
import { actionsIn, briefingKey, exchangesIn, mustDecide } from './transcript.js';

type Deps = Needs<'agentLogFile' | 'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

const ignoredAlertKey = 'planner_ignored';
const declinesBeforeAlert = 3;
export const agentFailingAlertKey = 'agent_failing';
const failuresBeforeAlert = 3;
const runsBetweenPrunings = 100;

const gistOf = (run: RunHead | null): string => (run === null ? '' : accountOf(run).slice(0, 500));

function recordOf(
  { work }: OpenRun,
  steps: readonly RunStep[],
  seen: readonly Notification[],
  ending: RunEnding,
): RunRecord {
  const lastReply = exchangesIn(steps).findLast(({ role }) => role === 'assistant');
  const byLlm = work.standsInFor === null ? work.shown : null;
  const hasReplied = byLlm !== null || work.standsInFor?.isIndecision;
  return {
    situation: work.situation,
    // A stand-in that broke off still began an outage, which the LLM must hear of.
    ending: work.standsInFor === null ? ending : { kind: 'stood_in', failure: work.standsInFor },
    actions: actionsIn(steps),
    mayHaveActed: work.attempting !== null && !steps.some(({ key }) => key === work.attempting),
    answer: hasReplied ? (lastReply?.content ?? '') : null,
    callsShown: byLlm?.calls ?? work.situation.proposal.length,
    heardOperator: seen.some(isFromOperator),
    mustDecide: mustDecide(work),
  };
}

/** Before the commit, so that a crash between the two repeats them instead of losing them. */
async function updateAlerts(
  ctx: Deps,
  before: AgentState,
  run: RunRecord,
  outcome: Outcome,
  settings: Settings,
): Promise<void> {
  const { outage, declined, failures } = outcome.state;
  if (before.outage !== null && !outage?.plannerStoodIn && outcome.commits) {
    if (run.ending.kind !== 'planned') await resolveAlert(ctx, llmDownAlertKey);
    else await endAlert(ctx, llmDownAlertKey, 'No LLM is configured any more, so the planner decides alone');
  }
  if (run.ending.kind === 'interrupted' && failures >= failuresBeforeAlert) {
    const message = `The agent's last ${failures} runs have failed, so it launches and stops nothing: ${run.ending.error} See: drover agent runs`;
    await raiseAlert(ctx, { key: agentFailingAlertKey, severity: 'critical', message });
  } else if (before.failures > 0 && (outcome.error === null || run.ending.kind === 'stood_in')) {
    await resolveAlert(ctx, agentFailingAlertKey);
  }
  const [timesBefore, times] = [before.declined?.times ?? 0, declined?.times ?? 0];
  if (times === 0 && timesBefore > 0) await resolveAlert(ctx, ignoredAlertKey);
  else if (times < timesBefore)
    await endAlert(ctx, ignoredAlertKey, 'The proposal has changed, and the LLM declined that too');
  if (times < declinesBeforeAlert || times === timesBefore || settings.autonomy === 'observe') return;
  const message = `The LLM has declined the planner's proposal ${times} times: ${run.situation.status}. See why with: drover agent runs`;
  await raiseAlert(ctx, { key: ignoredAlertKey, severity: 'warning', message });
}

/** Ends a run. Its record, the notifications that it consumes and the agent's memory change in one transaction. */
export async function commitRun(ctx: Deps, run: number, ending: RunEnding): Promise<Committed> {
  const open = await findOpenRun(ctx.db, run);
  if (open === null) return { ...(await readNextRun(ctx)), summary: gistOf(await findRun(ctx.db, run)) };
  const [steps, { state, memory }, settings, seen] = await Promise.all([
    stepsOfRuns(ctx.db, run),
    readMemory(ctx.db),
    readSettings(ctx),
    notificationsByIds(ctx.db, ending.kind === 'planned' ? open.work.pendingIds : (open.work.shown?.ids ?? [])),
  ]);
  const nowMs = ctx.clock.nowMs();
  const record = recordOf(open, steps, seen, ending);
  const outcome = judgeRun(record, { state, settings, nowMs });
  const consumed = outcome.commits ? seen.map(({ id }) => id) : [];
  const briefing = steps.find(({ key }) => key === briefingKey)?.message;
  const transcript = briefing && { run, at: open.started_at, briefing, exchanges: exchangesIn(steps), seen };
  const recap = outcome.commits && transcript ? recapOf(transcript, record, outcome) : null;
  await updateAlerts(ctx, state, record, outcome, settings);
  await writePerformanceFile(ctx, open.trigger, seen, settings.unit);

  const ended = await ctx.db.transaction().execute(async (db) => {
    const row = await endRun(db, run, {
      ended_at: toIso(nowMs),
      path: outcome.path,
      status: record.situation.status,
      summary: ctx.redact(outcome.summary),
      error: outcome.error && ctx.redact(outcome.error),
      actions: record.actions,
      notifications_consumed: consumed.length,
    });
    if (row === null) return null;
    await consume(db, consumed, run);
    const remembered = recap && { memory: remember(memory, recap) };
    await writeAgentState(db, { state: outcome.state, ...remembered });
    return row;
  });
  if (ended !== null) await logRun(ctx, ended, open.work);
  if (run % runsBetweenPrunings === 0) await pruneAgentTables(ctx.db, toIso(nowMs - settings.retention * 1000));
  return { ...(await describeNextRun(ctx, outcome.state, settings)), summary: gistOf(ended) };
}
