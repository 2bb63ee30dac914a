/**
 * How a change came in. `cli` and `dashboard` are the operator API too, by the client's own word, and `mcp` is
 * a tool called through it. `limit` is a limit that sheds, and `drover` any other rule of its own, such as a timeout.
 */
export type Channel = 'api' | 'cli' | 'dashboard' | 'temporal' | 'mcp' | 'agent' | 'limit' | 'drover';

/** Who makes a change. */
export interface Actor {
  /** A token's name, a Temporal identity, `agent`, `planner`, `schedule`, a limit's setting, `drover`, or `operator` for nobody known. */
  by: string;
  via: Channel;
  /** The person whom a trusted proxy named. */
  user?: string;
  /** Why, where the channel itself carries that. */
  reason?: string;
  /** Names a request that may arrive again, such as a signal. Each kind of its writes is made once. */
  request?: string;
}

export const droverItself: Actor = { by: 'drover', via: 'drover' };
export const scheduleActor: Actor = { by: 'schedule', via: 'drover' };

/** Whoever reaches an operator API that asks for no token. */
export const anonymous = 'operator';
/** The name under which the variable's own token is recorded. */
export const mainTokenName = 'DROVER_TOKEN';
/** No token may pass for one of these. */
export const reservedNames = [
  anonymous,
  mainTokenName,
  'agent',
  'planner',
  'rollout',
  'schedule',
  'drover',
  'temporal',
];

/** `identity` is whatever the sender's client says of itself. */
export const temporalActor = (identity?: string | null, reason?: string | null): Actor => ({
  by: identity || 'Temporal',
  via: 'temporal',
  ...(reason && { reason }),
});

/** `ada (ci)` for the proxy's user beside the token's name. */
export const actorName = ({ by, user }: Actor): string => (user === undefined ? by : `${user} (${by})`);

/** Follows "by" in a sentence. */
export const actorInProse = (actor: Actor): string =>
  actorName(actor) === anonymous ? 'the operator' : actorName(actor);

/** Follows "by" for what a tool does. That stays the agent's doing when a person approves it. */
export const toolUser = (actor: Actor): string => (actor.via === 'mcp' ? actorInProse(actor) : 'the agent');

/** The same, to begin a sentence. */
export const toolUserTitle = (actor: Actor): string => toolUser(actor).replace(/^the /, 'The ');
