import { messageOf } from '../../domain/errors.js';
import { defaultStartupSeconds, type FateOptions, type Fates } from '../machines/fate.js';
import { type Container, Machine } from '../machines/machine.js';
import { isLoopbackUrl, NodeClient } from '../machines/node-client.js';
import type { WorkQueue } from '../machines/work-queue.js';
import type { Fate } from '../model/index.js';
import type { MarketState } from './market-state.js';
import { holdsGpus, offerOf, type Rental } from './rental.js';

export interface HostingOptions extends FateOptions {
  /** `manual` machines boot but never call drover: a test plays their part with `environmentOf`. */
  machines?: 'auto' | 'manual';
  /** Overrides parts of a rental's fate, such as `{ benchRate: 5 }`. Its times are not sped up. */
  fate?: (rental: Rental) => Partial<Fate> | undefined;
  /** By default an eighth of `startupSeconds`, and at least 0.5. */
  heartbeatSeconds?: number;
}

const keptLogLines = 1000;

/** Keeps a machine going for exactly those pods whose status says that one runs. */
export class Hosting {
  private readonly powered = new Map<string, { power: AbortController; restarts: number }>();
  private readonly logs = new Map<string, string[]>();

  constructor(
    private readonly marketState: MarketState,
    private readonly fates: Fates,
    private readonly queue: WorkQueue,
    private readonly options: HostingOptions,
  ) {}

  start(): void {
    this.marketState.on('change', this.follow);
    for (const rental of this.marketState.live()) this.follow(rental);
  }

  stop(): void {
    this.marketState.off('change', this.follow);
    for (const { power } of this.powered.values()) power.abort();
  }

  logOf(id: string): string[] {
    return this.logs.get(id) ?? [];
  }

  private readonly follow = (rental: Rental | null): void => {
    if (!rental) return;
    const hasPower = holdsGpus(rental) && !rental.foreign && !rental.stalled;
    const running = this.powered.get(rental.id);
    if (hasPower && running?.restarts === rental.restarts) return;
    running?.power.abort();
    this.powered.delete(rental.id);
    if (rental.destroyedAtMs !== null) this.logs.delete(rental.id);
    if (!hasPower) return;
    const power = new AbortController();
    this.powered.set(rental.id, { power, restarts: rental.restarts });
    // Not before the call that rented it has been answered: a fault may yet spoil it.
    setImmediate(() => power.signal.aborted || this.boot(rental, power.signal));
  };

  private canPull({ image, registry }: Rental): boolean {
    const needed = this.marketState.privateImages.get(image);
    const given = this.marketState.records.registries.find(({ id }) => id === registry);
    return !needed || (given?.username === needed.username && given.password === needed.password);
  }

  private boot(rental: Rental, signal: AbortSignal): void {
    if (rental.status === 'PROVISIONING') this.marketState.amend(rental, { status: 'STARTING' });
    if (!this.canPull(rental)) {
      this.log(rental, [`cannot pull ${rental.image}: unauthorized`]);
      return;
    }
    const container = this.containerOf(rental, signal);
    const machine = rental.machine ?? {
      fate: { ...this.fates.draw(container.offer, 0), ...this.options.fate?.(rental) },
      state: 'loading',
      uuid: null,
    };
    this.marketState.amend(rental, { machine });
    new Machine(container, machine).run().catch((error: unknown) => {
      if (!signal.aborted) this.log(rental, [`giving up: ${messageOf(error)}`]);
    });
  }

  private containerOf(rental: Rental, signal: AbortSignal): Container {
    const { heartbeatSeconds, startupSeconds = defaultStartupSeconds } = this.options;
    return {
      label: `R.${rental.id}`,
      // Each pod lands on another host, so two of one type fare differently.
      offer: offerOf(rental, this.marketState.records.rentals.indexOf(rental) + 1),
      diskGb: rental.diskGb,
      env: rental.env,
      heartbeatMs: (heartbeatSeconds ?? Math.max(0.5, startupSeconds / 8)) * 1000,
      signal,
      node: this.nodeClientOf(rental, signal),
      queue: this.queue,
      booted: () => this.marketState.amend(rental, { status: 'RUNNING' }),
      advanced: (machine) => this.marketState.amend(rental, { machine }),
      logged: (lines) => this.log(rental, lines),
      vanished: () => this.marketState.close(rental, 'host'),
    };
  }

  private nodeClientOf(rental: Rental, signal: AbortSignal): NodeClient | null {
    const { DROVER_NODE_URL: url, DROVER_NODE_TOKEN: token } = rental.env;
    if (this.options.machines === 'manual' || url === undefined) return null;
    if (isLoopbackUrl(url)) return new NodeClient(url, token, signal);
    this.log(rental, ['DROVER_NODE_URL is not on loopback, and a simulated machine calls nothing else']);
    return null;
  }

  private log(rental: Rental, lines: string[]): void {
    this.logs.set(rental.id, [...this.logOf(rental.id), ...lines].slice(-keptLogLines));
  }
}
