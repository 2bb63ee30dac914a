import type { PaceKeeper } from '../../domain/market/provider.js';

export interface Pacer<Endpoint extends string> {
  /** Resolves when a call may go. Urgent calls go before the others, and each kind in the order of asking. */
  turn(endpoint: Endpoint, isUrgent?: boolean): Promise<void>;
  /** Gives no turn for a while, after the market has complained. */
  holdOff(endpoint: Endpoint, forMs: number): void;
  /** The calls that wait for a turn and are not urgent. */
  waiting(endpoint: Endpoint): number;
}

export const noPacing: Pacer<string> = { turn: async () => {}, holdOff: () => {}, waiting: () => 0 };

/** Keeps the pace of one process, for commands that have no database. */
export function localPace(): PaceKeeper {
  const nextTurnsMs = new Map<string, number>();
  return {
    async claim(endpoint, gapMs) {
      const nowMs = performance.now();
      const waitMs = Math.max(0, Math.ceil((nextTurnsMs.get(endpoint) ?? 0) - nowMs));
      if (waitMs === 0) nextTurnsMs.set(endpoint, nowMs + gapMs);
      return waitMs;
    },
  };
}

const keeperPatienceMs = 2000;

interface Lane {
  urgent: (() => void)[];
  ordinary: (() => void)[];
  heldUntilMs: number;
  lastTurnMs: number;
  isServed: boolean;
}

/** The shared keeper's answer, or 0 when it has none: machines must still be destroyed while the database is away. */
async function sharedWaitMs(keeper: PaceKeeper, endpoint: string, gapMs: number): Promise<number> {
  let timer: NodeJS.Timeout | undefined;
  try {
    const impatience = new Promise<number>((giveUp) => {
      timer = setTimeout(giveUp, keeperPatienceMs, 0);
    });
    // A longer wait than one gap can only come from a clock that has jumped.
    return Math.min(gapMs, await Promise.race([impatience, keeper.claim(endpoint, gapMs)]));
  } catch {
    return 0;
  } finally {
    clearTimeout(timer);
  }
}

/** Keeps `gapMs` between two calls of an endpoint, over all the processes that share `keeper`. */
export function gapPacer<Endpoint extends string>(
  keeper: PaceKeeper,
  gapMs: (endpoint: Endpoint) => number,
): Pacer<Endpoint> {
  const lanes = new Map<Endpoint, Lane>();

  function laneOf(endpoint: Endpoint): Lane {
    const lane = lanes.get(endpoint) ?? {
      urgent: [],
      ordinary: [],
      heldUntilMs: 0,
      lastTurnMs: Number.NEGATIVE_INFINITY,
      isServed: false,
    };
    lanes.set(endpoint, lane);
    return lane;
  }

  async function serve(endpoint: Endpoint, lane: Lane): Promise<void> {
    lane.isServed = true;
    while (lane.urgent.length + lane.ordinary.length > 0) {
      const ownWaitMs = Math.max(lane.heldUntilMs, lane.lastTurnMs + gapMs(endpoint)) - performance.now();
      const waitMs = ownWaitMs > 0 ? ownWaitMs : await sharedWaitMs(keeper, endpoint, gapMs(endpoint));
      if (waitMs > 0) {
        await new Promise((wake) => setTimeout(wake, Math.ceil(waitMs)));
        continue;
      }
      lane.lastTurnMs = performance.now();
      // Chosen only now, so that an urgent call that came during the wait gets this very turn.
      (lane.urgent.shift() ?? lane.ordinary.shift())?.();
    }
    lane.isServed = false;
  }

  return {
    async turn(endpoint, isUrgent = false) {
      const lane = laneOf(endpoint);
      await new Promise<void>((go) => {
        (isUrgent ? lane.urgent : lane.ordinary).push(go);
        if (!lane.isServed) void serve(endpoint, lane);
      });
    },
    holdOff(endpoint, forMs) {
      const lane = laneOf(endpoint);
      lane.heldUntilMs = Math.max(lane.heldUntilMs, performance.now() + forMs);
    },
    waiting: (endpoint) => laneOf(endpoint).ordinary.length,
  };
}
