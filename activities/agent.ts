import { cancellationSignal } from '@temporalio/activity';
import { replyOf } from '../domain/agent/account.js';
import type { Schedule } from '../domain/agent/state.js';
import type { Committed, Observation, QueuedSignal, SignalOutcome, Wake } from '../domain/agent/steps.js';
import type { CallRef, LlmFailure, RunEnding, Turn } from '../domain/agent/tool-loop.js';
import { DroverError } from '../domain/errors.js';
import { askLlm } from '../operations/agent/ask.js';
import { callTool } from '../operations/agent/call.js';
import { commitRun } from '../operations/agent/commit.js';
import { readSchedule } from '../operations/agent/next-run.js';
import { observe } from '../operations/agent/observe.js';
import { runThatRead } from '../operations/agent/requests.js';
import { applySignal } from '../operations/agent/signals.js';
import { standIn } from '../operations/agent/stand-in.js';
import { type Context, logging } from '../operations/context.js';
import { asActivity } from './wrap.js';

export interface AgentActivities {
  readAgentSchedule(): Promise<Schedule>;
  applyAgentSignal(order: QueuedSignal): Promise<SignalOutcome>;
  /** The agent's answer to a message, or null while no run that read it has ended. */
  readReply(message: number): Promise<string | null>;
  observe(wake: Wake): Promise<Observation>;
  askLlm(run: number, step: number): Promise<Turn>;
  callTool(run: number, callId: string): Promise<string>;
  standIn(run: number, failure: LlmFailure): Promise<CallRef[] | null>;
  commitRun(run: number, ending: RunEnding): Promise<Committed>;
}

/** A restore has taken the run's latest steps away, and no retry brings them back. */
const isNotStored = (error: unknown): boolean => error instanceof DroverError && error.kind === 'not_found';

export function createAgentActivities(ctx: Context): AgentActivities {
  const inRun = <T>(run: number, operation: (ctx: Context) => Promise<T>): Promise<T> =>
    asActivity(ctx, () => operation(logging(ctx, { run })), isNotStored);
  return {
    readAgentSchedule: () => asActivity(ctx, () => readSchedule(ctx)),
    applyAgentSignal: (order) => asActivity(ctx, () => applySignal(ctx, order)),
    readReply: (message) => asActivity(ctx, () => runThatRead(ctx, message).then((run) => run && replyOf(run))),
    observe: (wake) => asActivity(ctx, () => observe(ctx, wake)),
    askLlm: (run, step) => inRun(run, (ctx) => askLlm(ctx, run, step, cancellationSignal())),
    callTool: (run, callId) => inRun(run, (ctx) => callTool(ctx, run, callId)),
    standIn: (run, failure) => inRun(run, (ctx) => standIn(ctx, run, failure)),
    commitRun: (run, ending) => asActivity(ctx, () => commitRun(logging(ctx, { run }), run, ending)),
  };
}
