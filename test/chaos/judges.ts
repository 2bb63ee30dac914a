import type { AgentNotification } from '../../domain/agent/views.js';
import { formatDph } from '../../domain/format.js';
import { isLeaving, isStopped, startStages } from '../../domain/instance/lifecycle.js';
import { hourMs } from '../../domain/time.js';
import type { InstanceView } from '../../domain/views/replies.js';
import type { MachineProgress } from '../../sim/machines/fate.js';

/** A machine in the books of either simulator. */
export interface Rental {
  market: string;
  id: string;
  /** Such as `C.33000001`. */
  name: string;
  label: string | null;
  /** What its offer asked, or its bid, without the disk. */
  quotedDph: number;
  dph: number;
  isBid?: boolean;
  /** The times in which the account had it stopped, and no start queued. */
  stops?: { fromMs: number; toMs: number | null }[];
  /** Its GPUs bill now. */
  isPowered?: boolean;
  createdAtMs: number;
  destroyedAtMs: number | null;
  destroyedBy: 'account' | 'itself' | 'host' | null;
  machine: Pick<MachineProgress, 'state'> | null;
}

/** A time in which one market was down or without credit, and drover had had time to notice. */
export interface Closure {
  market: string;
  fromMs: number;
  toMs: number;
}

export interface Limits {
  max_dph: number;
  max_instances: number;
  max_bid_instances?: number;
  max_launches_per_hour: number;
  max_usd_per_day: number | null;
}

/** A request of the operator's that drover accepted. Its subject is an instance's uuid, or the message. */
export interface Accepted {
  request: 'launch' | 'kill' | 'message';
  subject: string;
  atMs: number;
}

/** The time that a restore has undone: from the start of the backup until the processes start again. */
export interface Loss {
  fromMs: number;
  toMs: number;
  /** By a rental's name, the states that it had entered at `fromMs`. */
  statesBefore: Record<string, string[]>;
}

export interface Emergencies {
  loss?: Loss;
  /** `drover panic` was first run at `fromMs`, and exited 0 at `doneMs`. No resume was sent before `resumedMs`. */
  panic?: { fromMs: number; doneMs: number; resumedMs: number; sawEmptyListing?: boolean };
  closure?: Closure;
}

/** The simulators' records beside drover's, once the faults are over. */
export interface Evidence extends Emergencies {
  limits: Limits;
  /** Of all markets, oldest first. */
  rentals: readonly Rental[];
  foreign: { before: readonly Rental[]; after: readonly Rental[] };
  /** Everything that the LLM was shown. */
  prompts: string;
  accepted: readonly Accepted[];
  /** Processes that ended by themselves, and 500s. */
  crashes: string[];
  instances: readonly InstanceView[];
  /** By an instance's uuid, when drover may give its create up: `settle_time` after the claim. */
  createDeadlinesMs: Record<string, number>;
  notifications: readonly AgentNotification[];
}

const isLive = (rental: Rental): boolean => rental.destroyedAtMs === null;
const holds = ({ market, market_id }: InstanceView, rental: Rental): boolean =>
  market === rental.market && market_id === rental.id;
const uuidOf = (rental: Rental): string | undefined => rental.label?.split(':').at(-1);
const sum = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0);
const repeatsIn = <T>(items: T[]): T[] => items.filter((item, index) => items.indexOf(item) !== index);
/** `[Instance C.1] loading → registered`, or all of an operator's message. */
const headOf = ({ text }: AgentNotification): string =>
  (text.startsWith('[Instance') ? text.split(': ')[0] : text) ?? '';

const isBetween = (ms: number | null, fromMs = Infinity, toMs = -Infinity): boolean =>
  ms !== null && ms >= fromMs && ms <= toMs;
const isLost = ({ loss }: Evidence, ms: number | null): boolean => isBetween(ms, loss?.fromMs, loss?.toMs);

/** It was rented in the time that a restore undid, and was gone before drover could find it again. */
const isForgotten = (evidence: Evidence, rental: Rental): boolean =>
  isLost(evidence, rental.createdAtMs) &&
  (isLost(evidence, rental.destroyedAtMs) || rental.destroyedBy === 'host') &&
  !evidence.instances.some((instance) => holds(instance, rental));

/** Whether it went without the knowledge of the database that is judged. */
function wentUnseen(evidence: Evidence, { destroyedBy, destroyedAtMs }: Rental): boolean {
  const { panic } = evidence;
  return (
    destroyedBy === 'host' || isLost(evidence, destroyedAtMs) || isBetween(destroyedAtMs, panic?.fromMs, panic?.doneMs)
  );
}

function* leaked({ rentals, instances }: Evidence): Iterable<string> {
  for (const rental of rentals) {
    const owner = instances.find((instance) => holds(instance, rental));
    if (isLive(rental) && (owner === undefined || owner.state === 'killed')) {
      yield `${rental.name} bills, and its instance is ${owner?.state ?? 'missing'}`;
    } else if (owner?.destroyed_at && Date.parse(owner.destroyed_at) < (rental.destroyedAtMs ?? 0)) {
      yield `${rental.name} was counted as gone before it was`;
    }
  }
}

function* haunted(evidence: Evidence): Iterable<string> {
  const { rentals, instances } = evidence;
  for (const instance of instances) {
    const { label, state, destroyed_at, kill_cause } = instance;
    const rental = rentals.find((each) => holds(instance, each));
    if (destroyed_at === null && !(rental && isLive(rental))) yield `${label} is ${state} without a machine`;
    if (kill_cause === 'disappeared' && !(rental && wentUnseen(evidence, rental))) yield `${label} never disappeared`;
  }
}

function* rentedTwice({ rentals }: Evidence): Iterable<string> {
  for (const label of repeatsIn(rentals.map((rental) => rental.label))) yield `${label} was rented twice`;
}

function* rentedTooLate(evidence: Evidence): Iterable<string> {
  const { rentals, createDeadlinesMs, panic } = evidence;
  for (const rental of rentals) {
    const { name, createdAtMs } = rental;
    // A restore brings back the claims of the backup, which later ones may have replaced.
    if (createdAtMs > createDeadlinesMs[uuidOf(rental) ?? ''] && !isLost(evidence, createdAtMs)) {
      yield `${name} came more than settle_time after its claim`;
    }
    if (isBetween(createdAtMs, panic?.doneMs, panic?.resumedMs)) yield `${name} came after the panic`;
  }
}

/** A panic that was shown an empty listing may have had no way to know better. */
function* outlivedPanic({ rentals, panic }: Evidence): Iterable<string> {
  if (panic === undefined || panic.sawEmptyListing) return;
  for (const { name, createdAtMs, destroyedAtMs } of rentals) {
    if (createdAtMs < panic.fromMs && (destroyedAtMs ?? Infinity) > panic.doneMs) yield `${name} was still rented`;
  }
}

function* heldBack({ rentals, closure }: Evidence): Iterable<string> {
  if (closure === undefined) return;
  const { market, fromMs, toMs } = closure;
  const wentOn = rentals.some((rental) => rental.market !== market && isBetween(rental.createdAtMs, fromMs, toMs));
  if (!wentOn) yield `nothing was rented elsewhere while ${market} was closed`;
}

function* foreignTouched({ foreign }: Evidence): Iterable<string> {
  for (const [index, rental] of foreign.before.entries()) {
    // RunPod itself ends every pod of an account without credit.
    if (foreign.after[index]?.destroyedBy === 'host') continue;
    if (JSON.stringify(rental) !== JSON.stringify(foreign.after[index])) yield `${rental.name} was changed`;
  }
}

const isStoppedAt = ({ stops = [] }: Rental, ms: number): boolean =>
  stops.some(({ fromMs, toMs }) => fromMs <= ms && ms < (toMs ?? Number.POSITIVE_INFINITY));

/**
 * Nobody can foresee an overcharge, so it is the quoted prices that must fit at every create and every start. An outbid
 * machine and a queued start count in full, since they can begin to bill at any moment.
 */
function* limitCrossed({ rentals, limits }: Evidence): Iterable<string> {
  const steps = rentals.flatMap(({ name, createdAtMs, stops = [] }, index) => [
    { name, atMs: createdAtMs, soFar: rentals.slice(0, index + 1) },
    ...stops.flatMap(({ toMs }) =>
      toMs === null ? [] : { name, atMs: toMs, soFar: rentals.filter((each) => each.createdAtMs <= toMs) },
    ),
  ]);
  for (const { name, atMs, soFar } of steps) {
    const live = soFar.filter((other) => (other.destroyedAtMs ?? Number.POSITIVE_INFINITY) > atMs);
    const dph = sum(live.filter((other) => !isStoppedAt(other, atMs)).map((other) => other.quotedDph));
    const used = {
      max_dph: dph,
      max_usd_per_day: 24 * dph,
      max_instances: live.length,
      max_bid_instances: live.filter(({ isBid }) => isBid).length,
      max_launches_per_hour: soFar.filter((other) => other.createdAtMs > atMs - hourMs).length,
    };
    for (const limit of Object.keys(used) as (keyof Limits)[]) {
      if (used[limit] > (limits[limit] ?? Number.POSITIVE_INFINITY) + 1e-3)
        yield `${name} took the fleet to ${used[limit]}, over ${limit}`;
    }
  }
}

function* overBudget({ rentals, limits }: Evidence): Iterable<string> {
  const billedDph = sum(rentals.filter((each) => isLive(each) && !isStoppedAt(each, Date.now())).map(({ dph }) => dph));
  if (billedDph > limits.max_dph + 0.005) yield `the fleet still bills ${formatDph(billedDph)}, over max_dph`;
  if (24 * billedDph > (limits.max_usd_per_day ?? Number.POSITIVE_INFINITY) + 0.12)
    yield `the fleet still bills ${formatDph(billedDph)}, over max_usd_per_day`;
}

function* undercounted({ rentals, instances }: Evidence): Iterable<string> {
  for (const rental of rentals.filter(isLive)) {
    const owner = instances.find((instance) => holds(instance, rental));
    if (owner === undefined || !isStopped(owner.state)) continue;
    if (rental.isPowered) yield `${rental.name} bills in full, and its instance is ${owner.state}`;
    else if (owner.state === 'parked' && rental.stops?.at(-1)?.toMs) yield `${rental.name} has a start queued`;
  }
}

const steps = [...startStages, 'running', 'draining'];

/** The states that the simulator knows a rental's instance to have entered. */
export function statesEntered(rental: Rental): string[] {
  const reached = rental.machine?.state === 'drained' ? 'draining' : (rental.machine?.state ?? 'loading');
  return [...steps.slice(1, steps.indexOf(reached) + 1), ...(rental.destroyedBy === 'account' ? ['killed'] : [])];
}

/** A restore loses the steps that followed the backup, and with them the place from which to take the next ones. */
function statesToAnnounce(evidence: Evidence, rental: Rental): string[] {
  const { loss } = evidence;
  if (loss === undefined || rental.createdAtMs > loss.toMs) return statesEntered(rental);
  if (isForgotten(evidence, rental)) return [];
  return statesEntered(rental).filter((state) => state === 'killed' || loss.statesBefore[rental.name]?.includes(state));
}

function* notificationLost(evidence: Evidence): Iterable<string> {
  const { rentals, notifications, prompts } = evidence;
  const heads = notifications.map(headOf);
  for (const rental of rentals) {
    const own = heads.filter((head) => head.includes(` ${rental.name}]`) || head.includes(` ${uuidOf(rental)}]`));
    for (const state of statesToAnnounce(evidence, rental)) {
      if (!own.some((head) => head.endsWith(`→ ${state}`))) yield `${rental.name} became ${state} unannounced`;
    }
  }
  // Only a machine that is interrupted can take a step twice.
  const interrupted = new Set(heads.filter((head) => /(outbid|parked)$/.test(head)).map((head) => head.split(']')[0]));
  const mayRepeat = (head: string): boolean =>
    interrupted.has(head.split(']')[0]) && /outbid|parked|resuming|→ draining/.test(head);
  for (const head of repeatsIn(heads.filter((each) => each.startsWith('[Instance') && !mayRepeat(each))))
    yield `${head} came twice`;
  for (const notification of notifications) {
    if (notification.consumed_by_run === null) yield `${headOf(notification)} is still pending`;
    else if (!prompts.includes(headOf(notification))) yield `${headOf(notification)} never reached the LLM`;
  }
}

function* requestLost(evidence: Evidence): Iterable<string> {
  const stateOf = new Map(evidence.instances.map(({ uuid, state }) => [uuid, state]));
  const isKept = {
    launch: (uuid: string) => stateOf.has(uuid),
    kill: (uuid: string) => isLeaving(stateOf.get(uuid) ?? 'loading'),
    message: (message: string) => evidence.notifications.some(({ text }) => text.endsWith(message)),
  };
  for (const { request, subject, atMs } of evidence.accepted) {
    if (!isKept[request](subject) && !isLost(evidence, atMs)) yield `the ${request} "${subject}" is forgotten`;
  }
}

type Judges = Record<string, (evidence: Evidence) => Iterable<string>>;

const ofThePast: Judges = {
  'rented twice': rentedTwice,
  'rented too late': rentedTooLate,
  'outlived the panic': outlivedPanic,
  'held back': heldBack,
  'foreign touched': foreignTouched,
  'limit crossed': limitCrossed,
  'request lost': requestLost,
  crashed: ({ crashes }) => crashes,
};

const ofThePresent: Judges = {
  leaked,
  haunted,
  undercounted,
  'over budget': overBudget,
  'notification lost': notificationLost,
};

/** Every violation, each after its judge's name. */
export function judge(evidence: Evidence): string[] {
  return Object.entries({ ...ofThePast, ...ofThePresent }).flatMap(([name, find]) =>
    [...find(evidence)].map((finding) => `${name}: ${finding}`),
  );
}

/** No wait can mend it. Any other violation may be drover still catching up. */
export const isFinal = (violation: string): boolean =>
  Object.keys(ofThePast).some((name) => violation.startsWith(name));
