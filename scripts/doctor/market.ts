import type { FleetRow } from '../../adapters/postgres/fleet.js';
import { formatDph, formatDuration, formatUsd, plural } from '../../domain/format.js';
import { ProviderError } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Environment } from '../../workers/environment.js';
import { createMarkets } from '../../workers/markets/index.js';
import { type Finding, failed, failure, ok, warning } from './finding.js';

export async function checkVast(
  environment: Environment,
  settings: Settings,
  fleet: FleetRow | null,
): Promise<Finding> {
  const [market] = createMarkets(environment);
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
    return judgeCredit(`Account ${id}`, creditUsd, settings);
  } catch (error) {
    const isKeyBad = error instanceof ProviderError && error.kind === 'bad_key';
    return failure(
      error,
      isKeyBad ? "Make a new key in Vast's console." : 'Check the network, and VAST_URL if it is set.',
    );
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

export async function checkOffers(environment: Environment, settings: Settings): Promise<Finding> {
  const [market] = createMarkets(environment);
  const offers = await market.search({ filter: settings.offer_filter, diskGb: settings.disk_gb });
  if (offers.length === 0) return failed(`No offer matches "${settings.offer_filter}". Widen offer_filter.`);
  const cheapest = Math.min(...offers.map(({ offer }) => offer.dph));
  const found = `offer_filter finds ${plural(offers.length, 'offer')}, from ${formatDph(cheapest)}.`;
  const isTooDear = settings.max_dph > 0 && cheapest > settings.max_dph;
  return isTooDear ? failed(`${found} That is over max_dph: raise it, or widen the filter.`) : ok(found);
}
