import { downloadUsd } from '../budget/daily-spend.js';
import { findBreaches, type LimitKey, limits } from '../budget/limits.js';
import { stayingUsage } from '../budget/usage.js';
import { formatDuration, plural } from '../format.js';
import type { Instance } from '../instance/instance.js';
import { isStopped } from '../instance/lifecycle.js';
import { letsAnyGo, plan } from '../planner/index.js';
import type { Snapshot } from '../planner/snapshot.js';
import type { Settings } from '../schemas/settings/index.js';
import { toIso } from '../time.js';
import type { Adoptee } from './takeover.js';

/** The instance that an adoptee becomes. Its state's timer starts now. */
export function instanceFor(adoptee: Adoptee, settings: Settings, now: string): Instance & { download_usd: number } {
  const { machine, uuid, state, history } = adoptee;
  const launchedAt = toIso(
    Math.min(machine.startedAtMs ?? Infinity, Date.parse(history[0]?.at ?? now), Date.parse(now)),
  );
  return {
    uuid,
    label: machine.name,
    market: machine.offer.market,
    market_id: machine.id,
    state,
    offer: machine.offer,
    bid_dph: adoptee.isBid ? machine.offer.dph : null,
    interruptions: isStopped(state) ? [{ cause: state, at: now, resumed_at: null }] : [],
    launched_at: launchedAt,
    state_since: now,
    running_at: state === 'running' || state === 'parked' ? (history.at(-1)?.at ?? launchedAt) : null,
    killed_at: null,
    destroyed_at: null,
    bench_rate: adoptee.benchRate,
    kill_reason: null,
    kill_cause: null,
    download_usd: state === 'loading' ? downloadUsd(machine.offer, settings) : 0,
  };
}

type Fix = Partial<Pick<Settings, 'target_proofs_hr' | 'min_proofs_hr' | LimitKey>>;

/** The least that each limit which would shed must be raised to. */
function limitFix(instances: readonly Instance[], settings: Settings, nowMs: number): Fix {
  const breaches = findBreaches(stayingUsage(instances, settings, nowMs), settings, 'shed');
  return Object.fromEntries(breaches.map(({ limit, used }) => [limit, limits[limit].roundUp(used)]));
}

function goalFix(snapshot: Snapshot & { config: Settings }): Fix {
  const { config } = snapshot;
  const instances = snapshot.instances.filter(({ state }) => !isStopped(state));
  const planned = plan({ ...snapshot, instances, pauses: [], config: { ...config, scale_down_delay: 0 } });
  if (!letsAnyGo(planned)) return {};
  const capacity = Math.ceil(planned.projected_proofs_hr);
  return {
    ...(config.target_proofs_hr < capacity && { target_proofs_hr: capacity }),
    ...(config.scaling === 'demand' && { min_proofs_hr: capacity }),
  };
}

/** The settings that the fleet needs to keep these machines too. Null when it has room for them. */
export function lackOfRoom(snapshot: Snapshot & { config: Settings }, adoptees: readonly Adoptee[]): Fix | null {
  if (adoptees.length === 0) return null;
  const { config, now } = snapshot;
  const instances = [...snapshot.instances, ...adoptees.map((adoptee) => instanceFor(adoptee, config, now))];
  const fix = { ...goalFix({ ...snapshot, instances }), ...limitFix(instances, config, Date.parse(now)) };
  return Object.keys(fix).length === 0 ? null : fix;
}

const keysOf = (fix: Fix): (keyof Fix)[] => Object.keys(fix) as (keyof Fix)[];
const tooLow = (fix: Fix, config: Settings): string =>
  keysOf(fix)
    .map((key) => `${key} ${config[key]}`)
    .join(', ');
const raising = (fix: Fix): string =>
  keysOf(fix)
    .map((key) => `${key}=${fix[key]}`)
    .join(' ');

export function refusalFor(fix: Fix, config: Settings, count: number): string {
  // Without observe, the agent would rent up to the raised target before the machines are adopted.
  const observe = config.autonomy === 'observe' ? '' : 'autonomy=observe ';
  return `Cannot adopt ${plural(count, 'machine')}: with ${tooLow(fix, config)} the fleet would shed machines.\nMake room with: drover config set ${observe}${raising(fix)}`;
}

export const warningFor = (fix: Fix, config: Settings): string =>
  `With ${tooLow(fix, config)} the fleet sheds machines after scale_down_delay (${formatDuration(config.scale_down_delay)}). To keep them all: drover config set ${raising(fix)}`;
