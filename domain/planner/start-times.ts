import type { Instance } from '../instance/instance.js';
import { isStock, type Offer } from '../market/offer.js';
import type { Settings } from '../schemas/settings/index.js';
import { hourMs } from '../time.js';
import { clamp, medianOf, sumOf } from './statistics.js';

/** How long whole starts take here, whatever is on offer. */
export interface StartSpan {
  usualHours: number;
  /** Nine starts in ten take no longer. */
  slowHours: number;
}

export interface StartTimes {
  span: StartSpan;
  /** Loading, the benchmark and the final start: all but the download. */
  fixedHours: number;
  downloadHours(offer: Offer): number;
  /** The download's time, never taken to be shorter than the link allows. Null when the link is not to be judged, or is unknown. */
  cautiousDownloadHours(offer: Offer): number | null;
}

type Link = Pick<Offer, 'inet_down_mbps'>;

const fastestLinkMbps = 10_000;
/** `slowness` is a download's time over what the advertised link would take. */
const prior = { fixedHours: 0.55, slowness: 1.3, weight: 0.3, usualMbps: 1000, slowMbps: 500 };
const leastSlowness = 1.1;
const mostSamples = 60;

const wireHours = (mbps: number, settings: Settings): number => (settings.params_gb * 8000) / Math.max(1, mbps) / 3600;

/** Least squares for `hours = fixed + slowness × wire`, in relative error, held near the prior while starts are few. */
function fit(starts: readonly { wire: number; hours: number }[], priorFixedHours: number): [number, number] {
  const priorHours = (wire: number): number => priorFixedHours + prior.slowness * wire;
  const pace = medianOf(starts.map(({ wire, hours }) => hours / priorHours(wire))) ?? 1;
  const rows = starts.map(({ wire, hours }) => ({
    fixed: priorFixedHours / priorHours(wire),
    download: (prior.slowness * wire) / priorHours(wire),
    excess: clamp(hours / (pace * priorHours(wire)) - 1, -0.7, 1),
  }));
  const ff = prior.weight + sumOf(rows, (row) => row.fixed ** 2);
  const dd = prior.weight + sumOf(rows, (row) => row.download ** 2);
  const fd = sumOf(rows, (row) => row.fixed * row.download);
  const fe = sumOf(rows, (row) => row.fixed * row.excess);
  const de = sumOf(rows, (row) => row.download * row.excess);
  const factor = (excess: number): number => pace * Math.max(0.1, 1 + excess / (ff * dd - fd ** 2));
  return [priorFixedHours * factor(fe * dd - de * fd), prior.slowness * factor(de * ff - fe * fd)];
}

/** Learns how long a start takes from those that reached `running` in one go. */
export function learnStartTimes(instances: readonly Instance[], settings: Settings): StartTimes {
  const timeoutHours = settings.params_timeout / 3600;
  // A timeout that no link at all could meet shows that `params_gb` is not what these machines download.
  const judgesLinks = wireHours(fastestLinkMbps, settings) * prior.slowness <= timeoutHours;
  const wireOf = ({ inet_down_mbps }: Link): number =>
    judgesLinks ? wireHours(inet_down_mbps, settings) : timeoutHours / 3;
  const starts = instances
    .filter(
      ({ running_at, interruptions: [first] = [] }) =>
        running_at !== null && !(first && Date.parse(first.at) < Date.parse(running_at)),
    )
    .slice(-mostSamples)
    .map(({ offer, launched_at, running_at }) => ({
      wire: wireOf(offer),
      hours: (Date.parse(running_at ?? launched_at) - Date.parse(launched_at)) / hourMs,
    }))
    .filter(({ hours }) => hours > 0);
  const allowedHours = (settings.load_timeout + settings.bench_timeout + settings.start_timeout) / 3600;
  const [fixedHours, slowness] = fit(starts, Math.min(prior.fixedHours, allowedHours / 2));
  const trust = starts.length / (starts.length + 5);
  const cautiousSlowness = clamp(trust * slowness + (1 - trust) * prior.slowness, leastSlowness, 2.5);
  const downloadHours = (link: Link): number => Math.min(timeoutHours, slowness * wireOf(link));
  const sorted = starts.map(({ hours }) => hours).sort((a, b) => a - b);
  const hoursOf = (share: number, inet_down_mbps: number): number =>
    sorted[Math.floor(share * sorted.length)] ?? fixedHours + downloadHours({ inet_down_mbps });
  return {
    span: { usualHours: hoursOf(0.5, prior.usualMbps), slowHours: hoursOf(0.9, prior.slowMbps) },
    fixedHours,
    downloadHours,
    cautiousDownloadHours: (offer) => (judgesLinks && !isStock(offer) ? cautiousSlowness * wireOf(offer) : null),
  };
}
