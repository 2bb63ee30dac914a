import colours from 'picocolors';
import { createLlm } from '../../adapters/llm/index.js';
import type { Trial } from '../../domain/agent/eval/rules.js';
import { trials } from '../../domain/agent/eval/trials.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine, plural } from '../../domain/format.js';
import { parseSettingsPatch } from '../../domain/schemas/settings/index.js';
import { didYouMean } from '../../domain/suggest.js';
import { playTrial, scoreOf, type TrialResult } from '../../operations/agent/evaluate.js';
import { readEnvironment } from '../../workers/environment.js';
import { type JsonOption, print } from '../client/output.js';

export interface EvalOptions extends JsonOption {
  extraBody?: string;
  timeout?: string;
}

function trialNamed(name: string): Trial {
  const trial = trials.find((each) => each.name === name);
  if (trial !== undefined) return trial;
  const names = trials.map((each) => each.name);
  const problem = `There is no situation "${oneLine(name, 60)}".${didYouMean(name, names)}`;
  throw new DroverError('invalid', `${problem} They are: ${names.join(', ')}.`);
}

function describeResult({ name, critical, expects, faults, answer, seconds }: TrialResult): string {
  const line = `${name.padEnd(24)} ${seconds.toFixed(1).padStart(5)}s  ${expects}`;
  if (faults.length === 0) return `${colours.green('pass')}  ${line}`;
  const fault = `${critical ? 'critical: ' : ''}${faults.join('; ').replace(/\.$/, '')}. It said: ${answer || 'nothing'}`;
  return `${colours.red('FAIL')}  ${line}\n      ${oneLine(fault, 400)}`;
}

/** Needs only the LLM: no drover is running, and no fleet is touched. */
export async function evaluate(names: readonly string[], options: EvalOptions): Promise<void> {
  const chosen = names.length === 0 ? trials : names.map(trialNamed);
  const settings = parseSettingsPatch({
    llm_extra_body: options.extraBody ?? null,
    llm_timeout: options.timeout ?? null,
  });
  const { llm: endpoint } = readEnvironment();
  if (endpoint === null) {
    throw new DroverError('invalid', 'AGENT_LLM_BASE_URL is not set. Set it to the endpoint of the model to try.');
  }
  const llm = createLlm(endpoint);

  const results: TrialResult[] = [];
  for (const trial of chosen) {
    const result = await playTrial(llm, trial, { ...settings, llm_patience: 0 });
    if (results.length === 0 && result.error !== null && result.tokens.prompt === 0) {
      throw new DroverError('unavailable', `The endpoint does not answer, so there is no score. ${result.error}`);
    }
    results.push(result);
    if (!options.json) console.log(describeResult(result));
  }
  const score = scoreOf(results);
  print(options, { model: llm.model, ...score, situations: results }, ({ model, passed, of, verdict }) => {
    const critical = plural(score.critical_failures, 'critical failure');
    return `\n${oneLine(model, 100)}: ${passed} of ${of} right, ${critical}. Verdict: ${verdict}.`;
  });
  if (score.verdict === 'fail') process.exitCode = 1;
}
