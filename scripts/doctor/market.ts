import type { FleetRow } from '../../adapters/postgres/fleet.js';
import { formatDph, formatDuration, formatUsd, plural } from '../../domain/format.js';
import { type OfferQuery, type Provider, ProviderError } from '../../domain/market/provider.js';
import { defaultSettings, type Settings } from '../../domain/schemas/settings/index.js';
import type { Environment } from '../../workers/environment.js';
import { setupChecks } from '../../workers/markets/setup.js';
import { type Finding, failed, failure, ok, skipped, warning } from './finding.js';

export async function checkAccount(market: Provider, settings: Settings, fleet: FleetRow | null): Promise<Finding> {
  const { title, urlVariable } = market.words;
  // A database that this version has not opened yet has no such column.
  const known = fleet?.accounts?.[market.name];
  const keptApart = 'Use that one, or give this one a DROVER_DATA_DIR or DATABASE_URL of its own.';
  if (known?.origin && known.origin !== market.origin) {
    return failed(`The database belongs to the ${title} at ${known.origin}, not ${market.origin}. ${keptApart}`);
  }
  try {
    const { id, creditUsd } = await market.account();
    if (known?.id && known.id !== id) {
      return failed(`The key is for account ${id}, but the database belongs to ${known.id}. ${keptApart}`);
    }
    await market.list();
    await market.checkMayDestroy();
    return judgeCredit(title, `Account ${id}`, creditUsd, settings);
  } catch (error) {
    const isKeyBad = error instanceof ProviderError && error.kind === 'bad_key';
    return failure(error, isKeyBad ? '' : `Check the network, and ${urlVariable} if it is set.`);
  }
}

function judgeCredit(
  title: string,
  account: string,
  creditUsd: number | null,
  { max_dph, min_runway }: Settings,
): Finding {
  if (creditUsd === null)
    return warning(
      `${account} does not show its credit. Unless it pays afterwards, let the key read the account and its billing.`,
    );
  const credit = `${account} has ${formatUsd(creditUsd)} of credit`;
  if (creditUsd <= 0) return failed(`${credit}. Add some in ${title}'s console.`);
  if (max_dph === 0) return ok(`${credit}.`);
  const runwaySeconds = (creditUsd / max_dph) * 3600;
  const runway = `${credit}, ${formatDuration(runwaySeconds)} at max_dph.`;
  return runwaySeconds < min_runway ? warning(`${runway} Add more in ${title}'s console.`) : ok(runway);
}

/** Nothing that drover does needs SSH, so a missing key is only a warning. */
export async function checkSshKey(market: Provider): Promise<Finding> {
  const hasKey = await market.hasSshKey().catch(() => null);
  const when = 'A machine lets you in only with an SSH key that the account had before the machine was created.';
  if (hasKey === null) return skipped(`${market.words.title} does not say whether the account has one. ${when}`);
  return hasKey
    ? ok('The account has an SSH key, which new machines get.')
    : warning(`The account has no SSH key. ${when} Add one on ${market.words.site} before you rent.`);
}

/** The default filter was made for one market's prices, so a user of another needs to know what it would cost there. */
async function adviceOnDefault(market: Provider, query: OfferQuery): Promise<string> {
  const found = await market.search({ ...query, filter: query.filter.replace(/\bdph\S+ ?/, '') }).catch(() => null);
  const cheapest = found?.offers[0];
  const price =
    cheapest &&
    ` Without its limit on dph, ${market.words.title} has such a machine from ${formatDph(cheapest.offer.dph)}.`;
  return `That is the default filter: set offer_filter to what your work needs.${price ?? ''}`;
}

/** `isEmpty`: the filter is sound, and the market has nothing to rent under it. */
export async function checkOffers(market: Provider, settings: Settings): Promise<Finding & { isEmpty?: boolean }> {
  const query = { filter: settings.offer_filter, diskGb: settings.disk_gb };
  const problem = market.filterProblem(query.filter);
  if (problem !== null) return failed(`offer_filter: ${problem}`);
  const { offers, cut } = await market.search(query);
  if (offers.length === 0) {
    const why = (await market.whyNoOffers(query).catch(() => null)) ?? `It is "${query.filter}".`;
    const advice =
      query.filter === defaultSettings.offer_filter ? await adviceOnDefault(market, query) : 'Widen offer_filter.';
    return { ...failed(`No offer matches offer_filter. ${why} ${advice}`), isEmpty: true };
  }
  const cheapest = Math.min(...offers.map(({ offer }) => offer.dph));
  const found = `offer_filter finds ${cut === null ? '' : 'at least '}${plural(offers.length, 'offer')}, from ${formatDph(cheapest)}.`;
  if (settings.max_dph > 0 && cheapest > settings.max_dph) {
    return { ...failed(`${found} That is over max_dph: raise it, or widen the filter.`), isEmpty: true };
  }
  const unjudged = market.unjudgedTerms(query.filter);
  return ok(unjudged.length === 0 ? found : `${found} ${market.words.title} cannot judge: ${unjudged.join(' ')}`);
}

/** Null for a market that takes whatever the settings allow. */
export function checkSetup(
  market: Provider,
  { nodeEnv, nodeTls, imageLogin }: Environment,
  { env, image }: Settings,
): Finding | null {
  const droversOwn = {
    DROVER_NODE_URL: '',
    DROVER_NODE_TOKEN: '',
    MIN_RATE: '',
    ...(nodeTls === 'self' && { DROVER_NODE_PIN: '' }),
  };
  const problems = setupChecks[market.name]?.({ env: { ...env, ...nodeEnv, ...droversOwn }, image, imageLogin });
  if (problems === undefined) return null;
  if (problems.length === 0) return ok(`${market.words.title} takes the variables, the ports and the image's login.`);
  return (problems.some(({ isFatal }) => isFatal) ? failed : warning)(problems.map(({ text }) => text).join(' '));
}
