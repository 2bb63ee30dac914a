import { refuseLaunch, refusePark, refuseUnpark } from '../../domain/budget/guard.js';
import { afterLaunch, type LimitUsage, limitUsage } from '../../domain/budget/usage.js';
import { type Instance, isBid, isBilling } from '../../domain/instance/instance.js';
import { isLeaving } from '../../domain/instance/lifecycle.js';
import { isStock, type Offer, termsOf } from '../../domain/market/offer.js';
import type { Snapshot } from '../../domain/planner/snapshot.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { hourMs, toIso } from '../../domain/time.js';
import { TaskQueue } from './queue.js';
import { type Usage, VirtualRental } from './rentals.js';
import { type Orders, type Policy, type Trial, tickMs, ticksPerHour } from './scenario.js';

/** One tick, in rates an hour. */
export interface Moment {
  /** The target, or the rate at which tasks really arrive. */
  wanted: number;
  capacity: number;
  usdPerHour: number;
}

export interface Outcome {
  /** Proofs up to the target, or tasks done. Capacity beyond that delivers nothing. */
  delivered: number;
  /** The share of the target held, or of tasks done within an hour. */
  service: number;
  /** `idle` is the running machines' price for capacity that delivered nothing. */
  usd: Record<'proving' | 'idle' | 'starting' | 'downloads' | 'draining' | 'stopped', number>;
  /** Launches, parks and unparks that the guard refused. */
  refused: number;
  instances: Instance[];
  moments: Moment[];
}

export const totalUsd = (usd: Record<string, number>): number =>
  Object.values(usd).reduce((sum, each) => sum + each, 0);

const firstMs = Date.parse('2026-01-05T00:00:00Z');

class VirtualFleet {
  readonly instances: Instance[] = [];
  refused = 0;
  private live: VirtualRental[] = [];

  constructor(private readonly trial: Trial) {}

  get occupiedHosts(): Set<Offer['machine_id']> {
    return new Set(this.live.flatMap(({ instance }) => instance.offer.machine_id ?? []));
  }

  /** Launches go first, so that they cannot use the budget of a machine that is stopped in the same breath. */
  obey({ launch, stop, park = [], unpark = [] }: Orders, snapshot: Snapshot, settings: Settings): void {
    const usage = (): LimitUsage => limitUsage(snapshot, settings);
    this.change(
      unpark,
      (each) => each.state === 'parked' && !refuseUnpark(usage(), each, settings, 'agent'),
      (rental) => rental.unpark(this.isFree(rental.instance, snapshot)),
    );
    if (launch.length > 0) this.launch(launch, snapshot, settings);
    this.change(
      park,
      (each) => each.state === 'running' && !isBid(each) && !refusePark(usage(), settings),
      (rental) => rental.park(),
    );
    for (const rental of this.live) {
      const { uuid, state } = rental.instance;
      if (!isLeaving(state) && stop.some((each) => each.uuid === uuid)) rental.stop();
    }
  }

  advance(untilMs: number): Usage {
    const usage = { proofs: 0, usd: { starting: 0, downloads: 0, running: 0, draining: 0, stopped: 0 } };
    for (const rental of this.live) rental.advance(untilMs, usage);
    this.live = this.live.filter(({ instance }) => isBilling(instance));
    return usage;
  }

  /** A parked machine can start when its host could be rented anew, so that parking and destroying meet the same luck. */
  private isFree({ offer }: Instance, { now }: Snapshot): boolean {
    const hour = Math.floor((Date.parse(now) - firstMs) / hourMs);
    return this.trial.market.search(hour, new Set()).some(({ machine_id }) => machine_id === offer.machine_id);
  }

  private change(
    orders: Orders['stop'],
    isAllowed: (instance: Instance) => boolean,
    act: (rental: VirtualRental) => void,
  ): void {
    for (const { uuid } of orders) {
      const rental = this.live.find(({ instance }) => instance.uuid === uuid);
      if (rental !== undefined && isAllowed(rental.instance)) act(rental);
      else this.refused++;
    }
  }

  private launch(orders: Orders['launch'], snapshot: Snapshot, settings: Settings): void {
    let usage = limitUsage(snapshot, settings);
    for (const { offer_id, bid_dph = null } of orders) {
      const offer = snapshot.offers.find((each) => each.offer_id === offer_id);
      if (
        !offer ||
        this.occupiedHosts.has(offer.machine_id) ||
        refuseLaunch(usage, termsOf({ offer, bid_dph }), settings, 'agent')
      ) {
        this.refused++;
        continue;
      }
      usage = afterLaunch(usage, termsOf({ offer, bid_dph }), settings);
      const [{ market }, attempt] = [this.trial, attemptsOn(offer, this.instances)];
      const luck = { fate: market.fate(offer, attempt), spells: market.spells(offer, attempt) };
      const rental = new VirtualRental(
        this.instances.length + 1,
        { offer, bid_dph },
        luck,
        settings,
        Date.parse(snapshot.now),
      );
      this.live.push(rental);
      this.instances.push(rental.instance);
    }
  }
}

/** The rentals so far of the offer's host or, if it is stock, of the offer. */
export const attemptsOn = (wanted: Offer, instances: readonly Instance[]): number =>
  instances.filter(({ offer }) =>
    isStock(wanted) ? offer.offer_id === wanted.offer_id : offer.machine_id === wanted.machine_id,
  ).length;

/** Runs a policy through a trial. It sees only the fields of a snapshot that the public contract names. */
export function play(trial: Trial, policy: Policy): Outcome {
  const decide = policy.start(trial);
  const fleet = new VirtualFleet(trial);
  const queue = trial.workload && new TaskQueue(trial.workload);
  const usd = { proving: 0, idle: 0, starting: 0, downloads: 0, draining: 0, stopped: 0 };
  const moments: Moment[] = [];
  let [delivered, wantedProofs] = [0, 0];
  let config = trial.settings;
  let changedAt: string | undefined;

  for (let tick = 0; tick < trial.ticks; tick++) {
    const nowMs = firstMs + tick * tickMs;
    const target = trial.targetAt(tick);
    if (target < config.target_proofs_hr) changedAt = toIso(nowMs);
    if (target !== config.target_proofs_hr) config = { ...config, target_proofs_hr: target };
    const snapshot = {
      now: toIso(nowMs),
      config,
      instances: fleet.instances,
      offers: trial.market.search(Math.floor(tick / ticksPerHour), fleet.occupiedHosts),
      demand: queue?.demand,
      config_changed_at: changedAt,
    };
    fleet.obey(decide(snapshot, tick), snapshot, config);

    const usage = fleet.advance(nowMs + tickMs);
    const proofs = queue ? queue.serve(usage.proofs) : Math.min(usage.proofs, target / ticksPerHour);
    const provingUsd = proofs === 0 ? 0 : (usage.usd.running * proofs) / usage.proofs;
    usd.proving += provingUsd;
    usd.idle += usage.usd.running - provingUsd;
    for (const kind of ['starting', 'downloads', 'draining', 'stopped'] as const) usd[kind] += usage.usd[kind];
    delivered += proofs;
    wantedProofs += target / ticksPerHour;
    moments.push({
      wanted: trial.workload?.rates[tick] ?? target,
      capacity: usage.proofs * ticksPerHour,
      usdPerHour: totalUsd(usage.usd) * ticksPerHour,
    });
  }
  const service = queue?.service ?? (wantedProofs === 0 ? 1 : delivered / wantedProofs);
  return { delivered, service, usd, refused: fleet.refused, instances: fleet.instances, moments };
}
