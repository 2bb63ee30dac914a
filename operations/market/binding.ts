import type { Db } from '../../adapters/postgres/database.js';
import { readFleet, rememberMarket } from '../../adapters/postgres/fleet.js';
import { DroverError } from '../../domain/errors.js';
import { type Machine, type Provider, ProviderError } from '../../domain/market/provider.js';

const elsewhere = 'or give the other one a DROVER_DATA_DIR or DATABASE_URL of its own';

type Redact = (text: string) => string;

/** A host writes its machine's status, and can read the machine's secrets. */
function withoutSecrets(machine: Machine, redact: Redact): Machine {
  const fields = Object.entries(machine.fields).map(([name, value]) => [
    name,
    typeof value === 'string' ? redact(value) : value,
  ]);
  return { ...machine, status: redact(machine.status), fields: Object.fromEntries(fields) };
}

/**
 * Ties the database to one market and one account. Another account would show every machine as gone, so no call goes
 * out before the key is known to belong to the account that the database remembers.
 */
export async function bindMarket(db: Db, market: Provider, redact: Redact): Promise<Provider> {
  const origin = await rememberMarket(db, 'vast_origin', market.origin);
  if (origin !== market.origin) {
    throw new DroverError(
      'refused',
      `This database belongs to the Vast at ${origin}, not ${market.origin}. Correct VAST_URL, ${elsewhere}.`,
    );
  }

  let checking: Promise<void> | null = null;

  const account: Provider['account'] = async () => {
    const found = await market.account();
    const remembered = await rememberMarket(db, 'vast_account', found.id);
    if (remembered === found.id) return found;
    checking = null;
    throw new ProviderError(
      'wrong_account',
      `VAST_API_KEY is for Vast account ${found.id}, but this database belongs to account ${remembered}. Use that account's key, ${elsewhere}.`,
    );
  };

  async function check(): Promise<void> {
    try {
      await account();
    } catch (error) {
      // With no account remembered there is none to confuse it with.
      if ((await readFleet(db)).vast_account !== null) throw error;
    }
  }

  function checked<Args extends unknown[], T>(call: (...args: Args) => Promise<T>): (...args: Args) => Promise<T> {
    return async (...args) => {
      checking ??= check().catch((error: unknown) => {
        checking = null;
        throw error;
      });
      await checking;
      return call.apply(market, args);
    };
  }

  return {
    origin,
    account,
    search: checked(market.search),
    quote: checked(market.quote),
    offersOfHost: checked(market.offersOfHost),
    rent: checked(market.rent),
    list: checked(async (label) => (await market.list(label)).map((machine) => withoutSecrets(machine, redact))),
    lookUp: checked(async (vastId, urgency) => {
      const machine = await market.lookUp(vastId, urgency);
      return machine && withoutSecrets(machine, redact);
    }),
    destroy: checked(market.destroy),
    relabel: checked(market.relabel),
    charges: checked(market.charges),
  };
}
