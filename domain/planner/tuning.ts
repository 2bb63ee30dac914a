/** The planner's judgement calls, set with the backtest. Everything else it learns from the snapshot. */
export const tuning = {
  /** How long a machine is expected to be wanted, if it lives. */
  targetHorizonHours: 48,
  demandHorizonHours: 10,
  /** A replacement must save this share of the old machine's price, after paying for the start. */
  leastSaving: 0.08,
  /** A machine runs this long before it may be replaced, so that a new fleet comes to rest. */
  leastRunHours: 1 / 3,
  /** How many machines one plan may set out to replace. */
  mostReplaced: 20,
  /** In standard deviations. A start that disappoints is soon undone, and one that delights pays for days. */
  optimism: 0.3,
  /** A proof that the fleet is short of, in multiples of a proof's usual price. */
  targetUrgency: 3,
  demandUrgency: 3,
  /** A swap within the budget must raise the rate of what it replaces by this share. */
  leastSwapGain: 0.1,

  buyAheadHours: 1,
  easyWaitHours: 0.2,
  catchUpHours: 2,
  longestWaitHours: 0.5,
  keepFromHours: 0,
  keepAhead: 0.5,
  keepHeadroom: 1.0,
  lastingHours: 4,
  lastingShare: 0.85,
  demandSaving: 0.15,
  cancelMargin: 0.2,
  both: 1,
  keepRank: 2,
  startKeep: 0.8,
  jointFill: 1,
  trialHope: 1.3,
  hostSpread: 0.2,
  gpuVar: 2,
  shapeVar: 1,
  priceHint: 0.4,
};
