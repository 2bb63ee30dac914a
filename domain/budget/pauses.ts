/**
 * - `operator`: `drover pause`.
 * - `panic`: `drover panic`.
 * - `mass_loss`: most of a market's machines vanished at once.
 * - `failed_launches`: too many rentals in a row failed.
 * - `refused`: the market has refused, or not answered, several creates in a row.
 * - `fleet_fault`: most of the fleet is failing at once.
 * - `node_url`: the node URL no longer leads to the node API, so no new machine could register.
 * - `unadopted`: this installation rented machines that the database does not know, as after a restore.
 */
export type PauseKind =
  'operator' | 'panic' | 'mass_loss' | 'failed_launches' | 'refused' | 'fleet_fault' | 'node_url' | 'unadopted';

/** A reason not to launch. `drover status` shows them all, and `drover resume` clears all but `unadopted`. */
export interface Pause {
  kind: PauseKind;
  /** Set when it is about one market, and then it has no effect on the others. */
  market?: string;
  reason: string;
  since: string;
  /** Null when only `drover resume`, or the end of its cause, lifts it. */
  until: string | null;
  /** For `failed_launches`: the wait is over and no machine is being tried, so one launch may go. */
  mayProbe?: boolean;
}

/** Who wants a launch: the agent, the operator, or the operator for a machine that is held for debugging. */
export type Launcher = 'agent' | 'operator' | 'debugger';

const everybody = ['agent', 'operator', 'debugger'] as const;

/** Whose launches each kind holds back, and whether it also suspends the agent's stops and health kills. */
const effects: Record<PauseKind, { holdsBack: readonly Launcher[]; freezes: boolean }> = {
  operator: { holdsBack: everybody, freezes: true },
  panic: { holdsBack: everybody, freezes: true },
  mass_loss: { holdsBack: everybody, freezes: true },
  failed_launches: { holdsBack: ['agent', 'operator'], freezes: false },
  refused: { holdsBack: ['agent'], freezes: false },
  fleet_fault: { holdsBack: ['agent', 'operator'], freezes: false },
  node_url: { holdsBack: ['agent', 'operator'], freezes: false },
  unadopted: { holdsBack: everybody, freezes: false },
};

export const appliesTo = (pause: Pause, market: string): boolean => (pause.market ?? market) === market;

/** Whether it suspends stops and health kills, wherever it applies. */
export const freezesFleet = (pause: Pause): boolean => effects[pause.kind].freezes;

export const freezeOn = (pauses: readonly Pause[], market: string): Pause | null =>
  pauses.find((pause) => freezesFleet(pause) && appliesTo(pause, market)) ?? null;

const remedies: Partial<Record<PauseKind, string>> = {
  fleet_fault: 'It ends when they recover or are gone. To launch all the same: drover resume',
  node_url: 'It ends when the URL answers. Check it with: drover doctor',
  unadopted: 'Take them over with: drover adopt',
};

export const remedyFor = ({ kind }: Pause): string => remedies[kind] ?? 'End it with: drover resume';

export const pauseFor = (pauses: readonly Pause[], launcher: Launcher, market: string): Pause | null =>
  pauses.find(
    (pause) => !pause.mayProbe && effects[pause.kind].holdsBack.includes(launcher) && appliesTo(pause, market),
  ) ?? null;

/** The first pause, when the agent can launch on none of these markets. */
export function pauseOnAll(pauses: readonly Pause[], markets: readonly string[]): Pause | null {
  const each = markets.map((market) => pauseFor(pauses, 'agent', market));
  return each.includes(null) ? null : (each[0] ?? null);
}

/** Launches go one at a time, until one proves that they work again. Without `market`, that holds on every market. */
export const isProbing = (pauses: readonly Pause[], market?: string): boolean =>
  pauses.some((pause) => pause.kind === 'failed_launches' && pause.market === market);
