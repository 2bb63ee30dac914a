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
export type ReportStep = (typeof stages)[TimedState]['report'];
export type TimeoutSetting = (typeof stages)[TimedState]['timeout'];

interface Traits {
  /** The states that it may move to. */
  movesTo: readonly State[];
  /** Whether it counts toward capacity: not yet, now, or no longer. */
  serves: 'soon' | 'now' | 'no_longer';
  /** A killed machine bills until a look-up has shown it gone. */
  bills: 'always' | 'until_gone';
}

/** The legal moves, and what each state means. */
export const lifecycle: Record<State, Traits> = {
  loading: { movesTo: ['registered', 'killed'], serves: 'soon', bills: 'always' },
  registered: { movesTo: ['params_done', 'killed'], serves: 'soon', bills: 'always' },
  params_done: { movesTo: ['bench_done', 'killed'], serves: 'soon', bills: 'always' },
  bench_done: { movesTo: ['running', 'killed'], serves: 'soon', bills: 'always' },
  running: { movesTo: ['draining', 'killed'], serves: 'now', bills: 'always' },
  draining: { movesTo: ['killed'], serves: 'no_longer', bills: 'always' },
  killed: { movesTo: [], serves: 'no_longer', bills: 'until_gone' },
};

export const isTimed = (state: State): state is TimedState => state in stages;
export const isStarting = (state: State): boolean => lifecycle[state].serves === 'soon';
/** On its way out, or gone. */
export const isLeaving = (state: State): boolean => lifecycle[state].serves === 'no_longer';
export const mayMove = (from: State, to: State): boolean => lifecycle[from].movesTo.includes(to);

/** The stages between the rental and `running`, in order. */
export const startStages = states.filter(isTimed).filter(isStarting);

/** How far a rental has come, for sorting and comparing. */
export const rankOf = (state: State): number => states.indexOf(state);

export type StepRuling =
  | { kind: 'advance'; to: State }
  | { kind: 'repeated' }
  | { kind: 'skipped'; expected: ReportStep | null }
  | { kind: 'ended' };

/** What a machine's report of `step` means for an instance in `state`. */
export function ruleOnStep(state: State, step: ReportStep): StepRuling {
  if (state === 'killed') return { kind: 'ended' };
  if (isTimed(state) && stages[state].report === step) return { kind: 'advance', to: stages[state].next };
  const passed = states.slice(0, rankOf(state)).some((earlier) => isTimed(earlier) && stages[earlier].report === step);
  return passed ? { kind: 'repeated' } : { kind: 'skipped', expected: isTimed(state) ? stages[state].report : null };
}
