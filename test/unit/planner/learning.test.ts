import { describe, expect, it } from 'vitest';
import type { Instance } from '../../../domain/instance/instance.js';
import type { Offer } from '../../../domain/market/offer.js';
import { hostId } from '../../../domain/market/offer.js';
import { appraiser, plan } from '../../../domain/planner/index.js';
import type { Appraisal, Snapshot } from '../../../domain/planner/snapshot.js';
import { aSnapshot, offerOn, offersOf, past, running, starting } from '../../support/planning.js';
import { aFailure, hoursAgo } from '../../support/rules.js';

const appraise = (offer: Offer, instances: Instance[] = [], config = {}): Appraisal =>
  appraiser(aSnapshot(config, { instances, offers: [offer] })).offer(offer);

const record = (firstHost: number, rates: number[], changes: Partial<Offer> = {}): Instance[] =>
  rates.map((rate, index) => past(offerOn(firstHost + index, changes), rate));

describe('the rate of an offer', () => {
  it("follows cuzk's limits on memory and cores while nothing has been measured", () => {
    const rateWith = (changes: Partial<Offer>): number =>
      appraise(offerOn(1, { dph: 0.35, cpu_cores: 96, ...changes })).expected_rate;
    for (const [cpu_ram_gb, published] of [
      [128, 24],
      [256, 68],
      [384, 84],
      [512, 95],
    ] as const) {
      expect(Math.abs(rateWith({ cpu_ram_gb }) / published - 1)).toBeLessThan(0.07);
    }
    expect(rateWith({ cpu_cores: 8 })).toBeLessThan(rateWith({}) / 2);
    expect(appraise(offerOn(1)).basis).toBe('prior');
  });

  it('is raised to a min_rate above every guess, until something has been measured', () => {
    const launches = (min_rate: number, instances: Instance[] = []): number =>
      plan(aSnapshot({ target_proofs_hr: 100, min_rate }, { instances, offers: offersOf(6) })).launch.length;
    expect(launches(150)).toBeGreaterThan(0);
    expect(launches(5000)).toBe(0);
    expect(launches(150, record(10, [60, 62, 64]))).toBe(0);
  });

  it('does not depend on what a GPU is called', () => {
    expect(appraise(offerOn(1, { gpu_name: 'H100 SXM' }))).toEqual(appraise(offerOn(1, { gpu_name: 'GTX 1060' })));
  });

  it('comes from similar hardware, whatever the prices suggest', () => {
    const [cheap, costly] = [
      { gpu_name: 'A', dph: 0.2 },
      { gpu_name: 'B', dph: 0.8 },
    ];
    const instances = [...record(10, [190, 200, 210, 200], cheap), ...record(20, [48, 50, 52, 50], costly)];
    expect(appraise(offerOn(1, cheap), instances).basis).toBe('similar');
    expect(appraise(offerOn(1, cheap), instances).expected_rate).toBeGreaterThan(170);
    expect(appraise(offerOn(1, costly), instances).expected_rate).toBeLessThan(60);
  });

  it("comes from the host's own record first, and real throughput outranks a benchmark", () => {
    const others = record(10, [100, 100, 100]);
    expect(appraise(offerOn(1), [...others, past(offerOn(1), 140)])).toMatchObject({
      expected_rate: 140,
      basis: 'host',
    });
    expect(appraise(offerOn(1), [...others, past(offerOn(1), 140, { observed_rate: 60 })]).expected_rate).toBe(60);
  });

  it("carries a host's speed over to its other sizes", () => {
    const double = { num_gpus: 2, cpu_ram_gb: 512, cpu_cores: 64 };
    const instances = [...record(10, [70, 70, 70, 70]), past(offerOn(1), 100)];
    const usual = appraise(offerOn(2, double), instances).expected_rate;
    expect(appraise(offerOn(1, double), instances).expected_rate).toBeGreaterThan(1.15 * usual);
  });

  it('uses an imported benchmark', () => {
    const host_rates = [
      { host: hostId(offerOn(1)), gpu_name: 'RTX 4090', num_gpus: 1, bench_rate: 123, measured_at: hoursAgo(900) },
    ];
    expect(appraiser(aSnapshot({}, { offers: [offerOn(1)], host_rates })).offer(offerOn(1)).expected_rate).toBe(123);
  });

  it('shrugs off one broken host, but not a GPU model that keeps failing', () => {
    const failed = (host: number): Instance =>
      aFailure(30, { offer: offerOn(host), bench_rate: 12, kill_cause: 'bench_failed' });
    expect(appraise(offerOn(1), [...record(10, [100, 100, 100]), failed(20)]).expected_rate).toBeGreaterThan(88);
    expect(appraise(offerOn(1), [failed(20)]).unfit).toBeNull();
    const other = offerOn(2, { gpu_name: 'Other' });
    const instances = [failed(20), failed(21), failed(22), past(other, 100)];
    const { offer } = appraiser(aSnapshot({}, { instances, offers: [offerOn(1), other] }));
    expect(offer(offerOn(1)).unfit).toMatch(/below its pass mark 30/);
  });

  it('is not held to cuzk in a market where no machine could run it', () => {
    expect(appraise(offerOn(1, { cpu_ram_gb: 32, cpu_cores: 8 })).unfit).toBeNull();
  });
});

describe('the failed benchmarks of a broken image', () => {
  const offers = [1, 2, 3, 4, 5, 6].map((host) => offerOn(host));
  const failures = (changes: Partial<Instance> = {}): Instance[] =>
    offers.map((offer) => aFailure(30, { offer, bench_rate: 1, kill_cause: 'bench_failed', ...changes }));
  const planAfter = (rest: Partial<Snapshot>) => plan(aSnapshot({ target_proofs_hr: 150 }, { offers, ...rest }));

  it('never make the whole market unfit, so that a probe still goes', () => {
    expect(planAfter({ instances: failures() }).launch).toHaveLength(1);
    expect(planAfter({ instances: failures(), offers: offersOf(5) }).launch).toHaveLength(1);
  });

  it('teach nothing once they are forgiven', () => {
    expect(planAfter({ instances: failures(), failures_forgiven_at: hoursAgo(1) })).toEqual(planAfter({}));
  });

  it('teach nothing once they are found blameless', () => {
    const instances = failures({ blameless: true });
    expect(appraise(offerOn(1), instances)).toEqual(appraise(offerOn(1)));
  });
});

describe('the cost of a proof', () => {
  it.each([
    ['a costly download', { usd_per_gb_down: 0.03 }],
    ['a slow link', { inet_down_mbps: 320 }],
    ['low reliability', { reliability: 0.9 }],
  ])('is higher with %s', (_name, changes) => {
    expect(appraise(offerOn(1, changes)).usd_per_proof).toBeGreaterThan(1.02 * appraise(offerOn(1)).usd_per_proof);
  });

  it('is higher where starts have been slow, or machines die young', () => {
    const costAfter = (changes: Partial<Instance>): number =>
      appraise(
        offerOn(1),
        [10, 11, 12, 13, 14, 15].map((host) => past(offerOn(host), 100, changes)),
      ).usd_per_proof;
    expect(costAfter({ launched_at: hoursAgo(52) })).toBeGreaterThan(1.04 * costAfter({}));
    expect(costAfter({ killed_at: hoursAgo(46), kill_cause: 'disappeared' })).toBeGreaterThan(1.02 * costAfter({}));
  });
});

describe('the chance of arriving', () => {
  it('falls with the failures of the market, and further with those of the host', () => {
    const successes = record(10, [100, 100, 100, 100]);
    const failures = [20, 21, 22, 23].map((host) => aFailure(100, { offer: offerOn(host) }));
    const chance = (host: number, instances: Instance[]): number => appraise(offerOn(host), instances).arrival_chance;
    expect(chance(1, [...successes, ...failures])).toBeLessThan(chance(1, successes) - 0.15);
    expect(chance(20, [...successes, ...failures])).toBeLessThan(chance(1, [...successes, ...failures]) - 0.3);
  });

  it('rises as a start proceeds, and collapses when it hangs', () => {
    const chance = (changes: Partial<Instance>): number =>
      appraiser(aSnapshot({})).instance(starting(offerOn(1), changes)).arrival_chance;
    expect(chance({ state: 'params_done' })).toBeGreaterThan(chance({}));
    expect(chance({ state: 'bench_done', bench_rate: 80 })).toBeGreaterThan(0.98);
    expect(chance({ state: 'registered', state_since: hoursAgo(1.45) })).toBeLessThan(0.4);
    expect(appraiser(aSnapshot({})).instance(running(offerOn(1), 80)).arrival_chance).toBe(1);
  });
});

describe('an offer is unfit', () => {
  it('when its link cannot fetch params_gb within params_timeout', () => {
    const slow = offerOn(1, { inet_down_mbps: 200 });
    expect(appraise(slow).unfit).toMatch(/over params_timeout 1h30m/);
    expect(appraise(slow, [], { params_gb: 20 }).unfit).toBeNull();
    expect(appraise(slow, [], { params_timeout: 4 * 3600 }).unfit).toBeNull();
  });

  it('but not for its link when no link could meet the timeout', () => {
    expect(appraise(offerOn(1, { inet_down_mbps: 200 }), [], { params_timeout: 20 }).unfit).toBeNull();
  });

  it('while its host is shunned', () => {
    expect(appraise(offerOn(1), [aFailure(1, { offer: offerOn(1) })]).unfit).toMatch(/host failed.*5h/);
    expect(appraise(offerOn(1), [aFailure(7, { offer: offerOn(1) })]).unfit).toBeNull();
  });

  it('when max_usd_per_proof puts its pass mark out of reach', () => {
    expect(appraise(offerOn(1, { dph: 2 }), [], { max_usd_per_proof: 0.008 }).unfit).toMatch(/pass mark 250/);
  });
});
