import { randomBytes } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine, plural } from '../../domain/format.js';
import { type MarketName, marketTitle } from '../../domain/market/markets.js';
import { didYouMean } from '../../domain/suggest.js';
import { requireLinux } from '../../sim/container/processes.js';
import * as runPod from '../../sim/runpod/index.js';
import * as vast from '../../sim/vast/index.js';
import { vastSearchQuotaRows } from '../../sim/vast/limits.js';
import { readSavedSearch } from '../../sim/vast/saved-search.js';
import { decodeText } from '../../workers/variables.js';

export interface SimFlags {
  market: MarketName;
  port: number;
  offers?: string;
  seed: number;
  mishaps?: boolean;
  limits?: boolean;
  fault?: string[];
  runCommands?: boolean;
}

/** A machine that runs commands can be rented only with a key, since every user and web page can reach loopback. */
type Machines = { machines: 'auto' } | { machines: 'local'; apiKey: string };

interface Served {
  market: { url: string; close(): Promise<void> };
  supply: string;
}

const largestFileMb = 50;
const startupSeconds = 10;

async function readOffers(path: string): Promise<vast.OfferRow[]> {
  let bytes: Buffer;
  try {
    if ((await stat(path)).size > largestFileMb * 1e6) throw new Error(`it is over ${largestFileMb} MB`);
    bytes = await readFile(path);
  } catch (error) {
    throw new DroverError('invalid', `Cannot read the offers in ${path}: ${messageOf(error)}`);
  }
  return readSavedSearch(decodeText(bytes), path);
}

function readFaults<Name extends string>({ fault = [] }: SimFlags, names: Name[]): { name: Name; times: number }[] {
  return fault
    .flatMap((list) => list.split(','))
    .map((text) => {
      const [typed = '', ...rest] = text
        .toLowerCase()
        .split('=')
        .map((part) => part.trim());
      const name = names.find((each) => each === typed);
      if (name === undefined) {
        const hint = `${didYouMean(typed, names)} Choose from: ${names.join(', ')}.`;
        throw new DroverError('invalid', `This market has no fault "${oneLine(typed, 60)}".${hint}`);
      }
      const times = rest.length === 0 ? '1' : rest.join('=');
      if (times === 'always') return { name, times: Number.POSITIVE_INFINITY };
      if (/^[1-9]\d*$/.test(times)) return { name, times: Number(times) };
      throw new DroverError('invalid', `${name} takes a count from 1, or "always", not "${oneLine(times, 60)}".`);
    });
}

const simulators: Record<MarketName, (flags: SimFlags, machines: Machines) => Promise<Served>> = {
  async vast(flags, machines) {
    const { port, offers, seed, mishaps, limits } = flags;
    const faults = readFaults(flags, vast.faultNames);
    const market = await vast.startMarket({
      ...machines,
      port,
      seed,
      mishaps,
      startupSeconds,
      offers: offers === undefined ? undefined : await readOffers(offers),
      rateLimits: limits,
      searchQuotaRows: limits ? vastSearchQuotaRows : undefined,
    });
    for (const { name, times } of faults) market.inject(name, { times });
    return { market, supply: plural(market.offers().length, 'offer') };
  },
  async runpod(flags, machines) {
    const { port, offers, seed, mishaps, limits } = flags;
    if (offers !== undefined) {
      throw new DroverError('invalid', "--offers takes a search of Vast. RunPod's stock follows from --seed.");
    }
    const faults = readFaults(flags, runPod.faultNames);
    const market = await runPod.startRunPod({ ...machines, port, seed, mishaps, startupSeconds, rateLimits: limits });
    for (const { name, times } of faults) market.inject(name, { times });
    return { market, supply: plural(market.stock().length, 'GPU type') };
  },
};

export async function serveSimulator(flags: SimFlags): Promise<void> {
  if (flags.runCommands) requireLinux();
  const apiKey = flags.runCommands ? `sim_${randomBytes(16).toString('hex')}` : null;
  const machines: Machines = apiKey === null ? { machines: 'auto' } : { machines: 'local', apiKey };
  const { market, supply } = await simulators[flags.market](flags, machines);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.on(signal, () => market.close().then(() => process.exit()));
  const prefix = flags.market.toUpperCase();
  const served = `Simulated ${marketTitle(flags.market)} market at ${market.url}, with ${supply}.`;
  const variables = `${prefix}_URL=${market.url} ${prefix}_API_KEY=${apiKey ?? 'any'}`;
  if (apiKey === null) {
    console.log(`${served} Nothing is real.\nUse it with: ${variables} DEMAND_URL=${market.url}/demand`);
    return;
  }
  console.log(`${served} Nothing is rented or paid.
Each rental RUNS THE FLEET'S COMMANDS ON THIS COMPUTER, as you and outside the image.
Whoever has the key below can run anything here. It is new at each start, and no other key is accepted.
Use it with: ${variables} ${prefix}_PACING=off`);
}
