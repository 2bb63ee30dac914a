import { createCurioWorkload } from '../../adapters/curio/index.js';
import { holdsSectors } from '../../adapters/curio/sectors.js';
import { createDocumentWorkload } from '../../adapters/demand/index.js';
import { createLlm } from '../../adapters/llm/index.js';
import type { ToolSpec } from '../../domain/agent/llm.js';
import type { Workload } from '../../domain/demand/workload.js';
import { messageOf } from '../../domain/errors.js';
import { formatDuration } from '../../domain/format.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Environment } from '../../workers/environment.js';
import { type Finding, failed, failure, ok, skipped, warning } from './finding.js';

const addNote: ToolSpec = {
  name: 'add_note',
  description: 'Writes a note.',
  parameters: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
};

/** Many servers answer well and yet cannot call tools, so only a real call with its argument passes. */
export async function checkLlm({ llm: options }: Environment, settings: Settings): Promise<Finding> {
  if (options === null) return skipped('AGENT_LLM_BASE_URL is not set: the planner decides alone.');
  const llm = createLlm(options);
  const startedAt = Date.now();
  try {
    const { toolCalls, flaw } = await llm.complete({
      messages: [{ role: 'user', content: 'This is a test. Call add_note with the text "hello", and nothing else.' }],
      tools: [addNote],
      turnId: 'doctor',
      maxOutputTokens: settings.llm_max_tokens,
      timeoutMs: settings.llm_timeout * 1000,
      extraBody: settings.llm_extra_body,
    });
    if (toolCalls.some((call) => call.name === addNote.name && call.defect === null && 'text' in call.arguments)) {
      return ok(`${llm.model} made a tool call in ${formatDuration((Date.now() - startedAt) / 1000)}.`);
    }
    const fix =
      flaw === 'truncated'
        ? 'It ran out of tokens: raise llm_max_tokens.'
        : "Turn on the server's tool parser, or choose a model that calls tools: see docs/llm-endpoints.md.";
    return failed(`${llm.model} answered without a usable tool call. ${fix}`);
  } catch (error) {
    return failure(error, 'The AGENT_LLM_ variables are described in docs/llm-endpoints.md.');
  }
}

const sectorDanger =
  'A rented node that cannot reach storage can unindex sectors, and its host can use your wallets and storage. ' +
  'Read docs/curio.md before you rent.';

export async function checkCurio({ curioDbUrl }: Environment): Promise<Finding> {
  if (curioDbUrl === null) return skipped('CURIO_DB_URL is not set.');
  const queue = await readOnce(createCurioWorkload(curioDbUrl));
  const danger = await holdsSectors(curioDbUrl).then(
    (holds) => (holds ? `This cluster holds sectors. ${sectorDanger}` : null),
    (error) => `Cannot tell whether this cluster holds sectors. ${messageOf(error)} ${sectorDanger}`,
  );
  return danger === null ? queue : warning(`${danger} ${queue.detail}`);
}

export async function checkDemand({ demand, curioDbUrl }: Environment): Promise<Finding> {
  if (demand === null) return skipped('No DEMAND_ variable is set.');
  if (curioDbUrl !== null) return warning('DEMAND_URL is ignored, because CURIO_DB_URL is set too. Keep one of them.');
  const workload = createDocumentWorkload(demand.kind === 'command' ? { ...demand, quotesOutput: true } : demand);
  return readOnce(workload).catch((error) => failure(error, 'docs/demand.md shows what it must give.'));
}

async function readOnce(workload: Workload): Promise<Finding> {
  try {
    const { figures, flow } = await workload.read(null);
    const warnings = [...(figures.warnings ?? [])];
    // No node has this address, so this proves the grant and changes nothing.
    await workload.cordon
      ?.close('drover-doctor:0')
      .catch((error) => warnings.push(`Cannot drain: ${messageOf(error)}`));
    const estimate = flow === undefined ? '' : ' Arrivals will be estimated, once completed tasks are counted.';
    const queue = `Tasks: ${figures.pending} pending, ${figures.running} running.${estimate}`;
    return warnings.length > 0 ? warning([queue, ...warnings].join(' ')) : ok(queue);
  } finally {
    await workload.close();
  }
}
