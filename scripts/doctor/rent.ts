import { setTimeout as sleep } from 'node:timers/promises';
import type { DroverClient } from '../../api/client.js';
import { messageOf } from '../../domain/errors.js';
import { formatDuration, formatUsd, oneLine } from '../../domain/format.js';
import type { TrialCheck, TrialQuote, TrialReport } from '../../domain/trial/trial.js';
import { readManifest } from '../../workers/package-files.js';
import { confirm, type YesOption } from '../client/confirm.js';
import { connect } from '../client/connect.js';
import { type JsonOption, jsonText, plainLines } from '../client/output.js';
import { verdictPaints } from '../client/paints.js';

const pollMs = 1000;

const describeQuote = ({ description, seconds, most_usd, download_usd_per_gb }: TrialQuote): string =>
  `This rents ${oneLine(description)} with your image and variables, runs stand-in commands on it, and destroys it.\n` +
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

/** `drover doctor --rent`. The running drover takes the machine through its life, so this command may die at any time. */
export async function rentForTrial(options: JsonOption & YesOption): Promise<void> {
  const drover = connect();
  const quote = await drover.quoteTrial();
  console.error(describeQuote(quote));
  await confirm('Go ahead?', options);

  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.once(signal, () => {
      console.error('Destroying the machine. drover finishes that even if you interrupt this again.');
      stopping.abort();
    });
  }
  const tell = (check: TrialCheck): void => console[options.json ? 'error' : 'log'](describeCheck(check));
  const report = await follow(drover, await drover.startTrial(quote), stopping.signal, tell);
  const { held, summary } = conclude(report);
  console.log(options.json ? jsonText({ version: readManifest().version, ok: held, ...report }) : summary);
  if (!held) process.exitCode = 1;
}
