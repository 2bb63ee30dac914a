import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../api/client.js';
import type { Random } from '../../sim/model/index.js';
import type { Acknowledged } from './judges.js';
import type { Stage } from './stage.js';

const gapMs = 350;

type Request = (stage: Stage, random: Random, acknowledged: Acknowledged) => Promise<unknown>;

const launch: Request = async ({ api, market }, random, { launches }) =>
  launches.push((await api.deploy({ offer_id: random.pick(market.offers()).id })).uuid);

const kill: Request = async ({ api }, random, { kills }) => {
  // Mostly those that have a machine, or on a slow computer no launch would live to be rented.
  const sparesUnrented = random.chance(0.85);
  const victims = (await api.instances({ live: true })).filter(
    ({ state, vast_id }) => state !== 'killed' && !(sparesUnrented && vast_id === null),
  );
  if (victims.length === 0) return;
  const { uuid } = random.pick(victims);
  await api.kill(uuid, { drain: random.chance(0.3) });
  kills.push(uuid);
};

const say: Request = async ({ api }, random, { messages }) => {
  const text = `Message ${random.between().toString(36).slice(2)}.`;
  await api.say(text);
  messages.push(text);
};

/** Faults pause launching, and a paused fleet would meet none of the later ones. */
const resume: Request = ({ api }) => api.resume();

const requests = [launch, launch, kill, kill, say, resume];

/** Sends requests at random, without waiting for replies, until the signal aborts. Notes those that were accepted. */
export async function playOperator(stage: Stage, random: Random, signal: AbortSignal): Promise<Acknowledged> {
  const acknowledged: Acknowledged = { launches: [], kills: [], messages: [], serverErrors: [] };
  const underWay: Promise<unknown>[] = [];
  while (!signal.aborted) {
    const request = random.pick(requests)(stage, random, acknowledged);
    underWay.push(
      request.catch((error: unknown) => {
        if (!(error instanceof ApiError) || error.status === 500) acknowledged.serverErrors.push(String(error));
      }),
    );
    await sleep(random.between(0, 2 * gapMs));
  }
  await Promise.all(underWay);
  return acknowledged;
}
