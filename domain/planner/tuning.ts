/** The planner's judgement calls, set with the backtest. Everything else it learns from the snapshot. */
export const tuning = {
  /** How long a machine is expected to be wanted, if it lives. */
  targetHorizonHours: 48,
  demandHorizonHours: 10,
  /** A replacement must save this share of the old machine's price, after paying for the start. */
  leastSaving: 0.08,
  /** A machine runs this long before it may be replaced, so that a new fleet comes to rest. */
  leastRunHours: 1 / 3,
  /** The share of the fleet that one plan may set out to replace. */
  replacedShare: 0.5,
  /** In standard deviations. A start that disappoints is soon undone, and one that delights pays for days. */
  optimism: 0.3,
  /** A proof that the fleet is short of, in multiples of a proof's usual price. */
  targetUrgency: 3,
  demandUrgency: 3,
  /** A swap within the budget must raise the rate of what it replaces by this share. */
  leastSwapGain: 0.1,

  /** Capacity for each task an hour that is forecast. */
  headroom: 1.03,
  /** A backlog of this much work is left alone. */
  easyBacklogHours: 0.2,
  /** The rest is worked off within this time. */
  catchUpHours: 2,
  /** No machine goes if the queue would then hold more work than this. */
  longestWaitHours: 0.5,
};
