import { makeContinueAsNewFunc, type Workflow, workflowInfo } from '@temporalio/workflow';
import { markdownText, oneLine } from '../domain/format.js';
import { workflowTaskTimeout } from './messages.js';

// A worker that starts replays each workflow's whole history, so a history is kept short enough for a slow core.
// Changing either length changes what recorded histories replay to, and needs `patched()`.

/** Continue as new at the next convenient moment. */
export const isHistoryLong = (): boolean =>
  workflowInfo().historyLength >= 500 || workflowInfo().continueAsNewSuggested;

/** Continue as new now, whatever is under way. */
export const isHistoryFull = (): boolean => workflowInfo().historyLength >= 800;

/** The next run would otherwise inherit this one's task timeout, which may be from an earlier release. */
export const continueAsNew = <W extends Workflow>(...args: Parameters<W>): Promise<never> =>
  makeContinueAsNewFunc<W>({ workflowTaskTimeout })(...args);

/** The server refuses a summary of more than 400 bytes, JSON and its envelope included. */
const mostSummaryBytes = 320;

const jsonBytes = (text: string): number => encodeURIComponent(JSON.stringify(text)).replace(/%../g, '.').length;

/** The line that the Web UI shows for an activity or a timer. It renders Markdown, and the text may be anybody's. */
export function summarize(text: string): string {
  for (let length = 200; ; length -= 20) {
    const summary = markdownText(oneLine(text, length));
    if (jsonBytes(summary) <= mostSummaryBytes) return summary;
  }
}
