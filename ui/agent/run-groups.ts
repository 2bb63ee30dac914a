import type { ConversationRun } from '../../domain/agent/views.js';

/** Never empty. More than one run only when all are quiet. */
export type RunGroup = [ConversationRun, ...ConversationRun[]];

export const isQuiet = (run: ConversationRun): boolean => run.path === 'fast' && run.error === null;

/** Gathers each stretch of fast paths into one group. */
export function groupRuns(runs: readonly ConversationRun[]): RunGroup[] {
  const groups: RunGroup[] = [];
  for (const run of runs) {
    const last = groups.at(-1);
    if (last !== undefined && isQuiet(last[0]) && isQuiet(run)) last.push(run);
    else groups.push([run]);
  }
  return groups;
}

/** `known` brought up to date with the newest runs. Null when runs may lie between the two. */
export function withNewest(known: readonly ConversationRun[], newest: ConversationRun[]): ConversationRun[] | null {
  const overlap = known.findIndex((run) => run.run === newest[0]?.run);
  return overlap === -1 ? null : [...known.slice(0, overlap), ...newest];
}
