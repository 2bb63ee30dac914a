import { pollDemand } from '../../../operations/demand/poll.js';
import { killUnhealthy } from '../../../operations/health/kill-unhealthy.js';
import { warnOfShortfall } from '../../../operations/health/shortfall.js';
import { type OperationsOptions, operationsForTest, type TestOperations } from '../../support/operations.js';
import { scriptedServer } from '../../support/scripted-server.js';

/** What a worker does in each minute. */
interface Pace {
  completed?: number;
  failed?: number;
  /** It sends no heartbeat. */
  silent?: boolean;
  crashes?: number;
}

/** A queue behind DEMAND_URL, and its workers, played minute by minute. */
export class PlayedQueue {
  /** The document without `machines`. Null answers 500. */
  document: object | null = { pending: 0, running: 0 };
  /** Off, the queue lists no machine, and the machines send their own counts. */
  countsTasks = true;
  ops: TestOperations;
  private readonly workers = new Map<string, { pace: Pace; completed: number; failed: number }>();

  /** `worker` is an instance, or the name of one that is not the fleet's. */
  set(worker: { label: string } | string, pace: Pace | null) {
    const name = typeof worker === 'string' ? worker : worker.label;
    if (pace === null) this.workers.delete(name);
    else this.workers.set(name, { completed: 0, failed: 0, ...this.workers.get(name), pace });
  }

  reply() {
    const machines = [...this.workers].map(([name, each]) => ({ name, ...this.countsOf(each) }));
    return this.document && { ...(this.countsTasks && { machines }), ...this.document };
  }

  /** `stride` minutes pass between two readings. */
  async play(minutes: number, stride = 1) {
    const { ops } = this;
    for (let minute = 0; minute < minutes; minute += stride) {
      await ops.advance(60 * stride);
      const live = await ops.ctx.db.selectFrom('instances').selectAll().where('killed_at', 'is', null).execute();
      for (const [name, worker] of this.workers) {
        const instance = live.find(({ label }) => label === name);
        if (instance === undefined && name.startsWith('C.')) continue;
        worker.completed += stride * (worker.pace.completed ?? 0);
        worker.failed += stride * (worker.pace.failed ?? 0);
        const beat = { crashes: worker.pace.crashes, ...(!this.countsTasks && { tasks: this.countsOf(worker) }) };
        if (instance !== undefined && !worker.pace.silent) await ops.heartbeat([instance], beat);
      }
      for (const step of [pollDemand, killUnhealthy, warnOfShortfall]) await step(ops.ctx);
    }
  }

  /** Running machines on the offers from 1 up, each working at this pace. */
  async fleet(count: number, pace: Pace, rate = 120) {
    const machines = [];
    for (let offer = 1; offer <= count; offer++) machines.push(await this.ops.run(offer, rate));
    for (const each of machines) this.set(each, pace);
    return machines;
  }

  private countsOf({ completed, failed }) {
    return { completed: Math.floor(completed), failed: Math.floor(failed) };
  }
}

export async function queueForTest({ hasSource = true, ...options }: OperationsOptions & { hasSource?: boolean } = {}) {
  const queue = new PlayedQueue();
  const { origin } = await scriptedServer((response) => {
    const reply = queue.reply();
    response.writeHead(reply === null ? 500 : 200).end(JSON.stringify(reply));
  });
  queue.ops = await operationsForTest({ ...options, env: hasSource ? { DEMAND_URL: origin } : {} });
  return { queue, ops: queue.ops };
}
