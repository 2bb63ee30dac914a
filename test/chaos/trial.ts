import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../domain/errors.js';
import { minuteMs } from '../../domain/time.js';
import { Random } from '../../sim/model/index.js';
import type { Market, Rental } from '../../sim/vast/index.js';
import { wreakHavoc } from './havoc.js';
import { type Acknowledged, type Evidence, isFinal, judge, type Limits } from './judges.js';
import { playOperator } from './operator.js';
import { type Stage, setStage, settingsFor } from './stage.js';

export interface Verdict {
  /** The names of the faults that struck. */
  faults: string[];
  rentals: number;
  /** The agent's launches and stops that took effect. */
  llmActions: number;
  violations: string[];
}

export interface TrialOptions {
  faults: number;
  /** With production's pacing and offer cache, and with `max_usd_per_day`. */
  paced?: boolean;
}

const patienceMs = 3 * minuteMs;
const everything = { limit: 10_000 };

/** Asks until there is no complaint or patience runs out, and answers with the last complaints. */
async function untilContent(complaints: () => Promise<string[]>): Promise<string[]> {
  for (const endMs = Date.now() + patienceMs; ; await sleep(500)) {
    const found = await complaints().catch((error: unknown) => [`unreachable: ${messageOf(error)}`]);
    if (found.length === 0 || found.some(isFinal) || Date.now() > endMs) return found;
  }
}

async function configure({ api, workers }: Stage, limits: Limits): Promise<void> {
  const [problem] = await untilContent(async () => {
    if (!workers.every((worker) => worker.isReady)) return ['a worker is not ready'];
    await api.setConfig(settingsFor(limits));
    return [];
  });
  if (problem !== undefined) throw new Error(`drover did not start: ${problem}`);
}

/** Enough to push the fleet's own machines onto the listing's second page. */
function addForeigners(market: Market, random: Random): Rental[] {
  const labels = [
    null,
    '',
    'notebook',
    'C.33000030',
    'drover:other:1:2',
    `drover:default:elsewhere:${crypto.randomUUID()}`,
  ];
  const statuses = [null, 'running', 'exited', 'offline'];
  return Array.from({ length: 23 }, () =>
    structuredClone(market.addForeign({ label: random.pick(labels), status: random.pick(statuses) })),
  );
}

async function gather(stage: Stage, limits: Limits, before: Rental[], acknowledged: Acknowledged): Promise<Evidence> {
  // The market is read first: whatever it shows by now, drover must have recorded by the time that it is asked.
  const rentals = structuredClone(stage.market.rentals());
  return {
    limits,
    rentals,
    acknowledged,
    foreign: { before, after: stage.market.foreign() },
    crashes: [stage.apiProcess, ...stage.workers].flatMap((each) => each.crashes),
    instances: await stage.api.instances(everything),
    notifications: await stage.api.notifications(everything),
    prompts: [...stage.llm.heard].join('\n'),
  };
}

/** The books must agree as the faults left them, and again once every machine that drover knows has been killed. */
async function judgeAtRest({ api, market, llm, log }: Stage, evidence: () => Promise<Evidence>): Promise<string[]> {
  log('chaos: the faults are over');
  // With pacing, each launch waits for a quote, even one that is only observed.
  llm.isCalm = true;
  const violations = await untilContent(async () => {
    await api.setConfig({ autonomy: 'observe' });
    return judge(await evidence());
  });
  if (violations.length > 0) return violations;
  log('chaos: emptying the fleet');
  return untilContent(async () => {
    for (const { uuid, state } of await api.instances({ live: true })) if (state !== 'killed') await api.kill(uuid);
    return [...judge(await evidence()), ...market.live().map(({ id }) => `leaked: C.${id} outlives the fleet`)];
  });
}

/** One seed. It decides the faults and the requests; how they interleave is up to the operating system. */
export async function runTrial(
  seed: number,
  { faults: faultCount, paced }: TrialOptions,
  log: (line: string) => void,
): Promise<Verdict> {
  // $80 a day is $3.33 an hour, so with it the daily limit binds before max_dph does.
  const limits = {
    max_dph: 4,
    max_instances: 8,
    max_launches_per_hour: Math.max(20, faultCount),
    max_usd_per_day: paced ? 80 : null,
  };
  const stage = await setStage(seed, paced ?? false, log);
  try {
    const foreign = addForeigners(stage.market, new Random(seed, 'foreign'));
    await configure(stage, limits);
    const calm = new AbortController();
    const [faults, acknowledged] = await Promise.all([
      wreakHavoc(stage, new Random(seed, 'havoc'), faultCount).finally(() => calm.abort()),
      playOperator(stage, new Random(seed, 'operator'), calm.signal),
    ]);
    const violations = await judgeAtRest(stage, () => gather(stage, limits, foreign, acknowledged));
    const runs = await stage.api.agentRuns(everything).catch(() => []);
    const llmActions = runs.flatMap(({ actions }) => actions).filter(({ outcome }) => outcome === 'done').length;
    return { faults, rentals: stage.market.rentals().length, llmActions, violations };
  } finally {
    await stage.close();
  }
}
