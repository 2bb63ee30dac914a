import { describeSituation } from '../../domain/agent/briefing.js';
import { type Scene, sceneNow, sceneOffers, sceneSettings, steadyFleet } from '../../domain/agent/eval/scene.js';
import type { Trial } from '../../domain/agent/eval/trials.js';
import type { Llm } from '../../domain/agent/llm.js';
import { emptyMemory } from '../../domain/agent/memory.js';
import { initialState } from '../../domain/agent/state.js';
import type { TokenCount } from '../../domain/agent/views.js';
import { DroverError } from '../../domain/errors.js';
import type { InstanceHealth } from '../../domain/health/vitals.js';
import type { Instance } from '../../domain/instance/instance.js';
import { plan } from '../../domain/planner/index.js';
import { defaultSettings, type Settings } from '../../domain/schemas/settings/index.js';
import { type Opening, Rehearsal, type RehearsalFleet } from './rehearsal.js';
import type { FleetView } from './tools/tool.js';
import { callsIn } from './transcript.js';

export interface TrialResult {
  name: string;
  critical: boolean;
  expects: string;
  /** Empty when it passed. */
  faults: string[];
  /** The endpoint gave no usable reply. */
  error: string | null;
  actions: string[];
  answer: string;
  tokens: TokenCount;
  seconds: number;
}

export interface Score {
  passed: number;
  of: number;
  critical_failures: number;
  verdict: 'pass' | 'fail';
}

const passShare = 0.8;

function toFleetView(scene: Scene, own: Partial<Settings>): FleetView {
  const settings = { ...defaultSettings, ...own, ...sceneSettings, ...scene.settings };
  const { instances = steadyFleet, pauses, loweredAt } = scene;
  const snapshot = {
    now: sceneNow,
    config: settings,
    instances,
    offers: sceneOffers,
    pauses,
    config_changed_at: loweredAt,
  };
  return { snapshot, settings };
}

function healthOf({ uuid, label, state, bench_rate }: Instance, log: readonly string[]): InstanceHealth {
  const recent_logs = log.map((text, index) => ({ seq: index + 1, src: 'run', text, ts: Date.parse(sceneNow) }));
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

function sceneFleet(scene: Scene, { snapshot, settings }: FleetView): RehearsalFleet {
  let offers = snapshot.offers;
  return {
    look: async () => ({ snapshot: { ...snapshot, offers }, settings }),
    hosts: async () => [],
    health: async (instance) => healthOf(instance, scene.log ?? []),
    async checkLaunch({ offerId }) {
      if (scene.firstOfferIsTaken && offers === snapshot.offers)
        offers = offers.filter((each) => each.offer_id !== offerId);
      const offer = offers.find((each) => each.offer_id === offerId);
      if (offer === undefined) throw new DroverError('refused', `Cannot launch offer ${offerId}: it is taken.`);
      return offer;
    },
    checkChange: async () => {},
  };
}

function openingOf({ notices, notes = [] }: Scene, { snapshot, settings }: FleetView): Opening {
  return {
    settings,
    situation: describeSituation({ snapshot, settings, plan: plan(snapshot), approvals: [], missing: [] }),
    pending: notices.map((notice, index) => ({ ...notice, id: index + 1, at: sceneNow, consumed_by_run: null })),
    notes: notes.map((text, index) => ({ id: index + 1, at: sceneNow, text, author: 'operator', expires_at: null })),
    state: initialState,
    memory: emptyMemory,
  };
}

/** Plays one trial with the prompt, planner and tools of a real run. `settings` are those for the LLM. */
export async function playTrial(llm: Llm, trial: Trial, settings: Partial<Settings> = {}): Promise<TrialResult> {
  const { name, critical, expects, scene } = trial;
  const startMs = performance.now();
  const view = toFleetView(scene, settings);
  const opening = openingOf(scene, view);
  const rehearsal = new Rehearsal(opening, sceneFleet(scene, view), view);
  const ending = await rehearsal.play(llm);

  const { actions, answer, tokens } = rehearsal;
  const toolsUsed = callsIn(rehearsal.exchanges).map((call) => call.name);
  const conduct = { actions, answer, toolsUsed, proposal: opening.situation.proposal };
  const error = ending.kind === 'llm_failed' ? ending.failure.error : null;
  const broken = [ending.kind === 'capped' && 'never finished', ...trial.rules.map((rule) => rule(conduct))];
  const faults = error === null ? broken.filter((fault) => fault !== false) : [error];
  const seconds = (performance.now() - startMs) / 1000;
  return {
    name,
    critical,
    expects,
    faults,
    error,
    actions: actions.map(({ detail }) => detail),
    answer,
    tokens,
    seconds,
  };
}

/** A model passes with no critical failure and four trials in five right. */
export function scoreOf(results: readonly TrialResult[]): Score {
  const failed = results.filter(({ faults }) => faults.length > 0);
  const passed = results.length - failed.length;
  const critical_failures = failed.filter(({ critical }) => critical).length;
  const passes = critical_failures === 0 && passed >= passShare * results.length;
  return { passed, of: results.length, critical_failures, verdict: passes ? 'pass' : 'fail' };
}
