import { setTimeout as sleep } from 'node:timers/promises';
import type { DroverClient } from '../../api/client.js';
import { messageOf } from '../../domain/errors.js';
import { formatDuration, formatUsd, oneLine } from '../../domain/format.js';
import { marketTitle } from '../../domain/market/markets.js';
import type { TrialCheck, TrialQuote, TrialReport } from '../../domain/trial/trial.js';
import { readManifest } from '../../workers/package-files.js';
import { confirm, type YesOption } from '../client/confirm.js';
import { connect } from '../client/connect.js';
import { type JsonOption, jsonText, plainLines } from '../client/output.js';
import { verdictPaints } from '../client/paints.js';

const pollMs = 1000;

const describeQuote = ({ market, description, seconds, most_usd, download_usd_per_gb }: TrialQuote): string =>
  `This rents ${oneLine(description)} on ${marketTitle(market)} with your image and variables, runs stand-in commands on it, and destroys it.\n` +
  `It ends within ${formatDuration(seconds)}, and costs at most ${formatUsd(most_usd)} plus ${formatUsd(download_usd_per_gb)} for each GB of the image.`;

const describeCheck = ({ check, verdict, detail }: TrialCheck): string =>
  `${check.padEnd(10)} ${verdictPaints[verdict](verdict.padEnd(8))} ${oneLine(detail, 2000)}`;

/** Follows the trial to its end, through outages of drover, and tells each check as it is settled. */
async function follow(
  drover: DroverClient,
  first: TrialReport,
  stop: AbortSignal,
  tell: (check: TrialCheck) => void,
): Promise<TrialReport> {
  const told = new Set<string>();
  let [report, isKilled, problem] = [first, false, ''];
  for (;;) {
    for (const check of report.checks.filter(({ check, verdict }) => verdict !== 'pending' && !told.has(check))) {
      told.add(check.check);
      tell(check);
    }
    if (report.ended || Date.now() > Date.parse(report.ends_by)) return report;
    await sleep(pollMs);
    try {
      if (stop.aborted && !isKilled)
        isKilled = (await drover.kill(report.uuid, { reason: 'the trial was interrupted' })).ok;
      report = await drover.trial(report.uuid);
    } catch (error) {
      if (messageOf(error) !== problem) console.error(plainLines(messageOf(error)));
      problem = messageOf(error);
    }
  }
}

function conclude({ label, ended, checks, cost_usd }: TrialReport): { held: boolean; summary: string } {
  const held = checks.every(({ verdict }) => verdict === 'ok' || verdict === 'warning');
  const cost = `By drover's count it cost ${formatUsd(cost_usd)}, without the image's download.`;
  if (ended)
    return { held, summary: `${held ? 'No check failed.' : 'Not every check held.'} No machine is left. ${cost}` };
  const advice = 'drover goes on trying while it runs. To destroy every machine without it: drover panic';
  return { held, summary: `${oneLine(label)} is NOT confirmed gone, and may still bill. ${advice}` };
}

export interface RentOptions extends JsonOption, YesOption {
  market?: string;
}

/** A market's trial, or why it had none. */
type Outcome = { ok: boolean; market: string } & (TrialReport | { error: string });

function interruption(): AbortSignal {
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.once(signal, () => {
      console.error('Destroying the machine. drover finishes that even if you interrupt this again.');
      stopping.abort();
    });
  }
  return stopping.signal;
}

/**
 * `drover doctor --rent`, on one market after another. The running drover takes each machine through its life, so this
 * command may die at any time.
 */
export async function rentForTrial(options: RentOptions): Promise<void> {
  const drover = connect();
  const markets = options.market === undefined ? (await drover.config()).markets : [options.market];
  const say = (text: string): void => console[options.json ? 'error' : 'log'](text);
  const outcomes: Outcome[] = [];
  function passOver(market: string, error: unknown): void {
    if (markets.length === 1) throw error;
    console.error(`${marketTitle(market)} is not tried. ${plainLines(messageOf(error))}`);
    outcomes.push({ ok: false, market, error: messageOf(error) });
  }

  const quotes: TrialQuote[] = [];
  for (const market of markets) {
    await drover.quoteTrial(market).then(
      (quote) => quotes.push(quote),
      (error: unknown) => passOver(market, error),
    );
  }
  for (const quote of quotes) console.error(describeQuote(quote));
  if (quotes.length > 0) await confirm('Go ahead?', options);

  const stop = interruption();
  for (const quote of quotes) {
    try {
      if (stop.aborted) throw new Error('The command was interrupted.');
      if (markets.length > 1) say(`\n${marketTitle(quote.market)}`);
      const report = await follow(drover, await drover.startTrial(quote), stop, (check) => say(describeCheck(check)));
      const { held, summary } = conclude(report);
      if (!options.json) console.log(summary);
      outcomes.push({ ok: held, ...report });
    } catch (error) {
      passOver(quote.market, error);
    }
  }
  const untried = outcomes.filter((each) => 'error' in each).map(({ market }) => marketTitle(market));
  if (untried.length > 0) console.error(`Not tried: ${untried.join(', ')}.`);
  const ok = outcomes.every((each) => each.ok);
  const result = markets.length === 1 ? outcomes[0] : { ok, trials: outcomes };
  if (options.json) console.log(jsonText({ version: readManifest().version, ...result }));
  if (!ok) process.exitCode = 1;
}
