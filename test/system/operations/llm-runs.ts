import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { indecision } from '../../../domain/agent/decision.js';
import { runToolLoop } from '../../../domain/agent/tool-loop.js';
import { askLlm } from '../../../operations/agent/ask.js';
import { callTool } from '../../../operations/agent/call.js';
import { commitRun } from '../../../operations/agent/commit.js';
import { observe } from '../../../operations/agent/observe.js';
import { storeMessage } from '../../../operations/agent/requests.js';
import { standIn as plannerStandsIn } from '../../../operations/agent/stand-in.js';
import { listRuns } from '../../../operations/agent/views.js';
import { currentRun, type Script, standIn, startLlm } from '../../../sim/llm/index.js';
import { type OperationsOptions, operationsForTest } from '../../support/operations.js';

/** Operations with a simulated LLM, whose runs take the steps of the agent's workflow. */
export async function withLlm(options: OperationsOptions = {}) {
  const llm = await startLlm({ model: standIn });
  onTestFinished(() => llm.close());
  const ops = await operationsForTest({ ...options, env: { AGENT_LLM_BASE_URL: llm.url, AGENT_LLM_MODEL: 'qwen' } });
  const { ctx } = ops;

  async function decide({ run, maxSteps, mustDecide }) {
    const call = ({ id }) => callTool(ctx, run, id);
    const ending = await runToolLoop({ ask: (step) => askLlm(ctx, run, step), call, sleep: async () => {} }, maxSteps);
    if (ending.kind !== 'llm_failed' && !(ending.kind === 'capped' && mustDecide)) return ending;
    const failure = ending.kind === 'llm_failed' ? ending.failure : indecision;
    const proposal = await plannerStandsIn(ctx, run, failure);
    for (const each of proposal ?? []) await call(each);
    return proposal === null ? ending : { kind: 'stood_in', failure };
  }

  async function run(script: Script = standIn, trigger = 'timer') {
    llm.use(script);
    const begun = await observe(ctx, { key: randomUUID(), trigger });
    const isDue = begun.pending.length > 0 || begun.proposesChange;
    await commitRun(ctx, begun.run, isDue ? await decide(begun) : { kind: 'fast' });
    return (await listRuns(ctx, { limit: 1 }))[0];
  }

  return {
    ops,
    llm,
    run,
    async say(text: string, script: Script) {
      await storeMessage(ctx, text);
      return run(script);
    },
    /** The last request, as text. */
    prompt: () => JSON.stringify(llm.requests.at(-1).messages),
    results: () => currentRun(llm.requests.at(-1)).results,
  };
}
