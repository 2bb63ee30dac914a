import { readFile, stat } from 'node:fs/promises';
import { type Command, InvalidArgumentError } from 'commander';
import { DroverError, messageOf } from '../../domain/errors.js';
import { plural } from '../../domain/format.js';
import type { OfferRow } from '../../sim/vast/index.js';

interface SimFlags {
  port: number;
  offers?: string;
  seed: number;
  mishaps?: boolean;
  limits?: boolean;
}

const largestFileMb = 50;
const startupSeconds = 10;

function wholeNumberUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^\s*\d+\s*$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from 0 to ${most}.`);
  };
}

async function readOffers(path: string): Promise<OfferRow[]> {
  const { readSavedSearch } = await import('../../sim/vast/saved-search.js');
  const { decodeText } = await import('../../workers/variables.js');
  let bytes: Buffer;
  try {
    if ((await stat(path)).size > largestFileMb * 1e6) throw new Error(`it is over ${largestFileMb} MB`);
    bytes = await readFile(path);
  } catch (error) {
    throw new DroverError('invalid', `Cannot read the offers in ${path}: ${messageOf(error)}`);
  }
  return readSavedSearch(decodeText(bytes), path);
}

async function serve({ port, offers, seed, mishaps, limits }: SimFlags): Promise<void> {
  const { startMarket } = await import('../../sim/vast/index.js');
  const { vastSearchQuotaRows } = await import('../../sim/vast/limits.js');
  const market = await startMarket({
    port,
    seed,
    mishaps,
    startupSeconds,
    offers: offers === undefined ? undefined : await readOffers(offers),
    rateLimits: limits,
    searchQuotaRows: limits ? vastSearchQuotaRows : undefined,
  });
  console.log(
    `Simulated Vast market at ${market.url}, with ${plural(market.offers().length, 'offer')}. Nothing is real.`,
  );
  console.log(`Use it with: VAST_URL=${market.url} VAST_API_KEY=any DEMAND_URL=${market.url}/demand`);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => market.close().then(() => process.exit()));
}

export function register(program: Command): void {
  program
    .command('sim')
    .description('serve a simulated Vast API on loopback; it accepts any key')
    .option('--port <number>', 'the port to listen on; 0 takes a free one', wholeNumberUpTo(65_535), 0)
    .option('--offers <file>', 'a saved offer search, instead of generated offers')
    .option('--seed <number>', 'decides the generated offers and how each machine fares', wholeNumberUpTo(2 ** 32), 1)
    .option('--mishaps', 'let some machines hang, fail their benchmark or vanish')
    .option('--limits', "enforce Vast's rate limits and daily search quota")
    .action(serve);
}
