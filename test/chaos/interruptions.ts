import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../sim/model/index.js';
import type { Rental } from './judges.js';
import type { Operator } from './operator.js';
import { insist } from './patience.js';
import type { Stage } from './stage.js';

/** The other faults may end the machine at any step, and then the next attempt rents another. */
async function onMachine(
  { apis: [{ api }], markets: [vast] }: Stage,
  operator: Operator,
  request: { offer_id: number; bid_dph?: number },
  act: (uuid: string, until: (test: (rental: Rental) => unknown) => Promise<Rental>) => Promise<void>,
): Promise<void> {
  const { uuid } = await api.deploy(request);
  async function until(test: (rental: Rental) => unknown): Promise<Rental> {
    for (const endMs = Date.now() + 20_000; Date.now() < endMs; await sleep(100)) {
      const rental = vast.rentals().find(({ label }) => label?.endsWith(uuid));
      if (rental?.destroyedAtMs) break;
      if (rental && test(rental)) return rental;
    }
    throw new Error(`${uuid} did not get that far`);
  }
  await operator.sparing(uuid, () => act(uuid, until));
}

/** Random requests seldom let one machine go through all this, so each seed insists on it once, amid the other faults. */
export async function playInterruptions(stage: Stage, random: Random, operator: Operator): Promise<string[]> {
  const [{ api }, vast] = [stage.apis[0], stage.markets[0]];
  const anyOffer = (): number => Number(random.pick(vast.offerIds));
  const untilIn = async (uuid: string, state: string): Promise<void> => {
    for (const endMs = Date.now() + 20_000; Date.now() < endMs; await sleep(300)) {
      const now = await api.instance(uuid).catch(() => null);
      if (now?.state === state) return;
      if (now?.state === 'killed') break;
    }
    throw new Error(`${uuid} did not become ${state}`);
  };
  /** Other launches take the room, and other faults pause the fleet. */
  const unpark = (uuid: string, tries = 40): Promise<unknown> =>
    api
      .unpark(uuid)
      .catch((error) => (tries === 0 ? Promise.reject(error) : sleep(300).then(() => unpark(uuid, tries - 1))));

  await insist('a bid to lose, and return to work', () => {
    const offer_id = anyOffer();
    return onMachine(stage, operator, { offer_id, bid_dph: vast.floorOf(offer_id) }, async (uuid, until) => {
      const { id } = await until(({ machine }) => machine);
      await sleep(random.between(0, 2500));
      await untilIn(uuid, 'outbid').finally(vast.intrude(id, random));
      await untilIn(uuid, 'running');
    });
  });
  await insist('a machine to be parked, refused a start, and unparked', () =>
    onMachine(stage, operator, { offer_id: anyOffer() }, async (uuid, until) => {
      await untilIn(uuid, 'running');
      await api.park(uuid);
      await untilIn(uuid, 'parked');
      const leave = vast.intrude((await until(() => true)).id, random, 'on demand');
      await unpark(uuid)
        .then(() => until(({ stops }) => stops.length > 1))
        .finally(leave);
      await unpark(uuid);
      await untilIn(uuid, 'running');
    }),
  );
  return ['outbid and resume', 'park, refuse a start, and unpark'];
}
