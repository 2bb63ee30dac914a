import type { Db } from '../../adapters/postgres/database.js';
import { readFleet, rememberAccount } from '../../adapters/postgres/fleet.js';
import { DroverError } from '../../domain/errors.js';
import { type Machine, type Provider, ProviderError, wrapCalls } from '../../domain/market/provider.js';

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
 * Ties the database to one address and one account of a market. Another account would show every machine as gone, so
 * no call goes out before the key is known to belong to the account that the database remembers.
 */
export async function bindMarket(db: Db, market: Provider, redact: Redact): Promise<Provider> {
  const { title, keyVariable, urlVariable } = market.words;
  const origin = await rememberAccount(db, market.name, 'origin', market.origin);
  if (origin !== market.origin) {
    throw new DroverError(
      'refused',
      `This database belongs to the ${title} at ${origin}, not ${market.origin}. Correct ${urlVariable}, ${elsewhere}.`,
    );
  }

  let checking: Promise<void> | null = null;
  const account: Provider['account'] = async () => {
    const found = await market.account();
    const remembered = await rememberAccount(db, market.name, 'id', found.id);
    if (remembered === found.id) return found;
    checking = null;
    throw new ProviderError(
      'wrong_account',
      `${keyVariable} is for ${title} account ${found.id}, but this database belongs to account ${remembered}. Use that account's key, ${elsewhere}.`,
    );
  };

  async function check(): Promise<void> {
    try {
      await account();
    } catch (error) {
      // With no account remembered there is none to confuse it with.
      if ((await readFleet(db)).accounts[market.name]?.id != null) throw error;
    }
  }

  async function afterCheck<T>(call: () => Promise<T>): Promise<T> {
    checking ??= check().catch((error: unknown) => {
      checking = null;
      throw error;
    });
    await checking;
    return call();
  }

  const checked = wrapCalls(market, afterCheck);
  return {
    ...checked,
    account,
    rent: (order, mayStillSend) => afterCheck(() => market.rent(order, mayStillSend)),
    list: async (label) => (await checked.list(label)).map((machine) => withoutSecrets(machine, redact)),
    async lookUp(id, urgency) {
      const machine = await checked.lookUp(id, urgency);
      return machine && withoutSecrets(machine, redact);
    },
  };
}
