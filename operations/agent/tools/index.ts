import { aimOf } from '../../../domain/agent/decision.js';
import type { ToolCall, ToolSpec } from '../../../domain/agent/llm.js';
import { asData } from '../../../domain/agent/outside-text.js';
import type { AgentAction, ToolView } from '../../../domain/agent/views.js';
import { DroverError } from '../../../domain/errors.js';
import { oneLine } from '../../../domain/format.js';
import {
  addNote,
  banHost,
  decline,
  launchInstance,
  parkInstance,
  removeNote,
  replaceInstance,
  sendAlert,
  stopInstance,
  unparkInstance,
} from './acting.js';
import { offerIdIn } from './inputs.js';
import { getOffers } from './offers.js';
import { getInstance, getSpend } from './past.js';
import { checkHealth, getDemand, getFleet, getPerf } from './reading.js';
import { proposeSettings } from './settings.js';
import type { Scope, Tool } from './tool.js';

const tools: readonly Tool[] = [
  getDemand,
  getFleet,
  getOffers,
  getPerf,
  getSpend,
  getInstance,
  launchInstance,
  stopInstance,
  parkInstance,
  unparkInstance,
  replaceInstance,
  banHost,
  checkHealth,
  proposeSettings,
  decline,
  sendAlert,
  addNote,
  removeNote,
];

export const toolViews: ToolView[] = tools.map(({ handler: _handler, ...view }) => view);
export const toolSpecs: ToolSpec[] = tools.map(({ name, description, parameters }) => ({
  name,
  description,
  parameters,
}));

export const isActing = (name: string): boolean => tools.some((tool) => tool.name === name && 'act' in tool.handler);

export interface ToolResult {
  /** JSON for the model. */
  content: string;
  action: AgentAction | null;
}

/** Makes one call, and throws what is malformed or refused. `earlier` are the actions of the same run. */
export async function makeCall(
  call: Pick<ToolCall, 'name' | 'arguments'>,
  scope: Scope,
  earlier: readonly AgentAction[] = [],
): Promise<ToolResult> {
  const tool = tools.find(({ name }) => name === call.name);
  if (tool === undefined) {
    throw new DroverError('not_found', `There is no such tool. Use: ${tools.map(({ name }) => name).join(', ')}.`);
  }
  if ('read' in tool.handler) {
    return { content: asData(JSON.stringify(await tool.handler.read(call.arguments, scope))), action: null };
  }
  const first = earlier.find(
    (action) =>
      action.tool === call.name && action.outcome !== 'refused' && aimOf(action.arguments) === aimOf(call.arguments),
  );
  if (first !== undefined) throw new DroverError('refused', `This run made that call already: ${first.detail}`);
  const effect = await tool.handler.act(call.arguments, scope);
  const { outcome } = effect;
  const detail = oneLine(effect.detail, 400);
  return {
    content: asData(JSON.stringify({ ok: true, ...(outcome !== 'done' && { outcome }), result: detail })),
    action: { tool: call.name, arguments: call.arguments, ...effect, detail },
  };
}

/** A run's call. Whatever is malformed or refused comes back as `{error}`, for the model to act on. It throws only when trying again may help. */
export async function runTool(given: ToolCall, scope: Scope, earlier: readonly AgentAction[]): Promise<ToolResult> {
  // The model is told that every id is text. A run's record keeps an id that is a number as one.
  const { offer_id } = given.arguments;
  const call =
    typeof offer_id === 'string'
      ? { ...given, arguments: { ...given.arguments, offer_id: offerIdIn(offer_id) } }
      : given;
  try {
    if (call.defect !== null) throw new DroverError('invalid', call.defect);
    return await makeCall(call, scope, earlier);
  } catch (error) {
    if (!(error instanceof DroverError)) throw error;
    const detail = oneLine(error.message, 400);
    // A defective call never reached the fleet, so it must not pass for a proposed one that drover refused.
    const tried = call.defect === null ? call.arguments : {};
    const action = { tool: call.name, arguments: tried, outcome: 'refused', detail } as const;
    return { content: asData(JSON.stringify({ error: detail })), action: isActing(call.name) ? action : null };
  }
}
