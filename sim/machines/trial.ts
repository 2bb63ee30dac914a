import { createHash } from 'node:crypto';
import { marks, trialVariable } from '../../domain/trial/trial.js';
import type { LogLines } from './log-lines.js';

/** What the runner and the stand-in commands log on a trial's machine, at its start and at its drain. */
export function trialLines(env: Record<string, string>): Record<'start' | 'drain', LogLines> {
  if (env[trialVariable] === undefined) return { start: [], drain: [] };
  const digest = (value: string): string =>
    createHash('sha256').update(`${env.DROVER_NODE_TOKEN}${value}`).digest('hex').slice(0, 16);
  const variables = Object.entries(env).map(([name, value]) => `${marks.variable} ${name} ${digest(value)}`);
  const start = [...variables, `${marks.ownKey} 200`, `${marks.step} params`].map((line) => `trial: ${line}`);
  return { start: [['setup', start]], drain: [['run', [`trial: ${marks.signal} TERM`]]] };
}
