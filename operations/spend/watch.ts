import { creditFact } from '../../adapters/postgres/facts.js';
import { readSettings } from '../../adapters/postgres/fleet.js';
import { chargesFact } from '../../adapters/postgres/spend.js';
import { formatUsd } from '../../domain/format.js';
import type { Provider } from '../../domain/market/provider.js';
import { isOvercharged } from '../../domain/spend/ledger.js';
import type { MarketCharges, MarketSpend } from '../../domain/spend/report.js';
import { marketAlertKey } from '../../domain/views/released.js';
import { keepAlerts, type NewAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { acrossMarkets } from '../market/across.js';
import { readCharges } from './charges.js';
import { checkCredit } from './credit.js';
import { watchEarnings } from './loss.js';
import { spendReport } from './report.js';

type Deps = Needs<'fleet' | 'markets' | 'webhook'>;

function overchargeAlert({ name, title }: MarketCharges, day: string, spend: MarketSpend): NewAlert {
  const figures = `${title} charged ${formatUsd(spend.charged_usd ?? 0)} on ${day}, but the ledger has ${formatUsd(spend.usd)}`;
  const message = `${figures}. Find the machine with: drover spend --from ${day} --to ${day} --by instance`;
  return { key: marketAlertKey(name, `charges:${day}`), severity: 'warning', message };
}

/** Reads the markets' charges, and alerts for each day of the last week on which one's exceed its part of the ledger. */
export async function reconcileCharges(ctx: Deps, toRead = ctx.markets.all): Promise<void> {
  await readCharges(ctx, { fromMs: 0, toMs: ctx.clock.nowMs() }, toRead);
  const { by, markets = [] } = await spendReport(ctx, { from: '7 days ago', by: 'day' });
  const compared = markets.flatMap((market) =>
    (by.day ?? []).flatMap((day) => {
      const spend = day.markets?.[market.name];
      return spend?.charged_usd == null ? [] : [{ spend, alert: overchargeAlert(market, day.key, spend) }];
    }),
  );
  const alerts = compared.filter(({ spend }) => isOvercharged(spend)).map(({ alert }) => alert);
  await keepAlerts(ctx, 'charges:', alerts, (key) =>
    compared.some(({ alert }) => alert.key === key)
      ? null
      : 'That day is no longer compared, and the difference remains',
  );
}

/** The credit is due every 3 intervals, and the charges every 30. */
async function watchAccount(ctx: Deps, market: Provider): Promise<void> {
  const settings = await readSettings(ctx.db);
  const isDue = (last: string | undefined, intervals: number): boolean =>
    last === undefined ||
    Math.abs(ctx.clock.nowMs() - Date.parse(last)) >= intervals * settings.monitor_interval * 1000;
  if (isDue((await chargesFact(market.name).read(ctx.db))?.tried_at, 30)) await reconcileCharges(ctx, [market]);
  if (isDue((await creditFact(market.name).read(ctx.db))?.at, 3)) await checkCredit(ctx, market, settings);
}

const watchAccounts = acrossMarkets(watchAccount);

/** For each pass of the monitor. */
export async function watchMoney(ctx: Deps): Promise<void> {
  await watchEarnings(ctx);
  await watchAccounts(ctx, ctx.markets.all);
}
