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
