import type { Instance } from '../../../domain/instance/instance.js';
import { clamp, sumOf } from '../../../domain/planner/statistics.js';
import { type Decide, type Orders, type Policy, ticksPerHour } from '../scenario.js';
import { type Shopper, shopper } from './shopper.js';

/** How a rival turns demand into a load. Under `scaling=target` the load is the target. */
export interface LoadSettings {
  /** The ticks over which arrivals are averaged. */
  windowTicks: number;
  /** The share of its capacity that the fleet should use. */
  utilisation: number;
  /** The time in which the queue should be worked off. */
  queueHours: number;
}

type View = Parameters<Decide>[0];

const usualReplicaRate = 80;

function loadOf({ config, demand }: View, { windowTicks, utilisation, queueHours }: LoadSettings): number {
  if (config.scaling === 'target' || demand === undefined) return config.target_proofs_hr;
  const recent = demand.arrivals.slice(-windowTicks);
  const arrivalRate = (sumOf(recent, (tasks) => tasks) * ticksPerHour) / Math.max(1, recent.length);
  return clamp(arrivalRate / utilisation + demand.pending / queueHours, config.min_proofs_hr, config.target_proofs_hr);
}

/**
 * The per-replica target is kept at the mean of the running machines, which is more than a fixed setting could do.
 * Counting starts too would make each launch change the count that called for it.
 */
function replicaRate({ fleet, rateOf }: Shopper): number {
  const running = fleet.filter(({ state }) => state === 'running');
  const known = running.length > 0 ? running : fleet;
  return known.length === 0 ? usualReplicaRate : sumOf(known, rateOf) / known.length;
}

const worstFirst = ({ fleet, rateOf }: Shopper): Instance[] =>
  fleet.toSorted((a, b) => rateOf(a) / a.offer.dph - rateOf(b) / b.offer.dph);

/** Starting machines go first. Then the worst value, although both rivals would take the newest. */
function scaleTo(replicas: number, shop: Shopper): Orders {
  const order = worstFirst(shop).sort((a, b) => Number(a.state === 'running') - Number(b.state === 'running'));
  return {
    launch: shop.buy((machines) => shop.fleet.length + machines < replicas),
    stop: order.slice(0, Math.max(0, shop.fleet.length - replicas)),
  };
}

/** vast-manager's rule: hold projected capacity at the goal, and stop the worst machines that it can do without. */
export const predecessor = (load: LoadSettings, holdTicks: number): Policy => ({
  name: 'predecessor',
  role: 'rival',
  start() {
    const goals: number[] = [];
    return (snapshot) => {
      const shop = shopper(snapshot);
      const goal = loadOf(snapshot, load);
      goals.push(goal);
      const delayTicks = Math.ceil((snapshot.config.scale_down_delay / 3600) * ticksPerHour);
      const keep = Math.max(...goals.slice(-1 - Math.max(delayTicks, snapshot.demand ? holdTicks : 0)));
      const projected = sumOf(shop.fleet, shop.rateOf);
      let spare = projected - keep;
      const stop = worstFirst(shop).filter((instance) => {
        if (shop.rateOf(instance) > spare + 1e-6) return false;
        spare -= shop.rateOf(instance);
        return true;
      });
      return { launch: shop.buy((_machines, rate) => projected + rate < goal), stop };
    };
  },
});

/** Kubernetes' autoscaler on an external metric. Its limit on growth is per 15 s, and never binds within a tick. */
export const hpa = (load: LoadSettings, stabilisationTicks: number): Policy => ({
  name: 'HPA',
  role: 'rival',
  start() {
    const recommendations: number[] = [];
    return (snapshot) => {
      const shop = shopper(snapshot);
      const replicas = shop.fleet.length;
      const wanted = loadOf(snapshot, load) / replicaRate(shop);
      const recommended = replicas > 0 && Math.abs(wanted / replicas - 1) <= 0.1 ? replicas : Math.ceil(wanted);
      recommendations.push(recommended);
      const highest = Math.max(...recommendations.slice(-1 - (snapshot.demand ? stabilisationTicks : 1)));
      return scaleTo(Math.max(recommended, Math.min(replicas, highest)), shop);
    };
  },
});

/** SkyServe's request-rate autoscaler: a candidate must stand for 300 s to scale up, and for longer to scale down. */
export const skyServe = (load: LoadSettings, downscaleTicks: number): Policy => ({
  name: 'SkyServe',
  role: 'rival',
  start() {
    let [replicas, streak, lastTarget] = [0, 0, 0];
    return (snapshot) => {
      const shop = shopper(snapshot);
      const candidate = Math.ceil(loadOf(snapshot, load) / replicaRate(shop));
      const direction = Math.sign(candidate - replicas);
      streak = Math.sign(streak) === direction ? streak + direction : direction;
      const isUpdate = snapshot.config.target_proofs_hr !== lastTarget;
      lastTarget = snapshot.config.target_proofs_hr;
      if (replicas === 0 || isUpdate || streak > 1 || -streak > (snapshot.demand ? downscaleTicks : 4)) {
        [replicas, streak] = [candidate, 0];
      }
      return scaleTo(replicas, shop);
    };
  },
});
