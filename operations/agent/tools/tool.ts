import { z } from 'zod';
import type { AgentAction, MachineTool, ToolCategory, ToolView } from '../../../domain/agent/views.js';
import type { Severity } from '../../../domain/alerts/alert.js';
import { DroverError } from '../../../domain/errors.js';
import { oneLine } from '../../../domain/format.js';
import type { InstanceHealth } from '../../../domain/health/vitals.js';
import type { Instance } from '../../../domain/instance/instance.js';
import type { Offer, OfferId } from '../../../domain/market/offer.js';
import type { Snapshot } from '../../../domain/planner/snapshot.js';
import type { Settings } from '../../../domain/schemas/settings/index.js';
import type { HostRecord } from '../../../domain/views/replies.js';

/** What a call that changes something came to. */
export type Effect = Pick<AgentAction, 'outcome' | 'detail'>;

export interface FleetView {
  snapshot: Snapshot;
  settings: Settings;
}

export interface LaunchOrder {
  offerId: OfferId;
  /** Tells several launches of one offer apart, from 1 on. */
  copy: number;
  bidDph?: number | undefined;
}

/** What tools see and touch: the live fleet, or a rehearsal in which nothing changes. A refusal is a DroverError. */
export interface World {
  /** Without `withOffers` the snapshot may have none, which spares the market a search. */
  look(withOffers?: 'with offers'): Promise<FleetView>;
  hosts(): Promise<HostRecord[]>;
  health(instance: Instance): Promise<InstanceHealth>;
  /** These offers are put before the agent, so their prices bound its launches. */
  noteShown(offers: readonly Offer[]): Promise<void>;
  launch(order: LaunchOrder, reason: string): Promise<Effect>;
  change(tool: MachineTool, instance: Instance, reason: string): Promise<Effect>;
  alert(message: string, severity: Severity): Promise<Effect>;
  note(text: string, hours: number | null): Promise<Effect>;
}

export interface Scope {
  world: World;
  /** The most that a result may take of the prompt. */
  resultTokens: number;
}

/** A tool either reads or acts. Only acts are recorded among a run's actions. */
type Handler<Input> =
  { read(input: Input, scope: Scope): Promise<object> } | { act(input: Input, scope: Scope): Promise<Effect> };

export interface Tool extends ToolView {
  handler: Handler<Record<string, unknown>>;
}

interface Definition<Shape extends z.ZodRawShape> {
  name: string;
  category: ToolCategory;
  description: string;
  input: Shape;
}

/** One plain `type` for each parameter, because servers that meet anything richer send numbers as strings. */
function parametersOf(schema: z.ZodType): Record<string, unknown> {
  const { properties = {}, required = [] } = z.toJSONSchema(schema);
  const plain = Object.entries(properties).map(([name, property]) => {
    const { type, description, enum: choices } = property as z.core.JSONSchema.JSONSchema;
    return [name, { type, ...(description && { description }), ...(choices && { enum: choices }) }];
  });
  return { type: 'object', properties: Object.fromEntries(plain), required };
}

/** The one definition of a tool, for the prompt, the API and the dashboard. */
export function defineTool<Shape extends z.ZodRawShape>(
  definition: Definition<Shape> & Handler<z.output<z.ZodObject<Shape>>>,
): Tool {
  const { name, category, description } = definition;
  const schema = z.object(definition.input);
  const parse = (input: Record<string, unknown>): z.output<typeof schema> => {
    const result = schema.safeParse(Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)));
    if (result.success) return result.data;
    const problems = result.error.issues.map((issue) => `${issue.path.join('.')} ${issue.message}`);
    throw new DroverError('invalid', oneLine(`Bad arguments for ${name}: ${problems.join('; ')}.`, 300));
  };
  const handler: Tool['handler'] =
    'read' in definition
      ? { read: async (input, scope) => definition.read(parse(input), scope) }
      : { act: async (input, scope) => definition.act(parse(input), scope) };
  return { name, category, description, parameters: parametersOf(schema), handler };
}
