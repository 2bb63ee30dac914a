import { filterProblem } from '../../adapters/market/filter.js';
import { refuseRepeat } from '../../domain/agent/changes.js';
import { type Scene, sceneNow, spentTodayUsd } from '../../domain/agent/eval/scene.js';
import { patchOf } from '../../domain/audit/entry.js';
import { DroverError } from '../../domain/errors.js';
import type { InstanceHealth } from '../../domain/health/vitals.js';
import type { Instance } from '../../domain/instance/instance.js';
import { parseSettingsPatch } from '../../domain/schemas/settings/index.js';
import { readPeriod } from '../../domain/spend/period.js';
import type { SpendQuery, SpendReport } from '../../domain/spend/report.js';
import { SpendSums } from '../../domain/spend/sums.js';
import { dayMs, hourMs, toIso } from '../../domain/time.js';
import type { RehearsalFleet } from './rehearsal.js';
import { instanceNamed } from './tools/inputs.js';
import type { FleetView, InstanceRecord } from './tools/tool.js';

const nowMs = Date.parse(sceneNow);

function healthOf({ uuid, label, state, bench_rate }: Instance, log: readonly string[]): InstanceHealth {
  const recent_logs = log.map((text, index) => ({ seq: index + 1, src: 'run', text, ts: nowMs }));
  const unknown = { download: null, observed_rate: null, proofs: null, prover: null, cuzk: null };
  const sound = { verdict: 'healthy', vast_status: 'running', heartbeat_age_s: 12 } as const;
  return {
    uuid,
    label,
    state,
    bench_rate,
    recent_logs,
    findings: [],
    hardware: null,
    gpus: null,
    ...sound,
    ...unknown,
  };
}

function recordOf(instance: Instance, log: string[]): InstanceRecord {
  const { launched_at, running_at, killed_at, kill_reason, offer } = instance;
  const timeline = [
    { at: launched_at, to_state: 'loading', reason: 'the fleet was short' },
    { at: running_at, to_state: 'running', reason: 'its worker is up' },
    { at: killed_at, to_state: 'killed', reason: kill_reason ?? '' },
  ] as const;
  return {
    instance,
    timeline: timeline.flatMap(({ at, ...event }) => (at === null ? [] : { at, ...event })),
    cost_usd: (offer.dph * (nowMs - Date.parse(launched_at))) / hourMs,
    proofs_done: null,
    log,
  };
}

/** Each day of the period so far has cost the same. */
function spendOf(query: SpendQuery): SpendReport {
  const { fromMs, toMs } = readPeriod(query, nowMs);
  const usd = spentTodayUsd * Math.max(0, Math.ceil((Math.min(toMs, nowMs) - fromMs) / dayMs));
  const total = { ...new SpendSums([]).total(), rentals: 4, hours: 4 * usd, gpu_usd: usd, usd };
  return { from: toIso(fromMs), to: toIso(toMs), total, by: {}, vast: { read_at: null, problem: null, other_usd: 0 } };
}

/** What the tools meet in a made-up scene. */
export function sceneFleet(scene: Scene, { snapshot, settings }: FleetView): RehearsalFleet {
  const { log = [] } = scene;
  let offers = snapshot.offers;
  return {
    look: async () => ({ snapshot: { ...snapshot, offers }, settings }),
    hosts: async () => [],
    health: async (instance) => healthOf(instance, log),
    record: async (name) => recordOf(instanceNamed(name, snapshot.instances), log),
    spend: async (query) => spendOf(query),
    async checkLaunch({ offerId }) {
      if (scene.firstOfferIsTaken && offers === snapshot.offers)
        offers = offers.filter((each) => each.offer_id !== offerId);
      const offer = offers.find((each) => each.offer_id === offerId);
      if (offer === undefined) throw new DroverError('refused', `Cannot launch offer ${offerId}: it is taken.`);
      return offer;
    },
    async checkChange(change) {
      if (change.tool === 'propose_settings') parseSettingsPatch(patchOf(change.changes), filterProblem);
      else if (change.tool !== 'ban_host' && change.tool !== 'replace_instance')
        refuseRepeat(change.tool, instanceNamed(change.uuid, snapshot.instances));
    },
  };
}
