export const states = [
  'loading',
  'registered',
  'params_done',
  'bench_done',
  'resuming',
  'running',
  'draining',
  'outbid',
  'parked',
  'killed',
] as const;
export type State = (typeof states)[number];

/** All that a fleet without bids and parking has, and all that a machine is ever told. */
export type BasicState = Exclude<State, 'parked' | 'outbid' | 'resuming'>;

interface Stage {
  /** What the machine reports to leave the stage. */
  report: string;
  next: State;
}

/** The states that a machine reports its way out of. */
export const stages = {
  loading: { report: 'register', next: 'registered' },
  registered: { report: 'param-done', next: 'params_done' },
  params_done: { report: 'bench-done', next: 'bench_done' },
  bench_done: { report: 'running', next: 'running' },
  draining: { report: 'drained', next: 'killed' },
} as const satisfies Partial<Record<State, Stage>>;

export type ReportStep = (typeof stages)[keyof typeof stages]['report'];

/** The stages between the rental and `running`, in order. */
export const startStages = ['loading', 'registered', 'params_done', 'bench_done'] as const;
export type StartStage = (typeof startStages)[number];

/** The states that have a timer: the setting that limits the time in each, and what it waits for. */
export const timers = {
  loading: { timeout: 'load_timeout', awaited: '/register' },
  registered: { timeout: 'params_timeout', awaited: '/param-done' },
  params_done: { timeout: 'bench_timeout', awaited: '/bench-done' },
  bench_done: { timeout: 'start_timeout', awaited: '/running' },
  resuming: { timeout: 'resume_timeout', awaited: 'return to work' },
  draining: { timeout: 'drain_timeout', awaited: '/drained' },
  outbid: { timeout: 'park_timeout', awaited: 'winning bid' },
  parked: { timeout: 'park_timeout', awaited: 'unpark' },
} as const satisfies Partial<Record<State, { timeout: `${string}_timeout`; awaited: string }>>;

export type TimedState = keyof typeof timers;

interface Traits {
  /** The states that it may move to. */
  movesTo: readonly State[];
  /** Whether it counts toward capacity: once it has started, once it is back, now, not while it is stopped, or no longer. */
  serves: 'soon' | 'again' | 'now' | 'stopped' | 'no_longer';
  /** A killed machine bills until a look-up has shown it gone. */
  bills: 'always' | 'until_gone';
}

/** The legal moves, and what each state means. A running machine is found `parked` only after a restore. */
export const lifecycle: Record<State, Traits> = {
  loading: { movesTo: ['registered', 'outbid', 'killed'], serves: 'soon', bills: 'always' },
  registered: { movesTo: ['params_done', 'outbid', 'killed'], serves: 'soon', bills: 'always' },
  params_done: { movesTo: ['bench_done', 'outbid', 'killed'], serves: 'soon', bills: 'always' },
  bench_done: { movesTo: ['running', 'draining', 'outbid', 'killed'], serves: 'soon', bills: 'always' },
  resuming: {
    movesTo: ['registered', 'params_done', 'bench_done', 'running', 'outbid', 'parked', 'killed'],
    serves: 'again',
    bills: 'always',
  },
  running: { movesTo: ['draining', 'outbid', 'parked', 'killed'], serves: 'now', bills: 'always' },
  draining: { movesTo: ['parked', 'killed'], serves: 'no_longer', bills: 'always' },
  outbid: { movesTo: ['loading', 'resuming', 'killed'], serves: 'stopped', bills: 'always' },
  parked: { movesTo: ['resuming', 'killed'], serves: 'stopped', bills: 'always' },
  killed: { movesTo: [], serves: 'no_longer', bills: 'until_gone' },
};

export const isTimed = (state: State): state is TimedState => state in timers;
export const isStarting = (state: State): state is StartStage => lifecycle[state].serves === 'soon';
/** Parked or outbid: it keeps its disk, and does no work. */
export const isStopped = (state: State): state is 'parked' | 'outbid' => lifecycle[state].serves === 'stopped';
/** Stopped, or on its way back from that. */
export const isInterrupted = (state: State): state is Exclude<State, BasicState> =>
  isStopped(state) || state === 'resuming';
/** On its way out, or gone. */
export const isLeaving = (state: State): boolean => lifecycle[state].serves === 'no_longer';
export const mayMove = (from: State, to: State): boolean => lifecycle[from].movesTo.includes(to);

/** For sorting. Among the basic states, how far a rental has come. */
export const rankOf = (state: State): number => states.indexOf(state);

export type StepRuling =
  | { kind: 'advance'; to: State }
  | { kind: 'repeated' }
  | { kind: 'skipped'; expected: ReportStep | null }
  | { kind: 'ended' };

/** What a machine's report of `step` means for an instance in `state`. */
export function ruleOnStep(state: BasicState, step: ReportStep): StepRuling {
  if (state === 'killed') return { kind: 'ended' };
  const stage = state === 'running' ? null : stages[state];
  if (stage?.report === step) return { kind: 'advance', to: stage.next };
  const passed = startStages.some((earlier) => rankOf(earlier) < rankOf(state) && stages[earlier].report === step);
  return passed ? { kind: 'repeated' } : { kind: 'skipped', expected: stage?.report ?? null };
}
