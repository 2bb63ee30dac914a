export const states = ['loading', 'registered', 'params_done', 'bench_done', 'running', 'draining', 'killed'] as const;
export type State = (typeof states)[number];

interface Stage {
  /** What the machine reports to leave the stage. */
  report: string;
  next: State;
  /** The setting that limits the time in the stage. */
  timeout: `${string}_timeout`;
}

/** The states that have a timer, and how a machine gets out of each. */
export const stages = {
  loading: { report: 'register', next: 'registered', timeout: 'load_timeout' },
  registered: { report: 'param-done', next: 'params_done', timeout: 'params_timeout' },
  params_done: { report: 'bench-done', next: 'bench_done', timeout: 'bench_timeout' },
  bench_done: { report: 'running', next: 'running', timeout: 'start_timeout' },
  draining: { report: 'drained', next: 'killed', timeout: 'drain_timeout' },
} as const satisfies Partial<Record<State, Stage>>;

export type TimedState = keyof typeof stages;
export type Step = (typeof stages)[TimedState]['report'];
export type TimeoutSetting = (typeof stages)[TimedState]['timeout'];

export const isTimed = (state: State): state is TimedState => state in stages;
export const rankOf = (state: State): number => states.indexOf(state);
export const isStarting = (state: State): boolean => rankOf(state) < rankOf('running');
/** On its way out, or gone. */
export const isLeaving = (state: State): boolean => rankOf(state) > rankOf('running');

/** An instance moves one state forward, or from any other state to `killed`. */
export function mayMove(from: State, to: State): boolean {
  return from !== 'killed' && (to === 'killed' || rankOf(to) === rankOf(from) + 1);
}

export type StepRuling =
  | { kind: 'advance'; to: State }
  | { kind: 'repeated' }
  | { kind: 'skipped'; expected: Step | null }
  | { kind: 'ended' };

/** What a machine's report of `step` means for an instance in `state`. */
export function ruleOnStep(state: State, step: Step): StepRuling {
  if (state === 'killed') return { kind: 'ended' };
  if (isTimed(state) && stages[state].report === step) return { kind: 'advance', to: stages[state].next };
  const passed = states.slice(0, rankOf(state)).some((earlier) => isTimed(earlier) && stages[earlier].report === step);
  return passed ? { kind: 'repeated' } : { kind: 'skipped', expected: isTimed(state) ? stages[state].report : null };
}
