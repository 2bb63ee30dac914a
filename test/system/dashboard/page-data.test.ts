import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { insertSample } from '../../../adapters/postgres/samples.js';
import { dayMs, minuteMs, toIso } from '../../../domain/time.js';
import { type Topic, topics } from '../../../domain/views/page-data.js';
import { raiseAlert } from '../../../operations/alerts/alerts.js';
import { applyReport } from '../../../operations/instance/reports.js';
import { Monitor } from '../../../operations/monitor/passes.js';
import { pruneOldSamples, sampleFleet } from '../../../operations/views/series.js';
import { eventually, prepareFleet, type TestFleet, testSettings } from '../../support/fleet.js';
import { databaseEngines } from '../../support/servers.js';
import { rentWithoutWorker } from '../../support/without-worker.js';

describe.each(databaseEngines)("the page's data on %s", (engine) => {
  let fleet: TestFleet;
  beforeAll(async () => {
    fleet = await prepareFleet({ engine, market: { machines: 'manual' } });
    // Without a worker nothing changes but what a test changes.
    await fleet.start({ roles: ['api'], settings: testSettings });
  });
  afterAll(() => fleet?.close());

  async function expectChange(topic: Topic, act: () => Promise<unknown>) {
    const before = await fleet.api.changes();
    await act();
    return eventually(async () => {
      const { revisions } = await fleet.api.changes(before.cursor);
      const changed = topics.filter((each) => revisions[each] !== before.revisions[each]);
      expect(changed).toContain(topic);
      return changed;
    });
  }

  it('changes the revision of the topic that was written to, and leaves the instances alone', async () => {
    const { api, ctx } = fleet;
    const changed = [
      await expectChange('settings', () => api.setConfig({ min_rate: 31 })),
      await expectChange('agent', () => api.addNote('A note')),
      await expectChange('offers', () => api.ban(99)),
      await expectChange('offers', () => api.unban(99)),
      await expectChange('status', () => raiseAlert(ctx, { key: 'a', severity: 'info', message: 'Raised' })),
      await expectChange('status', async () => api.dismissAlert((await api.alerts()).at(-1)?.id ?? 0)),
      await expectChange('samples', () => sampleFleet(ctx)),
    ];
    expect(changed.flat()).not.toContain('instances');
  });

  it('thins samples after a day, drops them after 30, and answers with a bounded series', async () => {
    const { db } = fleet.ctx;
    const figures = { goal_proofs_hr: 1, running_proofs_hr: 1, projected_proofs_hr: 1, dph: 1, max_dph: 2 };
    const endMs = Math.floor(Date.now() / (10 * minuteMs)) * 10 * minuteMs;
    const minutesBefore = (ms: number) =>
      Array.from({ length: 1000 }, (_, n) => ({ ...figures, at: toIso(ms - (n + 1) * minuteMs) }));
    await db.deleteFrom('samples').execute();
    await db
      .insertInto('samples')
      .values([...minutesBefore(endMs), ...minutesBefore(endMs - 2 * dayMs)])
      .execute();
    await insertSample(db, { ...figures, demand_proofs_hr: null, at: toIso(endMs - 31 * dayMs) });

    await pruneOldSamples(fleet.ctx);
    expect(await db.selectFrom('samples').select('at').execute()).toHaveLength(1000 + 100);
    const { samples } = await fleet.api.series('24h');
    expect(samples.length).toBeGreaterThan(300);
    expect(samples.length).toBeLessThanOrEqual(501);
    await expect(fleet.api.series('1 year')).rejects.toThrow('range must be a duration from 1m to 30d');
  });

  it('samples a running fleet, and marks its launches, kills and setting changes', async () => {
    await fleet.ctx.db.deleteFrom('samples').execute();
    await expectChange('instances', async () => {
      const { uuid } = await rentWithoutWorker(fleet);
      for (const step of ['register', 'param-done', 'bench-done', 'running'] as const) {
        await applyReport(fleet.ctx, uuid, { step, rate: 100 });
      }
    });
    await new Monitor(fleet.ctx).run('tendFleet');
    expect((await fleet.api.series()).samples.at(-1)).toMatchObject({ running_proofs_hr: 100, dph: 0.5, max_dph: 10 });

    const label = (await fleet.api.instances())[0]?.label ?? '';
    await expectChange('instances', () => fleet.api.kill(label, { reason: 'enough' }));
    const { marks } = await fleet.api.series();
    expect(marks.filter((mark) => mark.kind !== 'setting')).toMatchObject([
      { kind: 'launch', count: 1, text: `Launched ${label}, 1x RTX 4090` },
      { kind: 'kill', count: 1, text: expect.stringContaining('enough') },
    ]);
    expect(marks[0]).toMatchObject({ kind: 'setting', text: expect.stringMatching(/^\w+: .* → /) });
  });
});
