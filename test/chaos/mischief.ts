import { setTimeout as sleep } from 'node:timers/promises';
import { type MarketName, marketNames } from '../../domain/market/markets.js';
import type { Fault } from '../../sim/market/faults.js';
import type { Random } from '../../sim/model/index.js';
import type { PrivateServer } from '../support/real-postgres.js';
import type { Rental } from './judges.js';
import { type ChaosMarket, faultNames, liveOn } from './markets.js';
import { longestListingDelayMs, type Stage } from './stage.js';

export interface Mischief {
  name: string;
  weight: number;
  /** Resolves when it is over, with whether it struck anything. */
  strike(stage: Stage, random: Random): Promise<boolean> | boolean;
}

const armedMs = 8000;

async function awaitHit(hasHit: () => boolean): Promise<boolean> {
  for (const endMs = Date.now() + armedMs; !hasHit() && Date.now() < endMs; ) await sleep(5);
  return hasHit();
}

async function lingering(fault: Fault, forMs: number): Promise<boolean> {
  await awaitHit(() => fault.hits > 0);
  await sleep(forMs);
  fault.clear();
  return fault.hits > 0;
}

function marketNamed({ markets }: Stage, name: string): ChaosMarket {
  return markets.filter((market) => market.name === name)[0];
}

function marketFault(market: MarketName, name: string): Mischief {
  return {
    name: `${market}: ${name}`,
    weight: name.startsWith('create-then') ? 1.5 : 0.75,
    strike(stage, random) {
      const fault = marketNamed(stage, market).inject(name, {
        times: name.startsWith('create') ? 1 : random.pick([1, 3, Number.POSITIVE_INFINITY]),
        listAfterMs: random.between(0, longestListingDelayMs),
        stalled: random.chance(0.3),
        priceFactor: random.between(1.1, 4),
        retryAfterSeconds: 2,
      });
      return lingering(fault, random.between(0, 2000));
    },
  };
}

interface Victim {
  stage: Stage;
  market: ChaosMarket;
  rental: Rental;
  random: Random;
}

function onMachine(name: string, act: (victim: Victim) => unknown, isFit = (_: Rental): unknown => true): Mischief {
  return {
    name,
    weight: 2,
    async strike(stage, random) {
      const live = liveOn(...stage.markets).filter(isFit);
      if (live.length === 0) return false;
      const rental = random.pick(live);
      return (await act({ stage, market: marketNamed(stage, rental.market), rental, random })) !== false;
    },
  };
}

async function intrude({ market, rental, random }: Victim): Promise<void> {
  const leave = market.intrude(rental.id, random);
  await sleep(random.between(500, 8000));
  leave();
}

const troubled = new WeakSet<PrivateServer>();

/** One fault at a time for each server. False if it has one already. */
export async function troubling(server: PrivateServer, trouble: () => Promise<void>): Promise<boolean> {
  if (troubled.has(server)) return false;
  troubled.add(server);
  await trouble();
  return troubled.delete(server);
}

function serverCrash(name: 'temporal' | 'postgres'): Mischief {
  return {
    name: `crash ${name}`,
    weight: 1.5,
    strike: ({ [name]: server }, random) =>
      troubling(server, async () => {
        await server.kill();
        await sleep(random.between(0, 3000));
        await server.start();
      }),
  };
}

const terminate = ({ workflows }: Stage, id: string): Promise<boolean> =>
  workflows
    .getHandle(id)
    .terminate('chaos')
    .then(
      () => true,
      () => false,
    );

export const marketMischief: Mischief[] = [
  ...marketNames.flatMap((market) => faultNames[market].map((name) => marketFault(market, name))),
  onMachine('vanish', ({ market, rental }) => market.vanish(rental.id)),
  onMachine('reprice', ({ market, rental, random }) => market.reprice(rental.id, rental.dph * random.between(1.05, 3))),
  onMachine('go down', ({ market, rental, random }) => market.takeDown(rental.id, random)),
  { ...onMachine('outbid', intrude, ({ isBid }) => isBid), weight: 10 },
  { ...onMachine("take a parked machine's GPUs", intrude, ({ stops }) => stops?.at(-1)?.toMs === null), weight: 8 },
  onMachine('restart a pod', ({ market, rental }) => (market.restart ? market.restart(rental.id) : false)),
  onMachine('terminate an instance workflow', ({ stage, rental }) =>
    terminate(stage, `instance-${rental.label?.split(':').at(-1)}`),
  ),
  {
    name: 'fail the LLM',
    weight: 1,
    async strike({ llm }) {
      llm.failuresAhead = 2;
      const hasHit = await awaitHit(() => llm.failuresAhead < 2);
      if (!hasHit) llm.failuresAhead = 0;
      return hasHit;
    },
  },
];

export const crashes: Mischief[] = [
  serverCrash('temporal'),
  serverCrash('postgres'),
  { name: 'terminate the agent', weight: 1.5, strike: (stage) => terminate(stage, 'fleet-agent') },
  { name: 'terminate the monitor', weight: 1.5, strike: (stage) => terminate(stage, 'monitor') },
  {
    name: 'kill -9 an api',
    weight: 2.5,
    strike: ({ apis }, random) => random.pick(apis).process.kill(random.between(0, 1000)),
  },
  {
    name: 'kill -9 a worker',
    weight: 4,
    strike: ({ workers }, random) => random.pick(workers).process.kill(random.between(0, 2000)),
  },
  {
    name: 'kill -9 every worker in mid-create',
    weight: 2,
    async strike({ markets, workers }, random) {
      const fault = random.pick(markets).inject('create-then-hang', { stalled: random.chance(0.5) });
      if (!(await lingering(fault, 0))) return false;
      for (const { process } of workers) process.kill();
      return true;
    },
  },
];
