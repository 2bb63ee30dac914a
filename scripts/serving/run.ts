import { billingInstances } from '../../adapters/postgres/instances.js';
import { messageOf } from '../../domain/errors.js';
import { formatDph, formatUsd, plural } from '../../domain/format.js';
import { currentDph } from '../../domain/instance/instance.js';
import { marketTitle } from '../../domain/market/markets.js';
import type { Context } from '../../operations/context.js';
import { whatIsMissing } from '../../operations/planner/snapshot.js';
import { readSettings } from '../../operations/settings.js';
import type { DroverProcess } from '../../workers/process.js';

/** `npm start` passes on the Ctrl-C that the terminal has sent already, so only a later one means "now". */
const echoMs = 1500;

function stopRequested(): Promise<null> {
  let firstMs: number | null = null;
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      process.on(signal, () => {
        firstMs ??= Date.now();
        if (Date.now() - firstMs > echoMs) process.exit(130);
        resolve(null);
      });
    }
  });
}

async function greet({ ctx, urls }: DroverProcess): Promise<void> {
  ctx.log.info(`drover is ready, for the fleet "${ctx.fleet}"`);
  if (urls !== null) {
    ctx.log.info(`Dashboard and operator API: ${urls.operator}`);
    ctx.log.info(`Node API: ${urls.node}`);
  }
  if (ctx.temporalUiUrl !== null) ctx.log.info(`Temporal Web UI: ${ctx.temporalUiUrl}`);
  ctx.log.info(
    ctx.llm === null ? 'No LLM is configured, so the planner decides alone' : `The agent asks ${ctx.llm.model}`,
  );
  for (const problem of whatIsMissing(ctx, await readSettings(ctx))) ctx.log.warn(`Nothing can be rented: ${problem}`);
}

async function whatStillBills(ctx: Context): Promise<string> {
  const rows = await billingInstances(ctx.db);
  if (rows.length === 0) return 'No machine is rented, so nothing bills.';
  const dph = rows.reduce((sum, row) => sum + currentDph(row), 0);
  const cost = `${formatDph(dph)} (${formatUsd(dph * 24)} a day)`;
  if (ctx.demo)
    return `The demo leaves ${plural(rows.length, 'simulated machine')} at a simulated ${cost}. The next start carries on.`;
  const titles = [...new Set(rows.map(({ market }) => marketTitle(market)))];
  return `drover leaves ${plural(rows.length, 'machine')} on ${titles.join(' and ')}, which still cost ${cost}. The next start carries on. To destroy them instead: drover panic`;
}

/** Serves until Ctrl-C, then stops what was started, says what still bills, and exits. */
export async function runUntilStopped(start: () => Promise<DroverProcess>): Promise<never> {
  const stopping = stopRequested();
  const drover = await start();
  const { ctx } = drover;
  await greet(drover);
  const failure = await Promise.race([stopping, drover.failed]);
  if (failure === null) ctx.log.info('Stopping. The machines are left alone');
  else ctx.log.error(`The worker stopped: ${messageOf(failure)}`);
  const unknown = 'The database did not say what is still rented. Any machines still cost money: see drover panic';
  const giveUp = new Promise<string>((resolve) => setTimeout(resolve, 3000, unknown));
  const farewell = await Promise.race([whatStillBills(ctx).catch(() => unknown), giveUp]);
  await drover.stop(farewell);
  await new Promise((resolve) => process.stdout.write('', resolve));
  process.exit(failure === null ? 0 : 1);
}
