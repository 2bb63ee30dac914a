import type { Settings } from '../../domain/schemas/settings/index.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { refreshAll } from '../data/changes.js';
import type { Outcome, Result } from '../data/outcome.js';
import { client } from '../data/session.js';
import type { Answers, Question } from '../parts/confirm.js';
import { isHeldNow, lookOf } from './state.js';

/** Something that the operator can have done to one machine. */
export interface Order {
  name: string;
  destructive?: boolean;
  /** Whether the fleet does this at all. */
  isInUse?: (settings: Settings) => boolean;
  appliesTo: (instance: InstanceView) => boolean;
  /** The dialog, whose `act` gets the machine as it is at that moment. */
  ask: (instance: InstanceView) => Pick<Question, 'title' | 'consequence' | 'fields'> & {
    act: (answers: Answers, instance: InstanceView) => Promise<Outcome>;
  };
}

/** Where the machine stands, for an operator who expected otherwise. */
export function describeStage(instance: InstanceView): string {
  const { label, state, kill_reason, parking } = instance;
  if (state === 'killed') return `${label} has already ended: ${kill_reason?.replace(/\.$/, '')}.`;
  return `${label} is ${lookOf(instance).name}${parking ? ', to be parked' : ''}.`;
}

function overtaken(shown: InstanceView, now: InstanceView): Result {
  const isSameStage = now.state === shown.state;
  const hold = `${now.label} is ${isHeldNow(now) ? 'now held' : 'no longer held'}.`;
  const news = isSameStage && isHeldNow(now) !== isHeldNow(shown) ? hold : describeStage(now);
  return { kind: 'unchanged', text: `${news} Nothing was done.` };
}

/** A dialog may stay open for long, so the order is given only if the machine would still be offered it, and no more is at stake. */
export function questionFor({ name, destructive, appliesTo, ask }: Order, shown: InstanceView): Question {
  const { act, ...question } = ask(shown);
  return {
    ...question,
    verb: name,
    destructive,
    async act(answers) {
      const now = await client.instance(shown.uuid).catch((error: Error) => {
        throw new Error(`${error.message} Nothing was done.`);
      });
      const hasBegunWork = now.state === 'running' && shown.state !== 'running';
      const isAsShown = isHeldNow(now) === isHeldNow(shown) && !(destructive && hasBegunWork);
      if (appliesTo(now) && isAsShown) return act(answers, now);
      void refreshAll();
      return overtaken(shown, now);
    },
  };
}
