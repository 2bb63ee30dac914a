/** The planner's judgement calls. Everything else it learns from the snapshot. */
export const tuning = {
  /** How long a machine is expected to be wanted, if it lives. */
  targetHorizonHours: 40,
  demandHorizonHours: 10,
  /** A proof that the fleet is short of, in multiples of a proof's usual price. */
  urgency: 1,
  /** In standard deviations. A start that disappoints is soon undone, and one that delights pays for days. */
  optimism: 0.3,
  /** The factor on the rate of the first machine of a GPU model, for what it teaches about the others. */
  untriedModelBonus: 1.5,
  /** How many machines are rented to find out what the workload's rates are like, if nothing tells. */
  firstWave: 4,

  /** A start that is this likely to arrive counts in full, so that no machine is rented for a fraction of a failure. */
  likelyChance: 0.8,
  /** The share of the target that may stay open, up to a third of a machine. */
  smallGap: 0.02,
  /** What capacity beyond the goal is worth, as a share of its usual price. */
  spareWorth: 0.55,
  /** A replacement must save this share of the old machine's price, after paying for the start. */
  leastSaving: 0.08,
  /** The same under demand, which moves before a small saving has paid. */
  leastDemandSaving: 0.15,
  /** A swap within the limits must raise the rate of what it replaces by this share. */
  leastSwapGain: 0.1,
  /** Nine tenths of the fleet run this long before any machine is replaced, so that a new fleet comes to rest. */
  leastRunHours: 1 / 3,
  /** For this long a host that was given up is rented only to fill a gap. */
  restHours: 6,
  /** How many machines one plan may set out to replace. */
  mostReplaced: 20,
  /** With an unchanged goal, a start is cancelled only if the fleet has this many times the goal without it. */
  cancelFactor: 2,

  /** What covering a lost bid costs, in multiples of its price for the hours lost: at a target, and with a queue. */
  lossCover: 2,
  queuedLossCover: 0.6,
  /** The work in hand that a lost bid takes with it, and the time to notice. */
  lostWorkHours: 0.15,
  /** The share of a target that lost bids may leave open on average. */
  lossShare: 0.013,
  /** After this long a host's bids count half. */
  bidMemoryMs: 7 * 86_400_000,
  /** From a start until the machine works again. */
  resumeHours: 0.15,
  /** The chances that an outbid machine comes back soon, and that a parked one's GPUs are free. The second is learned. */
  resumeChance: 0.25,
  unparkChance: 0.55,
  /** For this long a machine that returns is taken to save what it saves at first. */
  returnHours: 8,
  longestOutbidHours: 2,
  leastParkHours: 1,
  /** A refused start is tried again after this long. */
  retryHours: 0.5,
  /** How long capacity is taken to stay needless, when no daily pattern tells: under demand, and at a lowered target. */
  dipHours: 8,
  loweredHours: 16,

  /** A scheduled raise is rented for a slow start ahead, and this share of a usual one for the starts that fail early. */
  secondTryShare: 0.5,
  /** And `agent_interval` ahead of that, up to this long, for a run that comes late. */
  longestNoticeHours: 1 / 12,

  /** A purchase is sized for the mean forecast over this long, from when it will be running. */
  buyAheadHours: 0.25,
  /** Queues, in hours of arrivals: that which a purchase leaves, which keeps a machine, and which forces a purchase. */
  easyWaitHours: 0.55,
  keepWaitHours: 0.65,
  longestWaitHours: 0.75,
  /** Without arrivals to go by, the fleet is sized to work off the queue in this time. */
  blindWaitHours: 0.5,
  /** Few arrivals come unevenly. In standard deviations of an hour's: off those queues, and onto what is kept. */
  queueSigmas: 2,
  keepSigmas: 0.5,
  /** The time in which a longer queue is worked off. */
  catchUpHours: 1.5,
  /** Replacements need a forecast that stays at this share of the goal for this long. */
  lastingShare: 0.7,
  lastingHours: 3,
} as const;
