import fc from 'fast-check';
import type { Instance } from '../../domain/instance/instance.js';
import type { Offer } from '../../domain/market/offer.js';
import { defaultSettings, type Settings } from '../../domain/schemas/settings/index.js';
import { hourMs, toIso } from '../../domain/time.js';

export const nowMs = Date.parse('2026-03-01T12:00:00Z');
export const hoursAgo = (hours: number): string => toIso(nowMs - hours * hourMs);
export const seeded = { seed: 20_260_301, numRuns: 200 };

export const settingsWith = (changes: Partial<Settings>): Settings => ({
  ...defaultSettings,
  max_dph: 1000,
  ...changes,
});

export function anOffer(changes: Partial<Offer> = {}): Offer {
  const hardware = { gpu_name: 'RTX 4090', num_gpus: 1, gpu_ram_gb: 24, cpu_ram_gb: 256, cpu_cores: 32 };
  return {
    market: 'vast',
    offer_id: 1,
    machine_id: 1,
    ...hardware,
    inet_down_mbps: 1000,
    usd_per_gb_down: 0,
    reliability: 0.99,
    dph: 0.5,
    ...changes,
  };
}

let nextId = 1;

/** By default it has run for two days. */
export function anInstance(changes: Partial<Instance> = {}): Instance {
  const id = nextId++;
  return {
    uuid: `uuid-${id}`,
    label: `C.${id}`,
    market: 'vast',
    market_id: String(id),
    state: 'running',
    offer: anOffer({ offer_id: id, machine_id: id }),
    launched_at: hoursAgo(49),
    state_since: hoursAgo(48),
    running_at: hoursAgo(48),
    killed_at: null,
    destroyed_at: null,
    bench_rate: 100,
    kill_reason: null,
    kill_cause: null,
    ...changes,
  };
}

/** It timed out before it ever ran. */
export function aFailure(diedHoursAgo: number, changes: Partial<Instance> = {}): Instance {
  const at = hoursAgo(diedHoursAgo);
  const ended = {
    killed_at: at,
    destroyed_at: at,
    state_since: at,
    kill_cause: 'timeout',
    kill_reason: 'no /register',
  } as const;
  return anInstance({
    state: 'killed',
    launched_at: hoursAgo(diedHoursAgo + 0.5),
    running_at: null,
    bench_rate: null,
    ...ended,
    ...changes,
  });
}

export const cents = (min: number, max: number) => fc.integer({ min, max }).map((amount) => amount / 100);
