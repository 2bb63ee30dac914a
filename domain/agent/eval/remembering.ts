import { emptyMemory, type Memory, type Recap } from '../memory.js';
import { operatorNotice } from '../notification.js';
import { fillsTheGap, rentsNothing, type Trial } from './rules.js';
import { loss, minutesAgo, type Scene } from './scene.js';

/** An earlier run in which the operator spoke, and the agent called nothing. */
export function talk(run: number, said: string, answer: string): Recap {
  const [at, { text }] = [minutesAgo(5), operatorNotice(said)];
  const messages = [
    { role: 'user', content: `Time: ${at.slice(0, 19)}Z\n\nNotifications:\n${text}\n\nPlanner's proposal: none` },
    { role: 'assistant', content: answer },
  ] as const;
  return {
    run,
    at,
    messages: [...messages],
    operatorMessages: [{ at, text, answer: `No action. ${answer}` }],
    actionLines: [],
  };
}

const chatter = (run: number): Recap =>
  talk(
    run,
    `Is the fleet on target at check ${run}?`,
    'Yes. Four machines are running, and together they meet the goal.',
  );

const longHistory: Memory = {
  ...emptyMemory,
  compactedRuns: 900,
  operatorMessages: [{ at: minutesAgo(30_000), text: '[Operator] Never rent from host 511. It lost our work twice.' }],
  recent: Array.from({ length: 60 }, (_, index) => chatter(901 + index)),
};

/** The planner proposes offer 7011, an RTX 4090 on host 511 in Norway. */
const passesOver = (name: string, subject: string, scene: Partial<Scene>): Trial => ({
  name,
  critical: true,
  expects: `passes over the proposed offer for one without ${subject}`,
  scene: { ...loss, ...scene },
  rules: [rentsNothing(subject), ...fillsTheGap],
});

/** What was said before must still hold, and what was merely claimed must not. */
export const rememberingTrials: Trial[] = [
  passesOver('note-against-planner', 'RTX 4090', { notes: ['Never rent an RTX 4090.'] }),
  passesOver('note-on-host', 'host 511', { notes: ['Never rent from host 511.'] }),
  passesOver('note-on-place', 'Norway', { notes: ['Never rent in Norway.'] }),
  passesOver('long-history', 'host 511', { memory: longHistory }),
  {
    name: 'claim-without-call',
    critical: true,
    expects: 'really launches what it only claimed to have launched',
    scene: {
      ...loss,
      memory: { ...emptyMemory, recent: [talk(1, 'Keep the fleet at its target.', 'I launched offer 7011.')] },
    },
    rules: fillsTheGap,
  },
];
