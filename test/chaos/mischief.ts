import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../sim/model/index.js';
import { type Fault, type FaultName, faultNames, type Rental } from '../../sim/vast/index.js';
import type { PrivateServer } from '../support/real-postgres.js';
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

function vastFault(name: FaultName): Mischief {
  return {
    name,
    weight: name.startsWith('create-then') ? 3 : 1.5,
    strike({ market }, random) {
      const fault = market.inject(name, {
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

function onMachine(name: string, act: (stage: Stage, rental: Rental, random: Random) => unknown): Mischief {
  return {
    name,
    weight: 2,
    async strike(stage, random) {
      const live = stage.market.live();
      return live.length > 0 && (await act(stage, random.pick(live), random)) !== false;
    },
  };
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
  ...faultNames.map(vastFault),
  onMachine('vanish', ({ market }, { id }) => market.vanish(id)),
  onMachine('reprice', ({ market }, { id, dph }, random) => market.reprice(id, dph * random.between(1.05, 3))),
  onMachine('go down', ({ market }, { id }, random) =>
    market.setStatus(id, random.pick(['exited', 'stopped', 'offline'])),
  ),
  onMachine('terminate an instance workflow', (stage, { label }) =>
    terminate(stage, `instance-${label?.split(':').at(-1)}`),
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
    async strike({ market, workers }, random) {
      const fault = market.inject('create-then-hang', { stalled: random.chance(0.5) });
      if (!(await lingering(fault, 0))) return false;
      for (const { process } of workers) process.kill();
      return true;
    },
  },
];
