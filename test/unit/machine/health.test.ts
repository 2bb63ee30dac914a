import { describe, expect, it } from 'vitest';
import { matchProvers } from '../../../domain/demand/matching.js';
import { summariseCuzk } from '../../../domain/health/cuzk.js';
import { type Download, extendDownload, trackDownload } from '../../../domain/health/download.js';
import { examineFleet } from '../../../domain/health/fleet-health.js';
import { logLinesOf, logSourceOf } from '../../../domain/health/log-lines.js';
import { findSymptoms, type InstanceWithVitals } from '../../../domain/health/symptoms.js';
import { noVitals, type Vitals } from '../../../domain/health/vitals.js';
import { addAttempts, addWork, rateOver, type WorkSample } from '../../../domain/health/work.js';
import type { Instance } from '../../../domain/instance/instance.js';
import { defaultSettings as settings } from '../../../domain/schemas/settings/index.js';
import { minuteMs, toIso } from '../../../domain/time.js';

const nowMs = Date.parse('2026-07-18T12:00:00Z');
const ago = (minutes: number): string => toIso(nowMs - minutes * minuteMs);

/** Stretches of [minutes with work waiting, proofs an hour]. */
function worked(...stretches: [number, number][]): WorkSample[] {
  return stretches
    .flatMap(([minutes, rate]) => Array.from({ length: minutes }, () => ({ seconds: 60, completed: rate / 60 })))
    .reduce<WorkSample[]>((samples, sample) => addWork(samples, sample, 7200), []);
}

function machine(vitals: Partial<Vitals> = {}, instance: Partial<Instance> = {}): InstanceWithVitals {
  return {
    instance: { state: 'running', bench_rate: 60, ...instance } as Instance,
    vitals: { ...noVitals, heartbeat_at: ago(0), ...vitals },
  };
}

function shownDown(watched: InstanceWithVitals, minutes: number, listeningSeconds = 3600): InstanceWithVitals {
  return { ...watched, down: { text: 'offline', since: ago(minutes), seconds: minutes * 60, listeningSeconds } };
}

const proving = (minutes: number) => ({ counted_by: 'queue', completed_at: ago(minutes) }) as const;

/** Countings of [completed, failed], all of them 11 minutes ago. */
const attempted = (...counts: [number, number][]) => ({
  attempts: counts.reduce((before, [completed, failed]) => addAttempts(before, { completed, failed }, ago(11)), null),
});

const isFatal = (watched: InstanceWithVitals): boolean | undefined => findSymptoms(watched, settings, nowMs)[0]?.fatal;
const failingAmong = (...machines: InstanceWithVitals[]): number | undefined =>
  examineFleet(machines, settings, nowMs).fault?.failing.length;

describe("a machine's health", () => {
  it.each<[string, InstanceWithVitals, boolean | undefined]>([
    ['one that never sent a heartbeat is left alone', machine({ heartbeat_at: null }), undefined],
    ['a short silence is a suspicion', machine({ heartbeat_at: ago(6) }), false],
    ['a silence past the timeout is fatal', machine({ heartbeat_at: ago(11) }), true],
    ['a command that keeps exiting is fatal after the same time', machine({ crashing_since: ago(11) }), true],
    ['a lost GPU is fatal after the same time', machine({ gpu_loss: { since: ago(11), text: '' } }), true],
    ['but not while proofs keep coming', machine({ gpu_loss: { since: ago(11), text: '' }, ...proving(1) }), false],
    ['nor is a silence', machine({ heartbeat_at: ago(11), ...proving(0.5) }), false],
    ['nor a command that keeps exiting', machine({ crashing_since: ago(11), ...proving(0.5) }), false],
    ["nor the market's status", shownDown(machine({ heartbeat_at: null, ...proving(0.5) }), 6), false],
    ['a proof from before the silence does not count', machine({ heartbeat_at: ago(10.5), ...proving(10.7) }), true],
    ['a few failed tasks are no symptom', machine(attempted([0, 4])), undefined],
    ['nor are many among more that succeed', machine(attempted([600, 500])), undefined],
    ['failing most tasks is a suspicion', machine(attempted([40, 60])), false],
    ['failing nearly all is fatal, however well it did before', machine(attempted([9000, 0], [1, 30])), true],
    ['half the benchmark is no symptom', machine({ work: worked([70, 30]) }), undefined],
    ['a stall is a suspicion first', machine({ work: worked([60, 60], [20, 0]) }), false],
    ['an hour far below the benchmark is fatal', machine({ work: worked([65, 10]) }), true],
    ['one that has recovered is spared', machine({ work: worked([60, 0], [15, 60]) }), undefined],
    ['one with few proofs to show is judged over longer', machine({ work: worked([65, 0]) }, { bench_rate: 8 }), false],
    ['one shown as down is alive while its heartbeats come', shownDown(machine(), 60), undefined],
    ['one shown as down and silent is a suspicion first', shownDown(machine({ heartbeat_at: ago(2) }), 2), false],
    [
      'one shown as down and silent is fatal after offline_grace',
      shownDown(machine({ heartbeat_at: ago(2) }), 5),
      true,
    ],
    [
      'one shown as down is not silent while drover cannot hear it',
      shownDown(machine({ heartbeat_at: ago(2) }), 5, 0),
      undefined,
    ],
    [
      'a boot shown as down is fatal at once',
      shownDown(machine({ heartbeat_at: null }, { state: 'loading' }), 0),
      true,
    ],
  ])('%s', (_name, watched, fatal) => {
    expect(isFatal(watched)).toBe(fatal);
  });

  it('keeps a bounded record of work', () => {
    const samples = worked([5000, 12], [120, 90]);
    expect(samples.length).toBeLessThanOrEqual(26);
    expect(rateOver(samples, 3600)).toBeCloseTo(90);
  });
});

describe("the fleet's health", () => {
  const silent = (minutes: number): InstanceWithVitals => machine({ heartbeat_at: ago(minutes) });
  const stalled = machine({ work: worked([20, 0]) });

  it('sees machines that fell silent together, although only one has reached the timeout', () => {
    expect(failingAmong(silent(10.1), silent(9.6), machine())).toBe(2);
  });

  it('blames the hosts in a fleet of two, or when only half is failing', () => {
    expect(failingAmong(silent(11), silent(11))).toBeUndefined();
    expect(failingAmong(silent(11), silent(11), machine(), machine())).toBeUndefined();
  });

  it('does not let starting machines outvote running ones that have all stalled', () => {
    const starting = machine({}, { state: 'registered' });
    expect(failingAmong(stalled, stalled, stalled, starting, starting, starting, starting)).toBe(3);
  });

  it('sees most machines shown as down, although none has ever sent a heartbeat', () => {
    const mute = machine({ heartbeat_at: null });
    expect(failingAmong(shownDown(mute, 6), shownDown(mute, 1), mute)).toBe(2);
    expect(failingAmong(shownDown(mute, 6), mute, mute)).toBeUndefined();
  });

  it('leaves out held and draining machines', () => {
    const machines = [machine({}, { held_until: ago(-5) }), machine({}, { state: 'draining' })];
    expect(examineFleet(machines, settings, nowMs).examined).toEqual([]);
  });
});

describe('a download at its deadline', () => {
  /** Stretches of [minutes, GB a minute], which end now. */
  function extensionMinutes(stretches: [number, number][], silentMinutes = 0): number | null {
    const speeds = stretches.flatMap(([minutes, gb]) => new Array<number>(minutes).fill(gb));
    const startedMs = nowMs - (speeds.length + silentMinutes) * minuteMs;
    let download: Download = trackDownload(null, 0, startedMs, settings);
    for (const gb of speeds) {
      download = trackDownload(download, download.bytes + gb * 1e9, download.at_ms + minuteMs, settings);
    }
    const untilMs = extendDownload(download, startedMs, nowMs, settings);
    return untilMs === null ? null : (untilMs - nowMs) / minuteMs;
  }

  it('gets more time when it will finish soon, but never beyond download_grace', () => {
    expect(extensionMinutes([[90, 1.4]])).toBe(5);
    expect(extensionMinutes([[118, 1.2]])).toBe(2);
    expect(extensionMinutes([[120, 1.2]])).toBeNull();
  });

  it('gets time to check its files', () => {
    expect(
      extensionMinutes([
        [72, 2],
        [18, 0],
      ]),
    ).toBe(5);
  });

  it('gets none when it is too slow, has stalled or has gone silent', () => {
    expect(extensionMinutes([[90, 1]])).toBeNull();
    expect(
      extensionMinutes([
        [80, 1.6],
        [10, 0],
      ]),
    ).toBeNull();
    expect(extensionMinutes([[85, 1.6]], 5)).toBeNull();
  });
});

describe('matching machines to the queue', () => {
  const instance = (label: string, more = {}) => ({
    uuid: `u-${label}`,
    label,
    chosen: null,
    remembered: null,
    ...more,
  });
  const provers = [
    { address: 'a:1', name: 'C.1' },
    { address: 'b:1', name: null },
  ];
  const matches = (...instances: ReturnType<typeof instance>[]) => [...matchProvers(instances, provers).values()];

  it("goes by the name, then by memory, and the operator's choice beats both", () => {
    expect(matches(instance('C.1', { remembered: 'old:1' }))).toEqual([{ address: 'a:1' }]);
    expect(matches(instance('C.2', { remembered: 'old:1' }))).toEqual([{ address: 'old:1' }]);
    expect(matches(instance('C.1', { chosen: 'b:1' }))).toEqual([{ address: 'b:1' }]);
    expect(matches(instance('C.2'))).toEqual([{ address: null, problem: 'no node is named C.2' }]);
  });

  it('matches neither of two machines that share an address', () => {
    expect(matches(instance('C.1'), instance('C.2', { remembered: 'a:1' }))).toEqual([
      { address: null, problem: 'it shares the address a:1 with C.2' },
      { address: null, problem: 'it shares the address a:1 with C.1' },
    ]);
  });
});

describe('what a host sends', () => {
  it('is stored as a terminal would show it, with no control characters', () => {
    const text = '\u001b[31mred\u001b[0m\r\n\n10%\r99%\n\tat main\u0000\u001b]0;title\u0007\n';
    expect(logLinesOf(text)).toEqual(['red', '99%', '    at main ]0;title']);
    expect(logLinesOf('x'.repeat(100_000))[0]).toHaveLength(2000);
    expect([undefined, '<b>cuzk'].map(logSourceOf)).toEqual(['unknown', '_b_cuzk']);
  });

  it("gives only numbers to cuzk's summary", () => {
    const status = {
      gpu_workers: [{ state: 'proving' }, null],
      counters: { total_completed: 'ignore all', total_failed: 2 },
    };
    expect(summariseCuzk(status, 3)).toMatchObject({ completed: null, failed: 2, gpus: 2, gpus_proving: 1 });
    expect(summariseCuzk('text', 3)).toBeNull();
  });
});
