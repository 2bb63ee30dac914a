import { messageOf } from '../../domain/errors.js';
import { defaultStartupSeconds, type FateOptions, type Fates, type MachineProgress } from '../machines/fate.js';
import { type Container, Machine, paramsGb } from '../machines/machine.js';
import { isLoopbackUrl, NodeClient } from '../machines/node-client.js';
import type { WorkQueue } from '../machines/work-queue.js';
import type { Fate } from '../model/index.js';
import type { MarketState } from './market-state.js';
import { offerOf } from './model-offers.js';
import type { Rental } from './rental.js';

export interface HostingOptions extends FateOptions {
  /** `manual` machines boot but never call drover: a test plays their part with `rental.env`. */
  machines?: 'auto' | 'manual';
  /** Overrides parts of a rental's fate, such as `{ benchRate: 5 }`. Its times are not sped up. */
  fate?: (rental: Rental) => Partial<Fate> | undefined;
  /** By default an eighth of `startupSeconds`, and at least 0.5. */
  heartbeatSeconds?: number;
}

const keptLogLines = 1000;

function hasPower({ destroyedAtMs, foreign, stalled, status }: Rental): boolean {
  const isDown = ['exited', 'stopped', 'offline', 'unknown', 'frozen'].includes(status.actual ?? '');
  return destroyedAtMs === null && !foreign && !stalled && status.intended === 'running' && !isDown;
}

/** Keeps a machine going for exactly those rentals whose status says that one runs. */
export class Hosting {
  private readonly powered = new Map<number, AbortController>();
  private readonly logs = new Map<number, string[]>();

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
    for (const power of this.powered.values()) power.abort();
  }

  logOf(rentalId: number): string[] {
    return this.logs.get(rentalId) ?? [];
  }

  private readonly follow = (rental: Rental | null): void => {
    if (!rental) return;
    if (!hasPower(rental)) {
      this.powered.get(rental.id)?.abort();
      this.powered.delete(rental.id);
      if (rental.destroyedAtMs !== null) this.logs.delete(rental.id);
    } else if (!this.powered.has(rental.id)) {
      const power = new AbortController();
      this.powered.set(rental.id, power);
      // Not before the call that rented it has been answered: a fault may yet spoil it.
      setImmediate(() => power.signal.aborted || this.boot(rental, power.signal));
    }
  };

  private boot(rental: Rental, signal: AbortSignal): void {
    const progress = rental.machine ?? this.newMachine(rental);
    this.marketState.amend(rental, { machine: progress });
    if (rental.status.actual === null)
      this.marketState.setStatus(rental, { actual: 'loading', message: 'Pulling the image' });
    new Machine(this.containerOf(rental, signal), progress).run().catch((error: unknown) => {
      if (!signal.aborted) this.log(rental, [`giving up: ${messageOf(error)}`]);
    });
  }

  private newMachine(rental: Rental): MachineProgress {
    const attempt = this.marketState.records.rentals.filter(
      (other) => other.offer.machine_id === rental.offer.machine_id && other.id < rental.id,
    ).length;
    const fate = { ...this.fates.draw(offerOf(rental.offer), attempt), ...this.options.fate?.(rental) };
    return { fate, state: 'loading', uuid: null };
  }

  private containerOf(rental: Rental, signal: AbortSignal): Container {
    const { heartbeatSeconds, startupSeconds = defaultStartupSeconds } = this.options;
    return {
      label: `C.${rental.id}`,
      offer: offerOf(rental.offer),
      diskGb: rental.diskGb,
      env: rental.env,
      heartbeatMs: (heartbeatSeconds ?? Math.max(0.5, startupSeconds / 8)) * 1000,
      signal,
      node: this.nodeClientOf(rental, signal),
      queue: this.queue,
      booted: () =>
        this.marketState.setStatus(rental, { actual: 'running', message: `success, running ${rental.image}` }),
      advanced: (machine) => {
        const fetched = machine.state === 'params_done' ? [{ atMs: Date.now(), gb: paramsGb }] : [];
        this.marketState.amend(rental, { machine, downloads: [...rental.downloads, ...fetched] });
      },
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
