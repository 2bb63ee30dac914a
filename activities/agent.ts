import { cancellationSignal } from '@temporalio/activity';
import type { Schedule } from '../domain/agent/state.js';
import type { Committed, Observation, QueuedSignal, Wake } from '../domain/agent/steps.js';
import type { CallRef, LlmFailure, RunEnding, Turn } from '../domain/agent/tool-loop.js';
import { askLlm } from '../operations/agent/ask.js';
import { callTool } from '../operations/agent/call.js';
import { commitRun } from '../operations/agent/commit.js';
import { readSchedule } from '../operations/agent/next-run.js';
import { observe } from '../operations/agent/observe.js';
import { applySignal } from '../operations/agent/signals.js';
import { standIn } from '../operations/agent/stand-in.js';
import type { Context } from '../operations/context.js';
import { asActivity } from './wrap.js';

export interface AgentActivities {
  readAgentSchedule(): Promise<Schedule>;
  applyAgentSignal(order: QueuedSignal): Promise<void>;
  observe(wake: Wake): Promise<Observation>;
  askLlm(run: number, step: number): Promise<Turn>;
  callTool(run: number, callId: string): Promise<string>;
  standIn(run: number, failure: LlmFailure): Promise<CallRef[] | null>;
  commitRun(run: number, ending: RunEnding): Promise<Committed>;
}

export function createAgentActivities(ctx: Context): AgentActivities {
  return {
    readAgentSchedule: () => asActivity(ctx, () => readSchedule(ctx)),
    applyAgentSignal: (order) => asActivity(ctx, () => applySignal(ctx, order)),
    observe: (wake) => asActivity(ctx, () => observe(ctx, wake)),
    askLlm: (run, step) => asActivity(ctx, () => askLlm(ctx, run, step, cancellationSignal())),
    callTool: (run, callId) => asActivity(ctx, () => callTool(ctx, run, callId)),
    standIn: (run, failure) => asActivity(ctx, () => standIn(ctx, run, failure)),
    commitRun: (run, ending) => asActivity(ctx, () => commitRun(ctx, run, ending)),
  };
}
