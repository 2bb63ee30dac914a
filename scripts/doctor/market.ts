import type { FleetRow } from '../../adapters/postgres/fleet.js';
import { formatDph, formatDuration, formatUsd, plural } from '../../domain/format.js';
import type { Provider } from '../../domain/market/provider.js';
import { ProviderError } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Environment } from '../../workers/environment.js';
import { createMarkets } from '../../workers/markets/index.js';
import { type Finding, failed, failure, ok, skipped, warning } from './finding.js';

export async function checkVast(
  environment: Environment,
  settings: Settings,
  fleet: FleetRow | null,
): Promise<Finding> {
  const market = createMarkets(environment)[0] as Provider;
  // A database that this version has not opened yet has no such column.
  const known = fleet?.accounts?.[market.name];
  const keptApart = 'Use that one, or give this one a DROVER_DATA_DIR or DATABASE_URL of its own.';
  if (known?.origin && known.origin !== market.origin) {
    return failed(`The database belongs to the Vast at ${known.origin}, not ${market.origin}. ${keptApart}`);
  }
  try {
    const { id, creditUsd } = await market.account();
    if (known?.id && known.id !== id) {
      return failed(`The key is for account ${id}, but the database belongs to ${known.id}. ${keptApart}`);
    }
    await market.list();
    await market.checkMayDestroy();
    return judgeCredit(`Account ${id}`, creditUsd, settings);
  } catch (error) {
    const isKeyBad = error instanceof ProviderError && error.kind === 'bad_key';
    return failure(error, isKeyBad ? '' : 'Check the network, and VAST_URL if it is set.');
  }
}

function judgeCredit(account: string, creditUsd: number | null, { max_dph, min_runway }: Settings): Finding {
  if (creditUsd === null) return warning(`${account} does not show its credit. Let the key read the user.`);
  const credit = `${account} has ${formatUsd(creditUsd)} of credit`;
  if (creditUsd <= 0) return failed(`${credit}. Add some in Vast's console.`);
  if (max_dph === 0) return ok(`${credit}.`);
  const runwaySeconds = (creditUsd / max_dph) * 3600;
  const runway = `${credit}, ${formatDuration(runwaySeconds)} at max_dph.`;
  return runwaySeconds < min_runway ? warning(`${runway} Add more in Vast's console.`) : ok(runway);
}

/** Nothing that drover does needs SSH, so a missing key is only a warning. */
export async function checkSshKey(environment: Environment): Promise<Finding> {
  const market = createMarkets(environment)[0] as Provider;
  const hasKey = await market.hasSshKey().catch(() => null);
  const when = 'A machine lets you in only with an SSH key that the account had before the machine was created.';
  if (hasKey === null) return skipped(`${market.words.title} does not say whether the account has one. ${when}`);
  return hasKey
    ? ok('The account has an SSH key, which new machines get.')
    : warning(`The account has no SSH key. ${when} Add one on ${market.words.site} before you rent.`);
}

export async function checkOffers(environment: Environment, settings: Settings): Promise<Finding> {
  const market = createMarkets(environment)[0] as Provider;
  const query = { filter: settings.offer_filter, diskGb: settings.disk_gb };
  const problem = market.filterProblem(query.filter);
  if (problem !== null) return failed(`offer_filter: ${problem}`);
  const offers = await market.search(query);
  if (offers.length === 0) {
    const why = (await market.whyNoOffers(query).catch(() => null)) ?? `It is "${query.filter}".`;
    return failed(`No offer matches offer_filter. ${why} Widen offer_filter.`);
  }
  const cheapest = Math.min(...offers.map(({ offer }) => offer.dph));
  const found = `offer_filter finds ${plural(offers.length, 'offer')}, from ${formatDph(cheapest)}.`;
  const isTooDear = settings.max_dph > 0 && cheapest > settings.max_dph;
  return isTooDear ? failed(`${found} That is over max_dph: raise it, or widen the filter.`) : ok(found);
}
