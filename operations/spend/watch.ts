import { creditFact } from '../../adapters/postgres/facts.js';
import { readSettings } from '../../adapters/postgres/fleet.js';
import { billingDph, chargesFact } from '../../adapters/postgres/spend.js';
import { forEachDespiteFailures } from '../../domain/errors.js';
import { formatDph, formatDuration, formatUsd } from '../../domain/format.js';
import type { Provider } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { isOvercharged } from '../../domain/spend/ledger.js';
import { creditLevel, runwayHours } from '../../domain/spend/runway.js';
import { marketAlertKey } from '../../domain/views/released.js';
import { endAlert, keepAlerts, type NewAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { forgiveRefusals } from '../market/refusals.js';
import { readCharges } from './charges.js';
import { spendReport } from './report.js';

type Deps = Needs<'fleet' | 'markets' | 'webhook'>;

/** A top-up ends the wait that a create refused for lack of credit has begun. */
async function recordCredit(ctx: Deps, market: Provider, creditUsd: number): Promise<void> {
  const before = await creditFact(market.name).read(ctx.db);
  await creditFact(market.name).write(ctx.db, { credit_usd: creditUsd, at: ctx.clock.now() });
  if (before === null || creditUsd <= Math.max(0, before.credit_usd)) return;
  if (await forgiveRefusals(ctx.db, market.name)) await ctx.singletons.nudgeAgent('credit was added');
}

/** Records the account's credit, and alerts before it runs out. An unknown credit changes no alert. */
async function checkCredit(ctx: Deps, market: Provider, settings: Settings): Promise<void> {
  const { title } = market.words;
  const topUp = `Add credit on ${title}'s billing page, then check with: drover status`;
  const emptyKey = marketAlertKey(market.name, 'credit:empty');
  const lowKey = marketAlertKey(market.name, 'credit:low');
  const { creditUsd } = await market.account();
  if (creditUsd === null) return;
  await recordCredit(ctx, market, creditUsd);

  const dph = await billingDph(ctx.db, market.name);
  const level = creditLevel(creditUsd, dph, settings.min_runway / 3600);
  if (level === 'empty' && (dph > 0 || settings.max_dph > 0)) {
    const message = `The ${title} credit has run out. ${title} stops the machines and goes on billing their disks. ${topUp}`;
    await raiseAlert(ctx, { key: emptyKey, severity: 'critical', message });
    await endAlert(ctx, lowKey, 'The credit has run out');
    return;
  }
  const unneeded = `No machine is rented now, and the credit is ${formatUsd(creditUsd)}`;
  await (level === 'empty' ? endAlert(ctx, emptyKey, unneeded) : resolveAlert(ctx, emptyKey));
  if (level === 'low') {
    const runway = formatDuration((runwayHours(creditUsd, dph) ?? 0) * 3600);
    const message = `The ${title} credit of ${formatUsd(creditUsd)} lasts ${runway} at ${formatDph(dph)}. ${topUp}`;
    await raiseAlert(ctx, { key: lowKey, severity: 'warning', message });
  } else if (level !== 'marginal') await (dph === 0 ? endAlert(ctx, lowKey, unneeded) : resolveAlert(ctx, lowKey));
}

/** Reads the markets' charges, and alerts for each day of the last week on which they exceed the ledger. */
export async function reconcileCharges(ctx: Deps): Promise<void> {
  await readCharges(ctx, { fromMs: 0, toMs: ctx.clock.nowMs() });
  const { by } = await spendReport(ctx, { from: '7 days ago', by: 'day' });
  const titles = ctx.markets.all.map(({ words }) => words.title).join(' and ');
  const alerts = (by.day ?? []).filter(isOvercharged).map(({ key: day, usd, vast_usd }): NewAlert => {
    const figures = `${titles} charged ${formatUsd(vast_usd ?? 0)} on ${day}, but the ledger has ${formatUsd(usd)}`;
    const message = `${figures}. Find the machine with: drover spend --from ${day} --to ${day} --by instance`;
    return { key: `charges:${day}`, severity: 'warning', message };
  });
  await keepAlerts(ctx, 'charges:', alerts, (key) =>
    by.day?.some((day) => `charges:${day.key}` === key && day.vast_usd != null)
      ? null
      : 'That day is no longer compared, and the difference remains',
  );
}

/** For each pass of the monitor. The credit is due every 3 intervals, and the charges every 30. */
export async function watchMoney(ctx: Deps): Promise<void> {
  const settings = await readSettings(ctx.db);
  const isDue = (last: string | undefined, intervals: number): boolean =>
    last === undefined ||
    Math.abs(ctx.clock.nowMs() - Date.parse(last)) >= intervals * settings.monitor_interval * 1000;
  if (isDue((await chargesFact.read(ctx.db))?.tried_at, 30)) await reconcileCharges(ctx);
  await forEachDespiteFailures(ctx.markets.all, async (market) => {
    if (isDue((await creditFact(market.name).read(ctx.db))?.at, 3)) await checkCredit(ctx, market, settings);
  });
}
