import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../domain/errors.js';
import { parseMarketLabel } from '../../domain/market/label.js';
import { type Machine, type Provider, ProviderError } from '../../domain/market/provider.js';

/** Needs nothing but the market: no database and no Temporal. */
export interface Panic {
  market: Provider;
  fleet: string;
  /** How long to keep trying while nothing succeeds. */
  patienceMs: number;
  /** The wait before trying again, and between the two listings that must agree that nothing is left. */
  pauseMs: number;
  /** By `performance.now()`. An empty listing before this does not show that nothing is left. */
  quietFromMs?: number;
  /** Ends the patience. */
  signal?: AbortSignal;
  onGone(machine: Machine): void;
  onProblem(message: string): void;
}

export interface PanicResult {
  gone: Machine[];
  left: Machine[];
  /** False when the last listings failed, so that there may be machines which were never seen. */
  isComplete: boolean;
}

/** Keeps time while calls fail. A bad key ends the patience at once, since no retry will cure it. */
class Attempts {
  private untilMs = 0;

  constructor(private readonly panic: Panic) {
    this.progressed();
  }

  get mayGoOn(): boolean {
    return performance.now() < this.untilMs && !this.panic.signal?.aborted;
  }

  progressed(): void {
    this.untilMs = performance.now() + this.panic.patienceMs;
  }

  /** Null when the call failed, or was not made because patience has run out. */
  async try<T>(call: () => Promise<T>): Promise<{ answer: T } | null> {
    if (!this.mayGoOn) return null;
    try {
      return { answer: await call() };
    } catch (error) {
      if (error instanceof ProviderError && error.kind === 'bad_key') this.untilMs = 0;
      this.panic.onProblem(messageOf(error));
      return null;
    }
  }
}

const mayBeQuiet = ({ quietFromMs = 0 }: Panic): boolean => performance.now() >= quietFromMs;

/** Whichever installation rented them, dearest first. */
async function listFleet({ market, fleet }: Panic): Promise<Machine[]> {
  const machines = (await market.list()).filter((machine) => parseMarketLabel(machine.label)?.fleet === fleet);
  return machines.sort((a, b) => (b.dph ?? 0) - (a.dph ?? 0));
}

/**
 * The fleet's machines, or null when the market would not list them. One empty listing is not believed. `onMiss` is told
 * of each listing that fails or is empty.
 */
export async function findMachines(panic: Panic, onMiss?: () => void): Promise<Machine[] | null> {
  const attempts = new Attempts(panic);
  for (let wasEmpty = false; attempts.mayGoOn; await sleep(panic.pauseMs)) {
    const listing = await attempts.try(() => listFleet(panic));
    if (!listing?.answer.length) onMiss?.();
    if (listing === null) continue;
    if (listing.answer.length > 0 || (wasEmpty && mayBeQuiet(panic))) return listing.answer;
    wasEmpty = true;
    attempts.progressed();
  }
  return null;
}

/**
 * Destroys `machines`, and any of the fleet that turn up meanwhile, such as one whose create was under way. A machine
 * counts as gone only when a look-up says so.
 */
export async function destroyFleet(panic: Panic, machines: readonly Machine[]): Promise<PanicResult> {
  const { market } = panic;
  const attempts = new Attempts(panic);
  const seen = new Map(machines.map((machine) => [machine.id, machine]));
  const left = new Map(seen);
  const accepted = new Set<string>();

  async function destroy(id: string): Promise<void> {
    if ((await attempts.try(() => market.destroy(id))) === null || accepted.has(id)) return;
    accepted.add(id);
    attempts.progressed();
  }

  async function confirm(machine: Machine): Promise<void> {
    if ((await attempts.try(() => market.lookUp(machine.id, 'urgent')))?.answer !== null) return;
    left.delete(machine.id);
    attempts.progressed();
    panic.onGone(machine);
  }

  // Singly this would take minutes. The rounds below do not rely on it.
  await market.destroyMany([...left.keys()]).catch(() => {});
  attempts.progressed();

  let quietListings = 0;
  for (let isFirstRound = true; attempts.mayGoOn; isFirstRound = false) {
    const listed = (await attempts.try(() => listFleet(panic)))?.answer;
    for (const machine of listed?.filter((each) => !seen.has(each.id)) ?? []) {
      seen.set(machine.id, machine);
      left.set(machine.id, machine);
    }
    // At first, spend no turns on those that the listing has lost. All destroys go before any look-up.
    const remaining = isFirstRound && listed !== undefined ? listed : [...left.values()];
    for (const { id } of remaining) await destroy(id);
    const wasQuiet = listed !== undefined && (left.size === 0 || listed.length === 0);
    for (const machine of [...left.values()]) await confirm(machine);
    quietListings = wasQuiet && left.size === 0 ? quietListings + 1 : 0;
    if (quietListings >= 2 && mayBeQuiet(panic)) break;
    await sleep(panic.pauseMs);
  }
  const gone = [...seen.values()].filter((machine) => !left.has(machine.id));
  return { gone, left: [...left.values()], isComplete: quietListings > 0 };
}
