import { describe, expect, it } from 'vitest';
import { appraiser, plan } from '../../../domain/planner/index.js';
import { aSnapshot, offerOn, offersOf, past, running, starting } from '../../support/planning.js';

const generic = { workload: 'generic' } as const;
const rateOf = (offer, config, instances = []) =>
  appraiser(aSnapshot(config, { instances, offers: [offer] })).offer(offer).expected_rate;

describe.each([2, 1792, 20_000])('at %i tasks an hour', (rate) => {
  const min_rate = rate / 10;

  it.each(['cuzk', 'generic'])("a machine's twin is rated like it, under workload=%s", (workload) => {
    expect(rateOf(offerOn(2), { workload, min_rate }, [running(offerOn(1), rate)]) / rate).toBeCloseTo(1, 2);
  });

  it('expected_rate sizes the first order, by GPUs and not by memory', () => {
    const config = { ...generic, min_rate, expected_rate: rate, target_proofs_hr: 7.5 * rate };
    expect(rateOf(offerOn(1, { cpu_ram_gb: 16, cpu_cores: 4 }), config)).toBe(rate);
    expect(rateOf(offerOn(1, { num_gpus: 4 }), config) / rate).toBeGreaterThan(3);
    expect(plan(aSnapshot(config, { offers: offersOf(20) })).launch).toHaveLength(8);
  });
});

describe('a workload of unknown speed', () => {
  const config = { ...generic, min_rate: 300, target_proofs_hr: 12_000 };
  const planWith = (instances) => plan(aSnapshot(config, { instances, offers: offersOf(30) }));

  it('gets a few machines, and the rest once two have been measured or no other is coming', () => {
    expect(planWith([]).launch).toHaveLength(4);
    const first = [1, 2, 3, 4].map((host) => starting(offerOn(host)));
    expect(planWith(first)).toMatchObject({
      launch: [],
      summary: expect.stringMatching(/waits for a first benchmark/),
    });
    const measured = [running(offerOn(1), 700), running(offerOn(2), 2100)];
    expect(planWith([measured[0], ...first.slice(1)]).launch).toEqual([]);
    expect(planWith([...measured, ...first.slice(2)]).launch.length).toBeGreaterThan(1);
    expect(planWith([running(offerOn(1), 2100)]).launch).toHaveLength(5);
  });

  it('goes on growing when no benchmark is run, and each machine counts as min_rate', () => {
    const instances = [running(offerOn(1, { num_gpus: 2 }), 300)];
    const untested = { ...config, run_command: 'work', target_proofs_hr: 900 };
    expect(plan(aSnapshot(untested, { instances, offers: offersOf(9) })).launch.length).toBeGreaterThan(0);
  });
});

describe('a broken host that passed its benchmark', () => {
  const others = [1, 2, 3, 4].map((host) => past(offerOn(host, { gpu_name: 'Other' }), 1000));

  it('says little about its kind', () => {
    const instances = [past(offerOn(5), 1000), past(offerOn(6), 300), ...others];
    expect(rateOf(offerOn(9), generic, instances)).toBeGreaterThan(850);
  });

  it('does not make a sound one look like a liar', () => {
    const sound = running(offerOn(5), 1800);
    const instances = [sound, past(offerOn(6), 390), ...others];
    expect(appraiser(aSnapshot(generic, { instances })).instance(sound).expected_rate).toBe(1800);
  });
});
