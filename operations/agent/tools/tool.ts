import { z } from 'zod';
import type { AgentAction, Change, ToolCategory, ToolView } from '../../../domain/agent/views.js';
import type { Severity } from '../../../domain/alerts/alert.js';
import { DroverError } from '../../../domain/errors.js';
import { oneLine } from '../../../domain/format.js';
import type { InstanceHealth } from '../../../domain/health/vitals.js';
import type { Instance } from '../../../domain/instance/instance.js';
import type { Offer, OfferId } from '../../../domain/market/offer.js';
import type { Snapshot } from '../../../domain/planner/snapshot.js';
import type { Settings } from '../../../domain/schemas/settings/index.js';
import type { SpendQuery, SpendReport } from '../../../domain/spend/report.js';
import type { HostRecord, InstanceEvent } from '../../../domain/views/replies.js';

/** What a call that changes something came to. */
export type Effect = Pick<AgentAction, 'outcome' | 'detail' | 'is_out_of_bounds'>;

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

/** All that is kept of one rental, ended or not. */
export interface InstanceRecord {
  instance: Instance;
  timeline: Pick<InstanceEvent, 'at' | 'to_state' | 'reason'>[];
  cost_usd: number;
  proofs_done: number | null;
  /** The last lines, oldest first. */
  log: string[];
}

/** What tools see and touch: the live fleet, or a rehearsal in which nothing changes. A refusal is a DroverError. */
export interface World {
  /** Without `withOffers` the snapshot may have none, which spares the market a search. */
  look(withOffers?: 'with offers'): Promise<FleetView>;
  hosts(): Promise<HostRecord[]>;
  health(instance: Instance): Promise<InstanceHealth>;
  record(instance: string): Promise<InstanceRecord>;
  spend(query: SpendQuery): Promise<SpendReport>;
  /** These offers are put before the agent, so their prices bound its launches. */
  noteShown(offers: readonly Offer[]): Promise<void>;
  launch(order: LaunchOrder, reason: string): Promise<Effect>;
  /** `what` follows the tool's verb: `host 512`. */
  change(change: Change, what: string, reason: string): Promise<Effect>;
  alert(message: string, severity: Severity): Promise<Effect>;
  note(text: string, hours: number | null): Promise<Effect>;
  removeNote(id: number): Promise<Effect>;
}

export type Readers = Pick<World, 'look' | 'hosts' | 'health' | 'record' | 'spend'>;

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

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** One plain `type` for each parameter, because servers that meet anything richer send numbers as strings. */
function plain({ type, description, enum: choices, properties, required, items }: JsonSchema): Record<string, unknown> {
  const parts = Object.entries(properties ?? {}).map(([name, each]) => [name, plain(each as JsonSchema)]);
  return {
    type,
    ...(description && { description }),
    ...(choices && { enum: choices }),
    ...(type === 'object' && { properties: Object.fromEntries(parts) }),
    ...(required && { required }),
    ...(items && { items: plain(items as JsonSchema) }),
  };
}

/** The one definition of a tool, for the prompt, MCP, the API and the dashboard. */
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
  return {
    name,
    category,
    description,
    read_only: 'read' in definition,
    parameters: plain(z.toJSONSchema(schema)),
    handler,
  };
}
