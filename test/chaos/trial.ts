import { Random } from '../../sim/model/index.js';
import { execute } from '../support/real-postgres.js';
import { closeOneMarket } from './closure.js';
import { playEmergencies } from './emergencies.js';
import { wreakHavoc } from './havoc.js';
import { databaseUrl } from './hosts.js';
import { playInterruptions } from './interruptions.js';
import { type Emergencies, type Evidence, judge, type Limits, type Rental } from './judges.js';
import { liveOn, rentalsOn } from './markets.js';
import { Operator } from './operator.js';
import { causeOutages } from './outages.js';
import { allToTheEnd, awaitReady, insist, untilContent } from './patience.js';
import { type SetUp, type Stage, setStage, settingsFor, settleSeconds } from './stage.js';

export interface Verdict {
  /** The names of the faults that struck. */
  faults: string[];
  rentals: number;
  /** Those of the rentals that were on RunPod. */
  pods: number;
  /** The agent's launches and stops that took effect. */
  llmActions: number;
  /** How often a machine was outbid or parked, came back to work, and had its start taken back. */
  interruptions: Record<string, number>;
  violations: string[];
}

export interface TrialOptions extends SetUp {
  /** The random faults that must strike. They go on for as long as the scripted ones do. */
  faults: number;
}

const everything = { limit: 10_000 };

function limitsFor({ faults, paced, split }: TrialOptions): Limits {
  return {
    max_dph: 4,
    max_instances: 8,
    max_bid_instances: 3,
    // A split seed needs rentals to its end, and a restore forgets those that have ended since the backup.
    max_launches_per_hour: split ? 1000 : Math.max(20, faults),
    // $80 a day is $3.33 an hour, so with it the daily limit binds before max_dph does.
    max_usd_per_day: paced ? 80 : null,
  };
}

const foreignOn = ({ markets }: Stage): Rental[] => markets.flatMap((market) => market.foreign());

function addForeigners(stage: Stage, random: Random, { split }: SetUp): Rental[] {
  const labels = [
    'notebook',
    'C.33000030',
    'drover:other:1:2',
    // `drover panic` and `drover adopt` take any machine under the fleet's name, whichever installation rented it.
    ...(split ? [] : [`drover:default:elsewhere:${crypto.randomUUID()}`]),
  ];
  for (const market of stage.markets) market.addForeigners(labels, random);
  return foreignOn(stage);
}

/** Every fault of one seed, and what the judges must know of them. */
async function causeFaults(
  stage: Stage,
  seed: number,
  { faults, split }: TrialOptions,
  operator: Operator,
): Promise<[names: string[], Emergencies]> {
  let isOver = false;
  const closing = closeOneMarket(stage, split ? seed + 1 : seed);
  const scripted = allToTheEnd([
    closing,
    split ? causeOutages(stage, new Random(seed, 'outages')) : [],
    // A panic cannot finish while a market is down.
    split ? closing.then(() => playEmergencies(stage, new Random(seed, 'emergencies'), operator)) : {},
  ]).finally(() => {
    isOver = true;
  });
  const [[{ fault, closure }, outages, emergencies], others] = await allToTheEnd([
    scripted,
    wreakHavoc(stage, new Random(seed, 'havoc'), (struck) => isOver && struck >= faults),
  ]);
  return [[...others, fault, ...outages, ...(split ? ['restore', 'panic'] : [])], { ...emergencies, closure }];
}

/** No route shows when a create was claimed. */
async function readCreateDeadlines({ postgres }: Stage): Promise<Record<string, number>> {
  const claims = 'select uuid, create_sent_at from instances where create_sent_at is not null';
  const rows = await execute(databaseUrl(postgres.url), claims);
  return Object.fromEntries(rows.map((row) => [row.uuid, row.create_sent_at.getTime() + settleSeconds * 1000]));
}

type Known = Pick<Evidence, 'limits' | 'accepted' | keyof Emergencies>;

async function gather(stage: Stage, before: Rental[], serverErrors: string[], known: Known): Promise<Evidence> {
  const { api } = stage.apis[0];
  // The markets are read first: whatever they show by now, drover must have recorded by the time that it is asked.
  const rentals = rentalsOn(...stage.markets);
  return {
    ...known,
    rentals,
    foreign: { before, after: foreignOn(stage) },
    crashes: [...stage.hosts.flatMap(({ process }) => process.crashes), ...serverErrors],
    instances: await api.instances(everything),
    createDeadlinesMs: await readCreateDeadlines(stage),
    notifications: await api.notifications(everything),
    prompts: [...stage.llm.heard].join('\n'),
  };
}

/** The books must agree as the faults left them, and again once every machine that drover knows has been killed. */
async function judgeAtRest(
  { apis: [{ api }], markets, llm, log }: Stage,
  evidence: () => Promise<Evidence>,
): Promise<string[]> {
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
    return [...judge(await evidence()), ...liveOn(...markets).map(({ name }) => `leaked: ${name} outlives the fleet`)];
  });
}

/** One seed. It decides the faults and the requests; how they interleave is up to the operating system. */
export async function runTrial(seed: number, options: TrialOptions, log: (line: string) => void): Promise<Verdict> {
  const limits = limitsFor(options);
  const stage = await setStage(seed, options, log);
  try {
    const { api } = stage.apis[0];
    const foreign = addForeigners(stage, new Random(seed, 'foreign'), options);
    await awaitReady(stage);
    await insist('the settings to be taken', () => api.setConfig(settingsFor(stage, limits)));
    const operator = new Operator(stage, new Random(seed, 'operator'));
    const calm = new AbortController();
    const [[faults, emergencies]] = await allToTheEnd([
      causeFaults(stage, seed, options, operator).finally(() => calm.abort()),
      operator.play(calm.signal),
    ]);
    // The other set-ups spend their time on waits of their own, and meet interruptions only at random.
    if (!options.split && !options.paced) faults.push(...(await playInterruptions(stage, new Random(seed, 'stops'))));
    const known = { limits, accepted: operator.accepted, ...emergencies };
    const violations = await judgeAtRest(stage, () => gather(stage, foreign, operator.serverErrors, known));
    const runs = await api.agentRuns(everything).catch(() => []);
    const llmActions = runs.flatMap(({ actions }) => actions).filter(({ outcome }) => outcome === 'done').length;
    const rentals = rentalsOn(...stage.markets);
    const pods = rentals.filter(({ market }) => market === 'runpod').length;
    const heads = (await api.notifications(everything).catch(() => [])).map(({ text }) => text.split(': ')[0]);
    const moves = {
      outbid: /→ outbid$/,
      parked: /draining → parked$/,
      resumed: /resuming → running$/,
      'taken back': /resuming → parked$/,
    };
    const interruptions = Object.fromEntries(
      Object.entries(moves).map(([name, move]) => [name, heads.filter((head) => move.test(head)).length]),
    );
    return { interruptions, faults, rentals: rentals.length, pods, llmActions, violations };
  } finally {
    await stage.close();
  }
}
