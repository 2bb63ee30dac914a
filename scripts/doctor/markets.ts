import type { FleetRow } from '../../adapters/postgres/fleet.js';
import { marketNames, missingKey } from '../../domain/market/markets.js';
import type { Provider } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Environment } from '../../workers/environment.js';
import { createMarkets, keylessMarkets } from '../../workers/markets/index.js';
import { type Finding, failed, failure, skipped, warning } from './finding.js';
import { checkAccount, checkOffers, checkSetup, checkSshKey } from './market.js';

type Checks = Record<string, Finding | Promise<Finding>>;

/** Its key matters only for machines that are left there, so nothing about it fails. */
async function checkUnused(market: Provider, settings: Settings, wanted: readonly string[]): Promise<Finding> {
  const { title, keyVariable } = market.words;
  const trouble = await market.list().then(
    () => '',
    (error: unknown) => ` The key did not work: ${failure(error).detail}`,
  );
  return warning(
    `${keyVariable} is set, but markets is ${settings.markets}, so nothing is rented on ${title}. To rent there, put "markets: [${wanted.join(', ')}]" in the fleet file, or run "drover config set markets=${wanted}".${trouble}`,
  );
}

/** The checks of every market that has a key or that `markets` names. Where it names several, each check says whose it is. */
export function checkMarkets(environment: Environment, settings: Settings, fleet: FleetRow | null): Checks {
  const keyless = keylessMarkets(environment);
  const keyed = keyless.length < marketNames.length ? createMarkets(environment) : [];
  const isNamed = ({ name }: Provider): boolean => settings.markets.some((each) => each === name);
  const checks: Checks = {};
  const searches: Promise<Finding>[] = [];

  for (const market of keyed.filter(isNamed)) {
    const { title } = market.words;
    const account = checkAccount(market, settings, fleet);
    const afterAccount = async <F extends Finding>(check: () => Promise<F>): Promise<F | Finding> =>
      (await account).verdict === 'failed' ? skipped(`Fix ${title} first.`) : check().catch(failure);
    const search = afterAccount(() => checkOffers(market, settings));
    searches.push(search);
    const setup = checkSetup(market, environment, settings);
    const isAlone = settings.markets.length === 1;
    checks[title] = account;
    checks[isAlone ? 'SSH key' : `${title} SSH key`] = afterAccount(() => checkSshKey(market));
    checks[isAlone ? 'Offers' : `${title} offers`] = search.then(async (finding) => {
      const hasOffersElsewhere = (await Promise.all(searches)).some(({ verdict }) => verdict === 'ok');
      return 'isEmpty' in finding && hasOffersElsewhere ? warning(finding.detail) : finding;
    });
    if (setup !== null) checks[`${title} settings`] = setup;
  }

  const keyedNames = keyed.map(({ name }) => name);
  for (const market of keyless.filter(isNamed)) {
    const otherwise = keyed.length > 0 ? `, or take ${market.name} out of markets` : '';
    checks[market.words.title] = failed(
      `markets names ${market.name}, but ${missingKey(market)}. Put the key in .env${otherwise}.`,
    );
  }
  for (const market of keyed.filter((each) => !isNamed(each))) {
    checks[market.words.title] = checkUnused(market, settings, keyedNames);
  }
  return checks;
}
