import { describe, expect, it } from 'vitest';
import { failurePause, shunnedHosts } from '../../../domain/health/failures.js';
import { hostId } from '../../../domain/market/offer.js';
import { hourMs } from '../../../domain/time.js';
import { aFailure, anInstance, anOffer, hoursAgo, nowMs, settingsWith } from '../../support/rules.js';

const settings = settingsWith({ max_failed_launches: 3, probe_delay: 3600, probation: 900, shun_time: 3600 });
const pauseOf = (instances, forgivenAt?) => failurePause(instances, settings, nowMs, forgivenAt);
const threeFailures = (hours, changes = {}) => [0, 1, 2].map(() => aFailure(hours, changes));

describe('failed launches', () => {
  it('pause launching at the limit, however well the older machines run', () => {
    expect(pauseOf([anInstance(), aFailure(0.2), aFailure(0.1)])).toBeNull();
    expect(pauseOf([anInstance(), ...threeFailures(0.5)])).toMatchObject({ mayProbe: false, until: hoursAgo(-0.5) });
  });

  it('count only while they come in a row', () => {
    expect(pauseOf([aFailure(3), aFailure(2), anInstance({ running_at: hoursAgo(1.5) }), aFailure(1)])).toBeNull();
  });

  it('leave out machines that were stopped, and those that died after a good life', () => {
    expect(pauseOf(threeFailures(0.1, { kill_cause: 'manual' }))).toBeNull();
    expect(pauseOf(threeFailures(0.1, { running_at: hoursAgo(5) }))).toBeNull();
  });

  it('include a fleet that kept crashing, although the grace let it outlive its probation', () => {
    const crashed = { running_at: hoursAgo(1.3), kill_cause: 'unhealthy' };
    expect(pauseOf(threeFailures(0.1, { ...crashed, blameless: true }))?.mayProbe).toBe(false);
    expect(pauseOf(threeFailures(0.1, crashed))).toBeNull();
  });

  it('allow one probe at a time, and double the wait after each', () => {
    expect(pauseOf(threeFailures(1.1))?.mayProbe).toBe(true);
    expect(pauseOf([...threeFailures(1.1), anInstance({ state: 'loading', running_at: null })])?.mayProbe).toBe(false);
    expect(pauseOf([...threeFailures(5), aFailure(1.5)])?.until).toBe(hoursAgo(-0.5));
  });

  it('do not lengthen the wait because many were launched together', () => {
    expect(pauseOf([...threeFailures(0.5), ...threeFailures(0.5)])?.until).toBe(hoursAgo(-0.5));
  });

  it('end when a probe runs, but only after its probation if they died once running', () => {
    const probe = (hours) => anInstance({ running_at: hoursAgo(hours) });
    const lateFailures = threeFailures(3, { running_at: hoursAgo(3.1) });
    expect(pauseOf([...threeFailures(3), probe(0.1)])).toBeNull();
    expect(pauseOf([...lateFailures, probe(0.1)])?.mayProbe).toBe(false);
    expect(pauseOf([...lateFailures, probe(0.3)])).toBeNull();
  });

  it('are forgiven by resume', () => {
    expect(pauseOf(threeFailures(0.5), hoursAgo(0.4))).toBeNull();
  });
});

describe('machines that are bought again and again, and fail alike after their probation', () => {
  const slow = { kill_cause: 'unhealthy', symptom: { kind: 'slow', text: '' } };
  /** One after another, each for these hours, the last until now. */
  function inTurn(ages, changes) {
    let endedHoursAgo = 0.1;
    return ages.map((age) => {
      const times = { running_at: hoursAgo(endedHoursAgo + age), launched_at: hoursAgo(endedHoursAgo + age + 1) };
      const failure = aFailure(endedHoursAgo, { ...times, ...changes });
      endedHoursAgo += age + 1;
      return failure;
    });
  }

  it.each([
    ['slow after an hour or so', [1.2, 3, 1.5], slow],
    ['slow after days', [60, 50, 70], slow],
    ['gone at about the same age', [30, 31, 29], { kill_cause: 'disappeared' }],
  ])('pause launching when they are %s, however well older machines run', (_name, ages, changes) => {
    const veteran = anInstance({ running_at: hoursAgo(900) });
    expect(pauseOf([veteran, ...inTurn(ages, changes)])?.reason).toMatch(/^[34] rentals in a row/);
  });

  it('do not when hosts vanish at all ages, fail in different ways, or are few among many that last', () => {
    expect(pauseOf(inTurn([2, 40, 9], { kill_cause: 'disappeared' }))).toBeNull();
    const [other, ...alike] = inTurn([2, 2, 2], slow);
    expect(pauseOf([{ ...other, symptom: { kind: 'failing', text: '' } }, ...alike])).toBeNull();
    const lasting = [1, 2, 3].map(() => anInstance({ running_at: hoursAgo(7.5) }));
    expect(pauseOf([other, ...alike, ...lasting])).toBeNull();
  });

  it('go one at a time until one has outlived that age', () => {
    const later = (hours) => {
      const probe = anInstance({ running_at: hoursAgo(-1) });
      return failurePause([...inTurn([2, 2, 2], slow), probe], settings, nowMs + (1 + hours) * hourMs);
    };
    expect([later(2.2)?.mayProbe, later(2.6)]).toEqual([false, null]);
  });
});

describe('a host that fails', () => {
  const onHost = (hours, changes = {}) => aFailure(hours, { offer: anOffer({ machine_id: 7 }), ...changes });
  const hoursLeft = (instances) =>
    ((shunnedHosts(instances, settings, nowMs).get(hostId(anOffer({ machine_id: 7 }))) ?? nowMs) - nowMs) / hourMs;

  it('is shunned for twice as long each time', () => {
    expect(
      [[onHost(1.5)], [onHost(0.5)], [onHost(9), onHost(0.5)], [onHost(20), onHost(9), onHost(0.5)]].map(hoursLeft),
    ).toEqual([0, 0.5, 1.5, 3.5]);
  });

  it('is not blamed for a failure of the whole fleet', () => {
    expect(hoursLeft([onHost(0.1, { blameless: true })])).toBe(0);
  });
});
