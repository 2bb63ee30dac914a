import { messageOf } from '../../domain/errors.js';
import type { Offer } from '../../domain/market/offer.js';
import { defaultStartupSeconds, type FateOptions, type Fates, type MachineProgress } from '../machines/fate.js';
import { type Container, Machine } from '../machines/machine.js';
import { isLoopbackUrl, NodeClient } from '../machines/node-client.js';
import type { WorkQueue } from '../machines/work-queue.js';
import type { Fate } from '../model/index.js';
import { type Launch, LocalMachines } from './local-machines.js';

export interface HostingOptions<Rental> extends FateOptions {
  /**
   * `manual` machines boot but never call drover: a test plays their part with the rental's environment. `local` ones run
   * what they were rented with on this computer, for whoever has the market's key.
   */
  machines?: 'auto' | 'manual' | 'local';
  /** Overrides parts of a rental's fate, such as `{ benchRate: 5 }`. Its times are not sped up. */
  fate?: (rental: Rental) => Partial<Fate> | undefined;
  /** By default an eighth of `startupSeconds`, and at least 0.5. */
  heartbeatSeconds?: number;
}

interface Hosted {
  id: number | string;
  diskGb: number;
  env: Record<string, string>;
  foreign: boolean;
  stalled?: boolean;
  /** When this rises, the container starts again. */
  restarts?: number;
  destroyedAtMs: number | null;
  machine: MachineProgress | null;
}

/** What a market's hosts do in their own way. */
export interface HostRules<Rental> {
  books: {
    on(event: 'change', listener: (rental: Rental | null) => void): unknown;
    off(event: 'change', listener: (rental: Rental | null) => void): unknown;
    live(): Rental[];
    amend(rental: Rental, changes: { machine: MachineProgress }): void;
    close(rental: Rental, by: 'host'): void;
  };
  /** Whether its status says that a machine runs or starts. */
  isUp(rental: Rental): boolean;
  /** Starts to pull the image, and answers with why it cannot, or null. */
  pull(rental: Rental): string | null;
  /** The rental as the model reads it. `attempt` counts the earlier rentals of its host. */
  describe(rental: Rental): { label: string; offer: Offer; attempt: number };
  launchOf(rental: Rental): Launch;
  booted(rental: Rental): void;
  advanced(rental: Rental, machine: MachineProgress): void;
}

const keptLogLines = 1000;

/** Keeps a machine going for exactly those rentals whose status says that one runs. */
export class Hosting<Rental extends Hosted> {
  private readonly powered = new Map<Rental['id'], { power: AbortController; restarts?: number }>();
  private readonly logs = new Map<Rental['id'], string[]>();
  private readonly local = new LocalMachines();

  constructor(
    private readonly rules: HostRules<Rental>,
    private readonly fates: Fates,
    private readonly queue: WorkQueue,
    private readonly options: HostingOptions<Rental>,
  ) {}

  start(): void {
    this.rules.books.on('change', this.follow);
    for (const rental of this.rules.books.live()) this.follow(rental);
  }

  async stop(): Promise<void> {
    this.rules.books.off('change', this.follow);
    for (const { power } of this.powered.values()) power.abort();
    await this.local.removeAll();
  }

  logOf(id: Rental['id']): string[] {
    return this.logs.get(id) ?? [];
  }

  private readonly follow = (rental: Rental | null): void => {
    if (!rental) return;
    const hasPower = rental.destroyedAtMs === null && !rental.foreign && !rental.stalled && this.rules.isUp(rental);
    const running = this.powered.get(rental.id);
    if (hasPower && running !== undefined && running.restarts === rental.restarts) return;
    running?.power.abort();
    this.powered.delete(rental.id);
    if (rental.destroyedAtMs !== null) {
      this.logs.delete(rental.id);
      this.local.remove(rental.id);
    }
    if (!hasPower) return;
    const power = new AbortController();
    this.powered.set(rental.id, { power, restarts: rental.restarts });
    // Not before the call that rented it has been answered: a fault may yet spoil it.
    setImmediate(() => power.signal.aborted || this.boot(rental, power.signal));
  };

  private boot(rental: Rental, signal: AbortSignal): void {
    const problem = this.rules.pull(rental);
    if (problem !== null) {
      this.log(rental, [problem]);
      return;
    }
    const { label, offer, attempt } = this.rules.describe(rental);
    if (this.options.machines === 'local') {
      this.bootLocally(rental, offer, signal);
      return;
    }
    const machine = rental.machine ?? {
      fate: { ...this.fates.draw(offer, attempt), ...this.options.fate?.(rental) },
      state: 'loading',
      uuid: null,
    };
    this.rules.books.amend(rental, { machine });
    new Machine({ label, offer, ...this.containerOf(rental, signal) }, machine).run().catch((error: unknown) => {
      if (!signal.aborted) this.log(rental, [`giving up: ${messageOf(error)}`]);
    });
  }

  private bootLocally(rental: Rental, offer: Offer, signal: AbortSignal): void {
    this.rules.booted(rental);
    try {
      if (this.mayCallDrover(rental)) this.local.start(rental, offer, this.rules.launchOf(rental), signal);
    } catch (error) {
      this.log(rental, [`cannot start the container: ${messageOf(error)}`]);
    }
  }

  private mayCallDrover(rental: Rental): boolean {
    const url = rental.env.DROVER_NODE_URL;
    if (url === undefined || isLoopbackUrl(url)) return true;
    this.log(rental, ['DROVER_NODE_URL is not on loopback, and a simulated machine calls nothing else']);
    return false;
  }

  private containerOf(rental: Rental, signal: AbortSignal): Omit<Container, 'label' | 'offer'> {
    const { heartbeatSeconds, startupSeconds = defaultStartupSeconds } = this.options;
    return {
      diskGb: rental.diskGb,
      env: rental.env,
      heartbeatMs: (heartbeatSeconds ?? Math.max(0.5, startupSeconds / 8)) * 1000,
      signal,
      node: this.nodeClientOf(rental, signal),
      queue: this.queue,
      booted: () => this.rules.booted(rental),
      advanced: (machine) => this.rules.advanced(rental, machine),
      logged: (lines) => this.log(rental, lines),
      vanished: () => this.rules.books.close(rental, 'host'),
    };
  }

  private nodeClientOf(rental: Rental, signal: AbortSignal): NodeClient | null {
    const { DROVER_NODE_URL: url, DROVER_NODE_TOKEN: token } = rental.env;
    if (this.options.machines === 'manual' || url === undefined) return null;
    return this.mayCallDrover(rental) ? new NodeClient(url, token, signal, rental.env.DROVER_NODE_PIN) : null;
  }

  private log(rental: Rental, lines: string[]): void {
    this.logs.set(rental.id, [...this.logOf(rental.id), ...lines].slice(-keptLogLines));
  }
}
