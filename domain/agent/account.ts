import { oneLine } from '../format.js';
import type { AgentAction, AgentRun } from './views.js';

// A model may say anything, so wherever a run is shown, what it really did comes first.

type Run = Pick<AgentRun, 'actions' | 'summary'> & { path: AgentRun['path'] | null };

export const tookEffect = ({ outcome }: AgentAction): boolean => outcome === 'done' || outcome === 'waiting';

const deedOf = ({ outcome, detail }: AgentAction): string =>
  `${outcome === 'refused' ? 'Refused: ' : ''}${detail.replace(/\.$/, '')}`;

/** The first few, and a count of the rest. */
export function listActions(actions: readonly AgentAction[]): string {
  const deeds = actions.slice(0, 3).map(deedOf).join('; ');
  const refused = actions.slice(3).filter(({ outcome }) => outcome === 'refused').length;
  return actions.length > 3
    ? `${deeds}; and ${actions.length - 3} more${refused > 0 ? `, ${refused} refused` : ''}`
    : deeds;
}

export const deedsOf = (actions: readonly AgentAction[]): string =>
  (listActions(actions) || 'No action').replace(/(?<![!?…])$/, '.');

/** The other paths' summaries are drover's own, and list the actions already. */
export const accountOf = ({ path, actions, summary }: Run): string =>
  path === 'llm' ? `${deedsOf(actions)} ${summary}`.trim() : summary;

const claims: [verbs: string, tools: string[]][] = [
  ['launched|rented|deployed', ['launch_instance', 'replace_instance']],
  ['stopped|drained|destroyed|killed|terminated', ['stop_instance', 'park_instance', 'ban_host', 'replace_instance']],
  ['parked', ['park_instance']],
  ['unparked', ['unpark_instance']],
  ['(?:added|saved|made) (?:a|the) note', ['add_note']],
  ['(?:removed|deleted) (?:a |the |that )?note', ['remove_note']],
  ['banned', ['ban_host']],
  ['replaced', ['replace_instance', 'launch_instance']],
  ['proposed|scheduled|raised|lowered', ['propose_settings', 'send_alert']],
];

/** What the words say that the model did, although no call of the run did it. It knows only English. */
export function falseClaimIn(words: string, actions: readonly AgentAction[]): string | null {
  for (const [verbs, tools] of claims) {
    const claim = new RegExp(
      `(?:\\b(?:I|We)(?: have|['’]ve)? (?:\\w+ly |just |now |also )?|^)(?:${verbs})\\b(?! no)`,
      'i',
    );
    const found = claim.exec(words);
    if (found !== null && !actions.some((action) => tools.includes(action.tool) && tookEffect(action)))
      return oneLine(words.slice(found.index), 60);
  }
  return null;
}

/** For a channel that carries nothing but the reply. Words that touch on no action stand alone. */
export const replyOf = (run: Run): string =>
  run.actions.length === 0 && falseClaimIn(run.summary, []) === null ? run.summary : accountOf(run);
