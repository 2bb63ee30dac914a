import { describe, expect, it } from 'vitest';
import { goalOf } from '../../../domain/planner/index.js';
import { currentDemand } from '../../../operations/demand/current.js';
import { showDemand } from '../../../operations/demand/outside.js';
import { pollDemand } from '../../../operations/demand/poll.js';
import { fleetSnapshot } from '../../../operations/planner/snapshot.js';
import { queueForTest } from './queue.js';

const settings = { scaling: 'demand', target_proofs_hr: 2000, scale_down_delay: 0 } as const;

describe('a source that gives no arrivals', () => {
  it('keeps the fleet that holds its queue at 0, by the tasks that the machines count, through an outage', async () => {
    const { queue, ops } = await queueForTest({ settings });
    queue.countsTasks = false;
    await queue.fleet(2, { completed: 2 });
    await queue.play(15, 5);
    expect(await showDemand(ops.ctx)).toMatchObject({ arrivals: [20, 20], arrivals_estimate: 'too_short' });
    expect((await currentDemand(ops.ctx)).arrivals).toEqual([]);

    queue.document = null;
    await queue.play(10, 5);
    queue.document = { pending: 0, running: 0 };
    await queue.play(40, 10);
    expect(await showDemand(ops.ctx)).toMatchObject({ arrivals: Array(12).fill(20), arrivals_estimate: 'used' });
    expect(goalOf({ ...(await fleetSnapshot(ops.ctx)), offers: [] })).toBe(240);
  });

  it('counts once what several workers read at the same time, and gives way to arrivals from the source', async () => {
    const { queue, ops } = await queueForTest({ settings });
    for (let reading = 0; reading < 4; reading++) {
      queue.document = { pending: 20 * reading, running: 0, completed_total: 700 + 40 * reading };
      await ops.advance(1200);
      await Promise.all([pollDemand(ops.ctx), pollDemand(ops.ctx), pollDemand(ops.ctx)]);
    }
    expect(await currentDemand(ops.ctx)).toMatchObject({ arrivals: Array(12).fill(15), completed_last_hour: 120 });

    queue.document = { pending: 0, running: 0, arrivals: [7] };
    await queue.play(1);
    const { arrivals, arrivals_estimate } = await showDemand(ops.ctx);
    expect([arrivals, arrivals_estimate]).toEqual([[7], undefined]);
  });
});
