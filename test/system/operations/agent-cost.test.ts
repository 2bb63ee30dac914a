import { expect, it } from 'vitest';
import { estimateTokens } from '../../../domain/agent/llm.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { sendCreate } from '../../../operations/instance/rent.js';
import { standIn } from '../../../sim/llm/index.js';
import { offerRow } from '../../../sim/vast/index.js';
import { withLlm } from './llm-runs.js';
import { instancesOf } from './steps.js';

const machines = 12;
/** Minutes until each stage is reported, 94 in all, so that each is a run of its own. */
const stages = { registered: 8, params_done: 60, bench_done: 24, running: 2 };

const sharedStart = (a: string, b: string) => a.slice(0, [...a].findIndex((char, at) => char !== b[at]) >>> 0);

it('asks the LLM once for news that needs nothing, and begins every request alike', async () => {
  const offers = Array.from({ length: 40 }, (_, index) => offerRow({ id: index + 1, dph: 0.5 }));
  const { ops, llm, run } = await withLlm({ settings: { target_proofs_hr: 400 }, market: { offers } });
  await ops.runAll(37, 38, 39, 40);
  await run();
  const firstRequest = llm.requests.length;

  let started = 0;
  const quietRuns = [];
  while (started < machines) {
    const oldest = (await instancesOf(ops)).find(({ state }) => state === 'running');
    await killForOperator(ops.ctx, { instance: oldest.uuid });
    await ops.destroy(oldest);
    await run(standIn, 'notification');
    const launched = (await instancesOf(ops)).filter(({ state }) => state === 'loading');
    expect(launched).not.toEqual([]);
    for (const { uuid } of launched) await sendCreate(ops.ctx, uuid);
    for (const [state, minutes] of Object.entries(stages)) {
      await ops.advance(minutes * 60);
      for (const each of launched) {
        await ops.walk(each, state);
        quietRuns.push(await run(standIn, 'notification'));
      }
    }
    started += launched.length;
  }

  const requests = llm.requests.map(({ tools, messages }) => JSON.stringify([tools, messages]));
  const sizes = requests.map(estimateTokens).slice(firstRequest);
  const cached = requests
    .map((each, at) => estimateTokens(sharedStart(each, requests[at - 1] ?? '')))
    .slice(firstRequest);
  const each = (values: number[]) => Math.round(values.reduce((sum, value) => sum + value) / started);
  const figures = { calls: sizes.length / started, tokens: each(sizes), uncached: each(sizes) - each(cached) };
  console.log('For each machine started:', figures);

  expect(new Set(quietRuns.map(({ llm_calls }) => llm_calls))).toEqual(new Set([1]));
  expect(new Set(llm.requests.map(({ tools, messages }) => JSON.stringify([tools, messages[0]]))).size).toBe(1);
  expect(Math.max(...sizes)).toBeLessThan(4500);
  expect(figures.uncached).toBeLessThan(figures.tokens / 5);
});
