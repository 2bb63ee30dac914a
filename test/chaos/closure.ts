import { setTimeout as sleep } from 'node:timers/promises';
import type { Closure } from './judges.js';
import { type ChaosMarket, liveOn } from './markets.js';
import { insist, untilContent } from './patience.js';
import type { Stage } from './stage.js';

/** Long enough for two passes of the monitor. */
const noticeMs = 4000;

/** Each answers with its own end. */
const ways = {
  'a long outage': (market: ChaosMarket) => market.inject('outage', { times: Number.POSITIVE_INFINITY }).clear,
  'no credit': (market: ChaosMarket) => {
    market.setCredit(0);
    return () => market.setCredit(5000);
  },
};

const turns = [
  ['vast', 'a long outage'],
  ['runpod', 'no credit'],
  ['runpod', 'a long outage'],
  ['vast', 'no credit'],
] as const;

/** Closes a market on which the fleet has a machine, until it has rented on the other or patience runs out. */
export async function closeOneMarket(stage: Stage, turn: number): Promise<{ fault: string; closure: Closure }> {
  const [name, way] = turns[turn % turns.length];
  const [closed, open] = stage.markets[0].name === name ? stage.markets : stage.markets.toReversed();
  await insist(`a machine on ${name}`, () => liveOn(closed).length > 0);
  const fault = `${name}: ${way}`;
  stage.log(`chaos: ${fault}`);
  const reopen = ways[way](closed);
  await sleep(noticeMs);
  const fromMs = Date.now();
  await untilContent(async () => (open.rentals().some(({ createdAtMs }) => createdAtMs >= fromMs) ? [] : ['none yet']));
  const toMs = Date.now();
  reopen();
  stage.log(`chaos: ${name} is open again`);
  return { fault, closure: { market: name, fromMs, toMs } };
}
