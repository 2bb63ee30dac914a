import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../sim/model/index.js';
import { freezeApiWithLock, freezeWorkerBeforeCreate } from './freezes.js';
import { type Mischief, troubling } from './mischief.js';
import { awaitRental, insist } from './patience.js';
import type { Stage } from './stage.js';

type Strike = Mischief['strike'];

/** Of one process, or of all. */
const silence =
  (server: 'postgres' | 'temporal'): Strike =>
  ({ hosts }, random) => {
    const victims = random.chance(0.5) ? hosts : [random.pick(hosts)];
    if (!victims.every(({ process }) => process.isReady)) return false;
    for (const { proxies } of victims) proxies?.[server].silenceOpenConnections();
    return true;
  };

const readOnly: Strike = ({ postgres }, random) =>
  troubling(postgres, async () => {
    await postgres.setReadOnly(true);
    await sleep(random.between(2000, 10_000));
    await postgres.setReadOnly(false);
  });

const cutOff: Strike = async ({ workers }, random) => {
  const { process, proxies } = random.pick(workers);
  if (!process.isReady) return false;
  proxies?.temporal.cut();
  await sleep(random.between(5000, 15_000));
  proxies?.temporal.restore();
  return true;
};

const outages: Record<string, Strike> = {
  'make postgres read-only': readOnly,
  'silence connections to postgres': silence('postgres'),
  'silence connections to temporal': silence('temporal'),
  'cut a worker off from temporal': cutOff,
  "freeze an api with the fleet's lock": freezeApiWithLock,
  'freeze a worker before its create': freezeWorkerBeforeCreate,
};

/** Strikes with each of the split set-up's faults once, in a random order, with a rental before each. */
export async function causeOutages(stage: Stage, random: Random): Promise<string[]> {
  const names = Object.keys(outages)
    .map((name) => ({ name, place: random.between() }))
    .sort((a, b) => a.place - b.place)
    .map(({ name }) => name);
  for (const name of names) {
    await awaitRental(stage);
    await insist(`a chance to ${name}`, () => {
      stage.log(`chaos: ${name}`);
      return outages[name](stage, random);
    });
  }
  return names;
}
