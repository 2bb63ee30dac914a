import { offerIdOf } from '../../adapters/runpod/names.js';
import type { MarketName } from '../../domain/market/markets.js';
import type { OfferId } from '../../domain/market/offer.js';
import type { Fault } from '../../sim/market/faults.js';
import { Random } from '../../sim/model/index.js';
import * as runPod from '../../sim/runpod/index.js';
import * as vast from '../../sim/vast/index.js';
import type { Rental } from './judges.js';

/** What the test does to a simulated market, in terms that fit both. Its rentals are copies. */
export interface ChaosMarket {
  name: MarketName;
  url: string;
  offerIds: OfferId[];
  rentals(): Rental[];
  /** Whole, so that any change shows. */
  foreign(): (Rental & { record: object })[];
  /** Enough to push the fleet's own machines onto the listing's second page. */
  addForeigners(labels: string[], random: Random): void;
  listings(): number;
  /** The listings that a fault has emptied. */
  emptyListings(): number;
  inject(name: string, options: vast.FaultOptions): Fault;
  clearFaults(): void;
  setCredit(usd: number): void;
  vanish(id: string): void;
  reprice(id: string, dph: number): void;
  takeDown(id: string, random: Random): void;
  /** Only RunPod starts a container again by itself. */
  restart?(id: string): void;
  /** Only on Vast: somebody else takes the machine's GPUs, and the answer gives them back. */
  intrude?(id: string, random: Random, how?: 'on demand'): () => void;
  /** What a bid for the offer must be. */
  floorOf?(offerId: OfferId): number;
  close(): Promise<void>;
}

export const faultNames: Record<MarketName, string[]> = {
  vast: vast.faultNames,
  // The image is public, so no login is ever stored.
  runpod: runPod.faultNames.filter((name) => !name.startsWith('registry')),
};

const drawDph = (random: Random): number => Math.round(random.between(20, 90)) / 100;

const optionsFor = (seed: number, isPaced: boolean) => ({
  seed,
  mishaps: true,
  rateLimits: isPaced,
  startupSeconds: 1.5,
  heartbeatSeconds: 1,
  fate: () => ({ lifetimeSeconds: 1e9 }),
});

function sharedParts<Own extends vast.Rental | runPod.Rental, Name extends string>(
  name: MarketName,
  simulator: Pick<vast.Market, 'url' | 'close' | 'clearFaults' | 'setCredit'> & {
    rentals(): Own[];
    foreign(): Own[];
    requests(kind: 'list'): number;
    inject(name: Name, options: vast.FaultOptions): Fault;
  },
  describe: (rental: Own) => Pick<Rental, 'name' | 'quotedDph' | 'isBid' | 'stops' | 'isPowered'>,
) {
  const injected: Fault[] = [];
  const copy = (rental: Own): Rental => {
    const { id, label, dph, createdAtMs, destroyedAtMs, destroyedBy, machine } = rental;
    const life = { createdAtMs, destroyedAtMs, destroyedBy, machine: machine && { state: machine.state } };
    return { market: name, id: String(id), label, dph, ...life, ...describe(rental) };
  };
  return {
    name,
    url: simulator.url,
    rentals: () => simulator.rentals().map(copy),
    foreign: () => simulator.foreign().map((rental) => ({ ...copy(rental), record: structuredClone(rental) })),
    listings: () => simulator.requests('list'),
    emptyListings: () => injected.reduce((sum, fault) => sum + (fault.name === 'list-empty' ? fault.hits : 0), 0),
    inject(faultName: string, options: vast.FaultOptions) {
      const fault = simulator.inject(faultName as Name, options);
      injected.push(fault);
      return fault;
    },
    clearFaults: () => simulator.clearFaults(),
    setCredit: (usd: number) => simulator.setCredit(usd),
    close: simulator.close,
  };
}

export async function startVast(seed: number, isPaced: boolean): Promise<ChaosMarket> {
  const prices = new Random(seed, 'prices');
  // Without GPU ids an offer outlasts its rental, as on a host with GPUs to spare, so a repeated create would rent twice.
  const offers = Array.from({ length: 200 }, (_, index) =>
    vast.offerRow({ id: index + 1, dph: drawDph(prices), fields: { gpu_ids: [] } }),
  );
  const market = await vast.startMarket({ ...optionsFor(seed, isPaced), offers });
  return {
    ...sharedParts('vast', market, ({ id, offer, bidDph, stops, status }: vast.Rental) => ({
      name: `C.${id}`,
      quotedDph: bidDph ?? offer.dph_base,
      isBid: bidDph !== null,
      stops,
      isPowered: status.actual === 'running',
    })),
    offerIds: offers.map(({ id }) => id),
    addForeigners(labels, random) {
      const statuses = [null, 'running', 'exited', 'offline'];
      for (let count = 0; count < 23; count += 1)
        market.addForeign({ label: random.pick([null, '', ...labels]), status: random.pick(statuses) });
    },
    vanish: (id) => market.vanish(Number(id)),
    reprice: (id, dph) => market.reprice(Number(id), dph),
    takeDown: (id, random) => market.setStatus(Number(id), random.pick(['exited', 'stopped', 'offline'])),
    intrude(id, random, how) {
      if (how === 'on demand' || random.chance(0.5)) market.takeGpus(Number(id));
      else market.outbid(Number(id), { needsStart: random.chance(0.2) });
      return () => market.freeGpus(Number(id));
    },
    floorOf: (offerId) => Number(offers.find(({ id }) => id === offerId)?.min_bid),
  };
}

export async function startRunPod(seed: number, isPaced: boolean): Promise<ChaosMarket> {
  const prices = new Random(seed, 'pod prices');
  const gpus = { 'EU-RO-1': 64, 'US-KS-2': 64, 'CA-MTL-1': 64 };
  const stock = ['GeForce RTX 3090', 'GeForce RTX 4090', 'GeForce RTX 5090', 'A40', 'L40', 'RTX A6000'].map((name) =>
    runPod.gpuType({ id: `NVIDIA ${name}`, dph: drawDph(prices), gpus }),
  );
  const market = await runPod.startRunPod({ ...optionsFor(seed, isPaced), stock, pageSize: 10 });
  return {
    ...sharedParts('runpod', market, ({ id, gpu, count }: runPod.Rental) => ({
      name: `R.${id}`,
      quotedDph: count * (stock.find((type) => type.id === gpu.id)?.dph.SECURE ?? 0),
    })),
    offerIds: stock.flatMap(({ id }) => Object.keys(gpus).map((place) => offerIdOf({ gpuId: id, count: 1, place }))),
    addForeigners(labels, random) {
      for (let count = 0; count < 9; count += 1)
        market.addForeign({ label: random.pick(labels), status: random.pick(['RUNNING', 'EXITED', 'ERROR'] as const) });
    },
    vanish: (id) => market.vanish(id),
    reprice: (id, dph) => market.reprice(id, dph),
    takeDown: (id, random) => market.setStatus(id, random.pick(['EXITED', 'ERROR'] as const)),
    restart: (id) => market.restart(id),
  };
}

/** On all of `markets`, oldest first. */
export const rentalsOn = (...markets: ChaosMarket[]): Rental[] =>
  markets.flatMap((market) => market.rentals()).sort((a, b) => a.createdAtMs - b.createdAtMs);

export const liveOn = (...markets: ChaosMarket[]): Rental[] =>
  rentalsOn(...markets).filter(({ destroyedAtMs }) => destroyedAtMs === null);
