import type { Offer } from '../../domain/market/offer.js';
import { Container } from '../container/container.js';
import { gpuQuery } from '../machines/hardware.js';

/** How a market starts a rental's container. */
export interface Launch {
  command: string | string[];
  env: Record<string, string>;
  isPod: boolean;
}

type Id = number | string;

/** The containers of rentals that really run on this computer. Each keeps its disk until it is removed. */
export class LocalMachines {
  private readonly containers = new Map<Id, Container>();

  /** It runs until `power` aborts. */
  start({ id, diskGb }: { id: Id; diskGb: number }, offer: Offer, launch: Launch, power: AbortSignal): void {
    const container = this.containers.get(id) ?? new Container(launch.command, launch.env);
    this.containers.set(id, container);
    container.pretend({ gpus: gpuQuery(offer, true).output, memoryGb: offer.cpu_ram_gb, diskGb });
    power.addEventListener('abort', () => container.kill());
    if (launch.isPod) container.startAsPod();
    else container.start();
  }

  async remove(id: Id): Promise<void> {
    await this.containers.get(id)?.remove();
    this.containers.delete(id);
  }

  async removeAll(): Promise<void> {
    await Promise.all([...this.containers.keys()].map((id) => this.remove(id)));
  }
}
