/** The planner's judgement calls, set with the backtest. Everything else it learns from the snapshot. */
export const tuning = {
  /** How long a machine is expected to be wanted, if it lives. */
  targetHorizonHours: 80,
  demandHorizonHours: 10,
  /** A proof that the fleet is short of, in multiples of a proof's usual price. */
  urgency: 2,
  /** In standard deviations. A start that disappoints is soon undone, and one that delights pays for days. */
  optimism: 0.3,
  /** The factor on the rate of the first machine of a GPU model, for what it teaches about the others. */
  untriedModelBonus: 1.5,

  /** A replacement must save this share of the old machine's price, after paying for the start. */
  leastSaving: 0.08,
  /** Under demand, it must also cut the price of a proof by this share. */
  demandSaving: 0.15,
  /** A swap within the budget must raise the rate of what it replaces by this share. */
  leastSwapGain: 0.1,
  /** A machine runs this long before it may be replaced, so that a new fleet comes to rest. */
  leastRunHours: 1 / 3,
  /** How many machines one plan may set out to replace. */
  mostReplaced: 20,
  /** A start that has its parameters counts at this share of its price, so that it is not cancelled on the last lap. */
  lateStartShare: 0.8,
  /** Under demand, a start is cancelled only if the fleet stays this far above the goal without it. */
  cancelMargin: 0.2,

  /** A purchase is sized for the mean forecast over this long, from when it will be running. */
  buyAheadHours: 1,
  /** Queues, in hours of arrivals: that which a purchase leaves, which keeps a machine, and which forces a purchase. */
  easyWaitHours: 0.3,
  keepWaitHours: 0.4,
  longestWaitHours: 0.5,
  /** The time in which a longer queue is worked off. */
  catchUpHours: 2,
  /** A machine is kept for load that comes within a start's time, plus this share of what a restart is worth. */
  keepAheadShare: 0.5,
  /** Replacements need a forecast that stays at this share of the goal for this long. */
  lastingShare: 0.85,
  lastingHours: 4,
} as const;
