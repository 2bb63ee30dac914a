import type { Demand } from './demand.js';
import type { SourceKind } from './sources.js';

/** A machine as the queue knows it. */
export interface Prover {
  /** What the queue keeps its records by. For Curio, `host_and_port`. */
  address: string;
  /** What it calls itself: the instance's label, if it was set up as the docs say. */
  name: string | null;
  /** Tasks that it finished, and attempts that it failed, since the reading before. */
  completed: number;
  failed: number;
  /** There is work in the queue that it could take, or that it has claimed and not begun. */
  hasWorkWaiting: boolean;
  /** It is alive, and open for proofs. */
  takesWork: boolean;
  /** Its proofs an hour while it was busy, where the queue keeps such times. */
  estimatedRate: number | null;
}

export type DemandFigures = Omit<Demand, 'source' | 'stale'>;

/** What has happened since the reading before, from which arrivals are estimated. */
export interface QueueFlow {
  /** False when that reading was of another source, or there was none. */
  isSameQueue: boolean;
  /** Completed tasks by the queue's counter, and by those of its machines. Null where that is unknown. */
  byCounter: number | null;
  byMachines: number | null;
}

export interface WorkloadReading {
  figures: DemandFigures;
  provers: Prover[];
  /** Only from a source that gives no arrivals. */
  flow?: QueueFlow;
  /** JSON for the next reading, which then asks only for what is new. */
  bookmark: unknown;
}

/** Takes provers out of service. */
export interface Cordon {
  /**
   * Stops the prover from taking new work, and answers how many tasks it still holds. `wasOpen` means that this call
   * closed it, so that it may yet take one before it notices. A prover that is dead or unknown holds none.
   */
  close(address: string): Promise<{ tasks: number; wasOpen: boolean }>;
  isOpen(address: string): Promise<boolean>;
  /** Lets it take work again. A prover that is unknown needs nothing. */
  open(address: string): Promise<void>;
}

/** The queue that the fleet works for. A call that fails throws a DroverError that holds no secret. */
export interface Workload {
  readonly source: SourceKind;
  /** A bookmark that is null, or is not this source's own, starts afresh. */
  read(bookmark: unknown): Promise<WorkloadReading>;
  /** Null when the queue has no such thing: the runner then stops the machine's command. */
  readonly cordon: Cordon | null;
  close(): Promise<void>;
}
