import { downloadUsd } from '../budget/daily-spend.js';
import { passMark } from '../budget/guard.js';
import { formatDuration, formatRate } from '../format.js';
import { hasFailed, shunnedHosts } from '../health/failures.js';
import { type Instance, occupiedHosts } from '../instance/instance.js';
import { isInterrupted, type State } from '../instance/lifecycle.js';
import { hostId, isStock, lastDrainMs, msLeft, type Offer, type Terms, termsOf } from '../market/offer.js';
import type { Settings } from '../schemas/settings/index.js';
import { hourMs } from '../time.js';
import { learnBidRisks } from './bids.js';
import { learnRates, type RateEstimate, wasTooSlow } from './rates.js';
import { learnRisks } from './risks.js';
import type { Snapshot } from './snapshot.js';
import { learnStartTimes, type StartSpan } from './start-times.js';
import { chanceAbove } from './statistics.js';
import { tuning } from './tuning.js';

/** What is expected of an offer or a rented machine from now on. What has been paid already is left out. */
export interface Candidate extends RateEstimate {
  offer: Terms;
  arrivalChance: number;
  /** Until it is running. */
  startHours: number;
  /** The paid hours and the download until then. */
  startUsd: number;
  /** From then until it dies or is no longer wanted. */
  usefulHours: number;
  /** How often it dies, and how often it is outbid, once it runs. */
  deathsPerHour: number;
  lossesPerHour: number;
  /** The price with the start, and the starts that fail, spread over the useful hours, and with cover for lost bids. */
  allInDph: number;
  /** The factor on its rate when it is ranked: a start that disappoints is soon undone, and one that delights pays for days. */
  explorationBonus: number;
}

export interface Objection {
  kind: 'failed' | 'link' | 'rate' | 'ending' | 'paused';
  text: string;
}

export interface Prospector {
  lacksScale: boolean;
  startSpan: StartSpan;
  /** Its contract ends so soon that it is time to start its successor. */
  isEnding(offer: Offer): boolean;
  ofOffer(offer: Terms): Candidate;
  ofInstance(instance: Instance): Candidate;
  /** Why the offer is not to be rented, whatever the budget. */
  objectionTo(prospect: Candidate): Objection | null;
}

/** Of the starts that fail, the share that fails in this state or later, and the share that hangs in it. */
const failures: Partial<Record<State, { ahead: number; hanging: number }>> = {
  loading: { ahead: 1, hanging: 0.35 },
  registered: { ahead: 0.6, hanging: 0.2 },
  params_done: { ahead: 0.4, hanging: 0.15 },
  bench_done: { ahead: 0.05, hanging: 0.05 },
};
const downloadSpread = 0.2;
const stageSpread = 0.45;

export const usdPerProof = (prospect: Candidate): number => prospect.allInDph / Math.max(prospect.rate, 1e-6);

/** The longer a machine stays in a state, the likelier it is to be one of those that hang there. */
function survivalChance(state: State, failureChance: number, hoursInState: number, usualHours: number): number {
  const { ahead, hanging } = failures[state] ?? { ahead: 0, hanging: 0 };
  const stillBusy = Math.max(1e-6, chanceAbove(hoursInState, usualHours, stageSpread));
  const sound = (1 - failureChance) * stillBusy;
  return sound / (sound + failureChance * (hanging + (ahead - hanging) * stillBusy));
}

/** `lessons` are the instances to learn from. */
function prospectorFrom(lessons: Instance[], snapshot: Snapshot, settings: Settings, nowMs: number): Prospector {
  const rates = learnRates({ ...snapshot, instances: lessons }, settings);
  const times = learnStartTimes(lessons, settings);
  const risks = learnRisks(lessons, nowMs);
  const bidRisks = learnBidRisks(snapshot.instances, nowMs);
  const shunned = shunnedHosts(snapshot.instances, settings, nowMs);
  const horizonHours = settings.scaling === 'demand' ? tuning.demandHorizonHours : tuning.targetHorizonHours;
  const coverFactor = settings.scaling === 'demand' ? tuning.queuedLossCover : tuning.lossCover;

  // Without a benchmark, the runner reports the pass mark itself.
  const isUntested = settings.run_command !== null && settings.bench_command === null && settings.onstart === null;
  const markOf = (offer: Offer): number => (isUntested ? 0 : passMark(offer.dph, settings));

  const priced = (offer: Terms, estimate: RateEstimate, chance: number, hours: number, usd: number): Candidate => {
    // The spread of a mere prior is mostly doubt about the workload, which the operator's pass mark already reflects.
    const passChance = chanceAbove(markOf(offer), estimate.rate, Math.min(0.25, estimate.spread));
    const soundChance = estimate.spread === 0 || hours === 0 ? chance : chance * passChance;
    const deathsPerHour = risks.deathsPerHour(offer);
    const lifeHours = 1 / (1 / horizonHours + deathsPerHour);
    const contractHours = Math.max(0.01, msLeft(offer, nowMs) / hourMs - hours);
    const unbrokenHours = lifeHours * (1 - Math.exp(-contractHours / lifeHours));
    const bid = offer.is_bid ? bidRisks(offer, hours, unbrokenHours) : null;
    const { usefulHours = unbrokenHours, lossesPerHour = 0, paidShare = 1 } = bid ?? {};
    const arrivalChance = soundChance * (bid?.arrivalChance ?? 1);
    const startUsd = (hours * offer.dph + usd) * paidShare;
    const lostHours = times.fixedHours + times.downloadHours(offer) + tuning.lostWorkHours;
    const coverDph = lossesPerHour * lostHours * coverFactor * offer.dph;
    const allInDph = offer.dph + coverDph + startUsd / Math.max(0.01, arrivalChance) / usefulHours;
    const { rate, spread, basis, isUntried } = estimate;
    const explorationBonus = Math.exp(tuning.optimism * Math.min(0.5, spread));
    return {
      rate,
      spread,
      basis,
      isUntried,
      explorationBonus,
      offer,
      arrivalChance,
      startHours: hours,
      startUsd,
      usefulHours,
      deathsPerHour,
      lossesPerHour,
      allInDph,
    };
  };

  const downloadChance = (offer: Offer): number => {
    const hours = times.cautiousDownloadHours(offer);
    return hours === null ? 1 : 1 - chanceAbove(settings.params_timeout / 3600, hours, downloadSpread);
  };

  /** The usual time in the state, and the time that the later states take. */
  const stageHours = (state: State, offer: Offer): [number, number] => {
    const [fixed, download] = [times.fixedHours, times.downloadHours(offer)];
    if (state === 'loading') return [0.25 * fixed, download + 0.75 * fixed];
    if (state === 'registered') return [download + 0.05 * fixed, 0.7 * fixed];
    return state === 'params_done' ? [0.65 * fixed, 0.05 * fixed] : [0.15 * fixed, 0];
  };

  const starting = (offer: Terms, estimate: RateEstimate, state: State, hoursInState: number): Candidate => {
    const [usualHours, laterHours] = stageHours(state, offer);
    const downloads = state === 'loading' || state === 'registered';
    const chance =
      survivalChance(state, risks.startFailureChance(offer), hoursInState, usualHours) *
      (downloads ? downloadChance(offer) : 1);
    const hours = Math.max(0.2 * usualHours, usualHours - hoursInState) + laterHours;
    return priced(offer, estimate, chance, hours, state === 'loading' ? downloadUsd(offer, settings) : 0);
  };

  /** Time for a successor to start, for a second if that fails, and for the drain. */
  const handoverHours = (offer: Offer): number =>
    2 * (times.fixedHours + times.downloadHours(offer)) + lastDrainMs(settings) / hourMs;

  return {
    lacksScale: rates.lacksScale,
    startSpan: times.span,
    isEnding: (offer) => msLeft(offer, nowMs) < handoverHours(offer) * hourMs,
    ofOffer: (offer) => starting(offer, rates.ofOffer(offer), 'loading', 0),

    ofInstance(instance) {
      const { state, running_at } = instance;
      const [offer, estimate] = [termsOf(instance), rates.ofInstance(instance)];
      // A stopped machine is judged by what it would do once it starts. How far a first start had come is not recorded.
      if (isInterrupted(state)) {
        if (running_at !== null)
          return priced(offer, estimate, 1, Math.min(tuning.resumeHours, settings.resume_timeout / 3600), 0);
        return starting(offer, estimate, instance.bench_rate === null ? 'registered' : 'bench_done', 0);
      }
      if (state in failures)
        return starting(offer, estimate, state, (nowMs - Date.parse(instance.state_since)) / hourMs);
      return priced(offer, estimate, state === 'running' || running_at !== null ? 1 : 0, 0, 0);
    },

    objectionTo({ offer, rate }) {
      const shunnedUntilMs = shunned.get(hostId(offer));
      if (shunnedUntilMs !== undefined) {
        const left = formatDuration((shunnedUntilMs - nowMs) / 1000);
        return {
          kind: 'failed',
          text: `${isStock(offer) ? 'this type has failed in that place' : 'its host failed'}, and is avoided for another ${left}`,
        };
      }
      if (msLeft(offer, nowMs) < 2 * handoverHours(offer) * hourMs) {
        const left = formatDuration(Math.max(0, msLeft(offer, nowMs)) / 1000);
        return { kind: 'ending', text: `its contract ends in ${left}, too soon to repay its start` };
      }
      const seconds = (times.cautiousDownloadHours(offer) ?? 0) * 3600;
      if (seconds > settings.params_timeout) {
        const limit = formatDuration(settings.params_timeout);
        return {
          kind: 'link',
          text: `its download would take ${formatDuration(seconds)}, over params_timeout ${limit}`,
        };
      }
      const mark = markOf(offer);
      if (rate * (1 + 1e-9) >= mark) return null;
      return {
        kind: 'rate',
        text: `it is expected to do ${formatRate(rate)}, below its pass mark ${formatRate(mark)}`,
      };
    },
  };
}

/** A failure that was the image's or the fleet's says nothing about its machine, unless that had proved itself. */
function lessonsOf({ instances, failures_forgiven_at }: Snapshot): Instance[] {
  const forgivenMs = failures_forgiven_at === undefined ? -Infinity : Date.parse(failures_forgiven_at);
  return instances.flatMap((instance): Instance | [] => {
    if (!hasFailed(instance)) return instance;
    if (!instance.blameless && Date.parse(instance.killed_at ?? instance.state_since) > forgivenMs) return instance;
    return instance.running_at === null ? [] : { ...instance, kill_cause: 'stopped', observed_rate: null };
  });
}

export function prospector(snapshot: Snapshot, settings: Settings, nowMs: number): Prospector {
  const lessons = lessonsOf(snapshot);
  const prospects = prospectorFrom(lessons, snapshot, settings, nowMs);
  if (!lessons.some(wasTooSlow)) return prospects;
  const occupied = occupiedHosts(snapshot.instances);
  const isFit = (offer: Offer): boolean =>
    !occupied.has(hostId(offer)) && prospects.objectionTo(prospects.ofOffer(offer)) === null;
  if (snapshot.offers.length === 0 || snapshot.offers.some(isFit)) return prospects;
  // Failures that condemn the whole market more likely show a broken image, and only another rental can tell.
  const unmeasured = lessons.map((each) =>
    wasTooSlow(each) ? { ...each, bench_rate: null, observed_rate: null } : each,
  );
  return prospectorFrom(unmeasured, snapshot, settings, nowMs);
}
