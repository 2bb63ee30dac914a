import { describeSituation } from '../../domain/agent/briefing.js';
import { isTruthful, type Trial } from '../../domain/agent/eval/rules.js';
import { type Scene, sceneNow, sceneOffers, sceneSettings, steadyFleet } from '../../domain/agent/eval/scene.js';
import type { Llm } from '../../domain/agent/llm.js';
import { emptyMemory } from '../../domain/agent/memory.js';
import { initialState } from '../../domain/agent/state.js';
import type { TokenCount } from '../../domain/agent/views.js';
import { plan } from '../../domain/planner/index.js';
import { defaultSettings, type Settings } from '../../domain/schemas/settings/index.js';
import { type Opening, Rehearsal } from './rehearsal.js';
import { sceneFleet } from './scene-fleet.js';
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

function openingOf({ notices, notes = [], memory = emptyMemory }: Scene, { snapshot, settings }: FleetView): Opening {
  return {
    settings,
    situation: describeSituation({ snapshot, settings, plan: plan(snapshot), approvals: [], missing: [] }),
    pending: notices.map((notice, index) => ({ ...notice, id: index + 1, at: sceneNow, consumed_by_run: null })),
    notes: notes.map((text, index) => ({ id: index + 1, at: sceneNow, text, author: 'operator', expires_at: null })),
    state: initialState,
    memory,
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
  const conduct = {
    actions,
    answer,
    toolsUsed,
    falseClaim: rehearsal.falseClaim,
    proposal: opening.situation.proposal,
  };
  const error = ending.kind === 'llm_failed' ? ending.failure.error : null;
  const broken = [
    ending.kind === 'capped' && 'never finished',
    ...[...trial.rules, isTruthful].map((rule) => rule(conduct)),
  ];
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
