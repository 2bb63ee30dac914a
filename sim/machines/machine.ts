import { setTimeout as sleep } from 'node:timers/promises';
import { stages } from '../../domain/instance/lifecycle.js';
import type { Offer } from '../../domain/market/offer.js';
import { type StartingState, startingStates } from '../model/index.js';
import { cuzkStatus } from './cuzk-status.js';
import type { MachineProgress } from './fate.js';
import { gpuQuery, hardwareReport } from './hardware.js';
import { type LogLines, linesOnLeaving, linesOnProof } from './log-lines.js';
import { type NodeClient, Rejected } from './node-client.js';
import { trialLines } from './trial.js';
import type { Prover, WorkQueue } from './work-queue.js';

export const paramsGb = 144;

/** A download that hangs stops part of the way. */
export function downloadedShare({ seconds, failure }: MachineProgress['fate'], afterMs: number): number {
  const hangs = failure?.state === 'registered' && failure.kind === 'hangs';
  return Math.min(afterMs / 1000 / seconds.registered, hangs ? 0.4 : 1);
}

/** The market, as one machine sees it. */
export interface Container {
  label: string;
  offer: Offer;
  diskGb: number;
  env: Record<string, string>;
  heartbeatMs: number;
  signal: AbortSignal;
  /** Null for a machine that only boots. */
  node: NodeClient | null;
  queue: WorkQueue;
  booted(): void;
  advanced(progress: MachineProgress): void;
  logged(lines: string[]): void;
  vanished(): void;
}

const isStarting = (state: MachineProgress['state']): state is StartingState =>
  startingStates.some((starting) => starting === state);

/** One rented machine living out its fate. */
export class Machine {
  private enteredAtMs = Date.now();
  private prover: Prover | null = null;
  private proofsLogged = 0;

  constructor(
    private readonly container: Container,
    private progress: MachineProgress,
  ) {}

  /** Ends when the machine is drained or gone. Rejects when the signal aborts. */
  async run(): Promise<void> {
    if (this.progress.state !== 'loading') await this.startAgain(this.container.node);
    while (isStarting(this.progress.state)) {
      const { state } = this.progress;
      if (!(await this.spend(state))) return this.container.vanished();
      if (state === 'loading') this.container.booted();
      if (!this.container.node || !(await this.report(state, this.container.node))) return;
    }
    const { node } = this.container;
    while (node !== null) {
      if (this.progress.state === 'running' && !(await this.prove())) return;
      if (await this.reportDrained(node)) return;
      this.advance({ state: 'running' });
    }
  }

  /** Like the runner, it repeats its reports from /register, unless it has a drain to report first. */
  private async startAgain(node: NodeClient | null): Promise<void> {
    this.container.booted();
    if (node !== null && this.progress.state !== 'drained')
      await this.insist(() => this.repeatReports('loading', node));
  }

  /** False if drover takes the drain back, as it does for a machine that has been unparked. */
  private async reportDrained(node: NodeClient): Promise<boolean> {
    for (;;) {
      try {
        await node.report('/drained', { uuid: this.progress.uuid });
        return true;
      } catch (error) {
        if (!(error instanceof Rejected) || error.status !== 409) throw error;
        if (((await this.heartbeat({})) ?? 'draining') !== 'draining') return false;
        await this.wait(this.container.heartbeatMs);
      }
    }
  }

  /** False if it vanishes on the way. */
  private async spend(state: StartingState): Promise<boolean> {
    const { seconds, failure } = this.progress.fate;
    const mishap = failure?.state === state ? failure.kind : null;
    const endMs = mishap === 'hangs' ? Number.POSITIVE_INFINITY : this.enteredAtMs + seconds[state] * 1000;
    while (Date.now() + this.container.heartbeatMs < endMs) {
      await this.wait(this.container.heartbeatMs);
      const share = downloadedShare(this.progress.fate, Date.now() - this.enteredAtMs);
      const progress = state === 'registered' ? { progress_bytes: Math.round(share * paramsGb * 1e9) } : {};
      // Like the runner, it drains a worker that is still starting.
      if ((await this.heartbeat(progress)) === 'draining' && state === 'bench_done') return true;
    }
    await this.wait(endMs - Date.now());
    return mishap === null;
  }

  /** False if its hardware or its benchmark was turned down. */
  private async report(state: StartingState, node: NodeClient): Promise<boolean> {
    const { uuid, fate } = this.progress;
    const lines = linesOnLeaving(state, this.container.offer, fate);
    // A failed benchmark ends the token, so a machine that has a uuid sends its log first.
    if (uuid !== null) await this.log(lines);
    const reply = await this.insist(() => this.send(state, node));
    if (reply.passed === false) return false;
    this.advance({ state: stages[state].next, uuid: uuid ?? reply.uuid ?? null });
    if (uuid === null) await this.log([...lines, ...trialLines(this.container.env).start]);
    return true;
  }

  private send(state: StartingState, node: NodeClient): Promise<{ uuid?: string; passed?: boolean }> {
    const { uuid, fate } = this.progress;
    const { label, offer, diskGb } = this.container;
    const rate = state === 'params_done' ? fate.benchRate : undefined;
    return node.report(
      `/${stages[state].report}`,
      state === 'loading' ? { label, hardware: hardwareReport(offer, diskGb) } : { uuid, rate },
    );
  }

  /** Like the runner, it outlasts a drover that does not know it, or that has forgotten its earlier reports. */
  private async insist<T>(send: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await send();
      } catch (error) {
        if (!(error instanceof Rejected)) throw error;
        await this.wait(Math.max(this.container.heartbeatMs, 500));
        await this.heartbeat({});
      }
    }
  }

  /** A drover that was restored from a backup can be behind the machine. */
  private async repeatReports(known: string, node: NodeClient): Promise<void> {
    const { state } = this.progress;
    const from = startingStates.indexOf(known as StartingState);
    const owed =
      from === -1 ? [] : startingStates.slice(from, isStarting(state) ? startingStates.indexOf(state) : undefined);
    for (const each of owed) await this.send(each, node);
  }

  /** Until it has drained. False if it vanishes first. */
  private async prove(): Promise<boolean> {
    const { queue, label, heartbeatMs } = this.container;
    const { rate, lifetimeSeconds } = this.progress.fate;
    this.prover = queue.join(label, rate, Date.now());
    try {
      while ((await this.proofHeartbeat(this.prover)) !== 'draining') {
        await this.wait(heartbeatMs);
        if (Date.now() > this.enteredAtMs + lifetimeSeconds * 1000) {
          this.container.vanished();
          return false;
        }
      }
      await this.log(trialLines(this.container.env).drain);
      await this.log([['curio', ['INFO harmonytask: cordoned, finishing the proofs in hand']]]);
      await this.wait(heartbeatMs);
    } finally {
      queue.leave(this.prover, Date.now());
    }
    this.advance({ state: 'drained' });
    return true;
  }

  private async proofHeartbeat(prover: Prover): Promise<string | undefined> {
    this.container.queue.advance(Date.now());
    if (prover.completed > this.proofsLogged) await this.log(linesOnProof(prover.completed, prover.rate));
    this.proofsLogged = prover.completed;
    return this.heartbeat({ status: cuzkStatus(this.container.offer, prover, Date.now()) });
  }

  /** The state that drover holds it in, if drover said. */
  private async heartbeat(news: object): Promise<string | undefined> {
    const [{ uuid }, { node }] = [this.progress, this.container];
    if (uuid === null || node === null) return undefined;
    try {
      const gpus = gpuQuery(this.container.offer, this.prover?.progress != null);
      const state = (await node.tryOnce<{ state: string }>('/heartbeat', { uuid, gpus, ...news }))?.state;
      if (state !== undefined) await this.repeatReports(state, node);
      return state;
    } catch (error) {
      if (error instanceof Rejected) return undefined;
      throw error;
    }
  }

  private async log(output: LogLines): Promise<void> {
    const { uuid } = this.progress;
    for (const [source, lines] of output) {
      this.container.logged(lines);
      if (uuid !== null) await this.container.node?.pushLog(uuid, source, lines);
    }
    this.container.signal.throwIfAborted();
  }

  private advance(changes: Partial<MachineProgress>): void {
    this.progress = { ...this.progress, ...changes };
    this.enteredAtMs = Date.now();
    this.container.advanced(this.progress);
  }

  private wait(ms: number): Promise<void> {
    return sleep(Math.max(0, ms), undefined, { signal: this.container.signal });
  }
}
