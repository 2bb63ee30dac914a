import { oneLine, plural } from '../format.js';
import type { InstanceHealth } from '../health/vitals.js';
import type { Instance } from '../instance/instance.js';
import type { State } from '../instance/lifecycle.js';
import type { MarketWords } from '../market/provider.js';
import { marks, type TrialCheck } from './trial.js';

/** All that is on record of a trial. */
export interface TrialEvidence {
  instance: Pick<Instance, 'label' | 'market_id' | 'kill_reason' | 'killed_at' | 'destroyed_at'>;
  words: MarketWords;
  reached: readonly State[];
  /** The market's words for the machine in its last listing. Null when none has shown it. */
  listedAs: string | null;
  /** A direct look-up has shown it under its label. */
  wasLookedUp: boolean;
  /** A person or a limit ended it, so what it has not shown is no fault. */
  wasInterrupted: boolean;
  /** The digest of each variable that the create carried. */
  sent: Record<string, string>;
  log: readonly string[];
  hardware: InstanceHealth['hardware'];
  hasOwnOnstart: boolean;
}

type Finding = Omit<TrialCheck, 'check'>;

interface Check {
  /** Null while there is no evidence either way. */
  judge(evidence: TrialEvidence): Finding | null;
  /** It has not been tried unless this one held. */
  needs?: string;
  /** What it means when the machine has ended without any. */
  lacking(evidence: TrialEvidence): string;
}

const ok = (detail: string): Finding => ({ verdict: 'ok', detail });
const warning = (detail: string): Finding => ({ verdict: 'warning', detail });
const failed = (detail: string): Finding => ({ verdict: 'failed', detail });

/** The words of each of the machine's lines that has this mark. */
const said = ({ log }: TrialEvidence, mark: string): string[][] =>
  log.flatMap((line) => new RegExp(`\\btrial: ${mark} (.*)`).exec(line)?.slice(1) ?? []).map((rest) => rest.split(' '));

const hasRegistered = ({ reached }: TrialEvidence): boolean => reached.includes('registered');
const ending = ({ instance }: TrialEvidence): string => `It ended with: ${instance.kill_reason}`;

function judgeVariables(evidence: TrialEvidence): Finding | null {
  // The key's line follows the variables', so with it they are all there.
  if (said(evidence, marks.ownKey).length === 0) return null;
  const arrived = new Map(said(evidence, marks.variable).map(([name, digest]) => [name, digest]));
  const names = Object.keys(evidence.sent);
  if (arrived.size === 0 || names.length === 0)
    return warning('They could not be compared: the image needs sha256sum.');
  const faults = names
    .filter((name) => arrived.get(name) !== evidence.sent[name])
    .map((name) => `${name} ${arrived.has(name) ? 'was changed' : 'is missing'}`);
  if (faults.length === 0) return ok(`All ${plural(names.length, 'variable')} arrived whole.`);
  return failed(`${faults.join(', ')}. Shorten the value, or pass it in base64 and decode it in your command.`);
}

function judgeOwnKey(evidence: TrialEvidence): Finding | null {
  const [[status] = []] = said(evidence, marks.ownKey);
  const { title } = evidence.words;
  if (status === undefined) return null;
  if (status === '200')
    return ok(`${title} showed the machine to its own key, with which it ends itself if it loses drover.`);
  const answer = /^[1-9]\d\d$/.test(status) ? `${title} answered ${status} to` : `${title} could not be reached with`;
  return failed(
    `${answer} the machine's own key, so a machine that loses drover would bill on. Keep drover running, and watch /readyz.`,
  );
}

/** In the order in which they come to hold. */
const checks: Record<string, Check> = {
  Create: {
    judge: ({ instance, words }) =>
      instance.market_id === null ? null : ok(`${words.title} rented ${instance.label}.`),
    lacking: ending,
  },
  Listing: {
    needs: 'Create',
    judge: ({ listedAs }) => (listedAs === null ? null : ok("The account's listing shows it.")),
    lacking: (evidence) =>
      `No listing showed it, so drover could not notice a machine's loss or its price. ${ending(evidence)}`,
  },
  'Look-up': {
    needs: 'Listing',
    judge: ({ wasLookedUp }) => (wasLookedUp ? ok('A look-up by its id shows it, under its label.') : null),
    lacking: () => 'No look-up showed it under its label, so a destroy could be believed wrongly. See: drover logs',
  },
  Onstart: {
    needs: 'Create',
    judge(evidence) {
      if (!hasRegistered(evidence)) return null;
      const ran = "drover's bootstrap ran, and started the runner.";
      return evidence.hasOwnOnstart ? warning(`${ran} Your own onstart setting was not tried.`) : ok(ran);
    },
    lacking: (evidence) =>
      `The machine never registered. ${evidence.words.title} last showed it as ${JSON.stringify(evidence.listedAs ?? 'nothing')}. ` +
      `If it was running, the image does not run onstart or DROVER_NODE_URL cannot be reached from outside. Its log on ${evidence.words.site} says which. ${ending(evidence)}`,
  },
  'Node URL': {
    needs: 'Onstart',
    judge: (evidence) => (hasRegistered(evidence) ? ok('The machine reached it from outside, with its token.') : null),
    lacking: ending,
  },
  Hardware: {
    needs: 'Onstart',
    judge: ({ hardware }) =>
      hardware && { fits: ok, unknown: warning, short: failed }[hardware.verdict](hardware.detail),
    lacking: (evidence) => `The runner reported none. ${ending(evidence)}`,
  },
  Logs: {
    needs: 'Hardware',
    judge: (evidence) => (said(evidence, marks.step).length > 0 ? ok("A command's output reached drover logs.") : null),
    lacking: (evidence) => `No command's output arrived. ${ending(evidence)}`,
  },
  Variables: { needs: 'Logs', judge: judgeVariables, lacking: () => 'The machine did not report them.' },
  'Own key': { needs: 'Logs', judge: judgeOwnKey, lacking: () => 'The machine did not report on it.' },
  Drain: {
    needs: 'Logs',
    judge: (evidence) =>
      evidence.reached.includes('draining') && said(evidence, marks.signal).length > 0
        ? ok('The stand-in worker ran, got the signal and finished.')
        : null,
    lacking: (evidence) =>
      `${evidence.reached.includes('draining') ? 'The worker never got the signal' : 'It never came to a drain'}. ${ending(evidence)}`,
  },
};

function judgeDestroy({ instance, words }: TrialEvidence): Finding {
  if (instance.destroyed_at === null) return { verdict: 'pending', detail: '' };
  if (instance.market_id === null) return { verdict: 'skipped', detail: 'There was no machine.' };
  return ok(`A look-up shows it gone from ${words.title}, so it no longer bills.`);
}

/** Each assumption about the market, and whether it has held. */
export function judgeTrial(evidence: TrialEvidence): TrialCheck[] {
  const found = new Map<string, Finding>();
  for (const [name, { judge, needs, lacking }] of Object.entries(checks)) {
    const isUntried = needs !== undefined && ['failed', 'skipped'].includes(found.get(needs)?.verdict ?? '');
    const unsettled: Finding =
      evidence.instance.killed_at === null
        ? { verdict: 'pending', detail: '' }
        : isUntried
          ? { verdict: 'skipped', detail: 'It was not reached.' }
          : failed(
              evidence.wasInterrupted
                ? `It was stopped before this could show. ${ending(evidence)}`
                : lacking(evidence),
            );
    found.set(name, judge(evidence) ?? unsettled);
  }
  found.set('Destroy', judgeDestroy(evidence));
  return [...found].map(([check, { verdict, detail }]) => ({ check, verdict, detail: oneLine(detail, 1500) }));
}
