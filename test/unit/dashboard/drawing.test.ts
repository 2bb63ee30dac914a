import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { ConversationRun } from '../../../domain/agent/views.js';
import { noDemand } from '../../../domain/demand/demand.js';
import { describeSettings, parseSettingsPatch } from '../../../domain/schemas/settings/index.js';
import { toIso } from '../../../domain/time.js';
import { arrivalRate, isSampleDue } from '../../../domain/views/chart-samples.js';
import type { Sample } from '../../../domain/views/page-data.js';
import { groupRuns, withNewest } from '../../../ui/agent/run-groups.js';
import { pointsOf } from '../../../ui/charts/points.js';
import { readCuzkStatus } from '../../../ui/instances/cuzk-status.js';
import { textOf } from '../../../ui/settings/drafts.js';

const at = (seconds: number) => toIso(seconds * 1000);
const sample = (seconds: number, dph = 1): Sample => ({
  at: at(seconds),
  goal_proofs_hr: 0,
  running_proofs_hr: 0,
  projected_proofs_hr: 0,
  demand_proofs_hr: null,
  dph,
  max_dph: 5,
});
const run = (number: number, path: ConversationRun['path'], error: string | null = null) =>
  ({ run: number, path, error }) as ConversationRun;

describe('charts', () => {
  it('hold a sample until the next, and leave a gap where drover did not watch', () => {
    const samples = [sample(0, 1), sample(60, 2), sample(1000, 3)];
    const marks = [{ at: at(30), kind: 'kill', count: 1, text: '' } as const];
    const points = pointsOf({ from: at(0), to: at(1010), gap_s: 180, samples, marks });
    expect(points.map((point) => `${point.seconds}:${point.sample?.dph ?? 'gap'}`).join(' ')).toBe(
      '0:1 30:1 60:2 240:gap 1000:3 1010:3',
    );
  });

  it('get a sample once a minute, or sooner when the fleet has changed', () => {
    const due = [sample(20), sample(20, 2), sample(60)].map((next) => isSampleDue(sample(0), next));
    expect(due).toEqual([false, true, true]);
  });

  it('show stale or missing demand as unknown, not as zero', () => {
    const demand = { ...noDemand, source: 'url', arrivals: [99, 10, 20, 30] };
    expect([demand, { ...demand, stale: true }, noDemand].map(arrivalRate)).toEqual([240, null, null]);
  });
});

describe('the conversation', () => {
  it('collapses each stretch of fast paths, but no run that failed or goes on', () => {
    const runs = [run(1, 'fast'), run(2, 'fast'), run(3, 'llm'), run(4, 'fast'), run(5, 'fast', 'broke'), run(6, null)];
    expect(groupRuns(runs).map((group) => group.map((each) => each.run))).toEqual([[1, 2], [3], [4], [5], [6]]);
  });

  it('joins the newest runs to the known ones only where none can be missing', () => {
    const known = [run(1, 'llm'), run(2, null)];
    expect(withNewest(known, [run(2, 'llm'), run(3, 'fast')])).toEqual([run(1, 'llm'), run(2, 'llm'), run(3, 'fast')]);
    expect(withNewest(known, [run(3, 'llm')])).toBeNull();
  });
});

describe('the settings form', () => {
  it('shows every default as text that reads back as the same value', () => {
    for (const setting of describeSettings()) {
      const read = parseSettingsPatch({ [setting.key]: textOf(setting.key, setting.default) });
      expect(read).toEqual({ [setting.key]: setting.default });
    }
  });

  it('does not round a duration', () => {
    expect([5400, 3661].map((seconds) => textOf('load_timeout', seconds))).toEqual(['1h30m', '3661s']);
  });
});

describe("cuzk's status", () => {
  it('is read whatever a host puts in any part of it', () => {
    const anything = fc.jsonValue({ maxDepth: 3 });
    const job = fc.record({ job_id: anything, partitions: anything });
    const sent = fc.record({ memory: anything, allocations: anything, pipelines: fc.oneof(anything, fc.array(job)) });
    fc.assert(
      fc.property(fc.oneof(anything, sent), (value) =>
        readCuzkStatus(value).pipelines.every(
          (each) => typeof each.job_id === 'string' && Array.isArray(each.partitions),
        ),
      ),
      { seed: 1 },
    );
  });

  it('is cut to a length that a page can draw', () => {
    expect(readCuzkStatus({ gpu_workers: Array(10_000).fill({}) }).gpu_workers).toHaveLength(64);
  });
});
