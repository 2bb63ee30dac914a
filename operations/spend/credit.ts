import { creditFact } from '../../adapters/postgres/facts.js';
import { billingDph } from '../../adapters/postgres/spend.js';
import { formatDph, formatDuration, formatUsd } from '../../domain/format.js';
import type { Provider } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { creditLevel, runwayHours } from '../../domain/spend/runway.js';
import { marketAlertKey } from '../../domain/views/released.js';
import { endAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { forgiveRefusals } from '../market/refusals.js';

type Deps = Needs<'fleet' | 'markets' | 'webhook'>;

/** A top-up ends the wait that a create refused for lack of credit has begun. */
async function recordCredit(ctx: Deps, market: Provider, creditUsd: number): Promise<void> {
  const before = await creditFact(market.name).read(ctx.db);
  await creditFact(market.name).write(ctx.db, { credit_usd: creditUsd, at: ctx.clock.now() });
  if (before === null || creditUsd <= Math.max(0, before.credit_usd)) return;
  if (await forgiveRefusals(ctx.db, market.name)) await ctx.singletons.nudgeAgent('credit was added');
}

/** Records the account's credit, and alerts before it runs out. An unknown credit changes no alert. */
export async function checkCredit(ctx: Deps, market: Provider, settings: Settings): Promise<void> {
  const { title, withoutCredit } = market.words;
  const topUp = `Add credit on ${title}'s billing page, then check with: drover status`;
  const emptyKey = marketAlertKey(market.name, 'credit:empty');
  const lowKey = marketAlertKey(market.name, 'credit:low');
  const dph = await billingDph(ctx.db, market.name);
  if (dph === 0 && !ctx.markets.renting(settings).includes(market)) {
    for (const key of [emptyKey, lowKey]) await endAlert(ctx, key, `The fleet no longer uses ${title}`);
    return;
  }
  const { creditUsd } = await market.account();
  if (creditUsd === null) return;
  await recordCredit(ctx, market, creditUsd);

  const level = creditLevel(creditUsd, dph, settings.min_runway / 3600);
  if (level === 'empty' && (dph > 0 || settings.max_dph > 0)) {
    const message = `The ${title} credit has run out. ${withoutCredit} ${topUp}`;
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
