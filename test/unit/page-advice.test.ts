import { describe, expect, it } from 'vitest';
import { withViewLinks } from '../../domain/views/page-advice.js';

const shown = (message: string): string =>
  withViewLinks(message)
    .map((piece) => (typeof piece === 'string' ? piece : `[${piece.name}](${piece.path})`))
    .join('');

describe('a message on the dashboard', () => {
  it.each([
    ['Over.\nRaise it with: drover config set max_dph=10', 'Over.\nRaise it in [Settings](/settings) (max_dph=10).'],
    ['Lift that with: drover unban runpod:A40', 'Lift that in [Hosts](/hosts).'],
    ['Taken. See: drover instances', 'Taken. See [Instances](/instances).'],
    ['Keep it with: drover hold C.12 --for 4h', 'Keep it in [the view of C.12](/instances/C.12).'],
    [
      'Read: drover logs C.1, and after a fix run: drover resume',
      'Read [the view of C.1](/instances/C.1), and after a fix resume in [the overview](/).',
    ],
    [
      'Give a budget with: drover config set max_dph=5.\nNo image is set. Name one with: drover config set image=IMAGE',
      'Give a budget in [Settings](/settings) (max_dph=5).\nNo image is set. Name one in [Settings](/settings) (image=IMAGE).',
    ],
    [
      'The agent says: you should run: drover resume (Answer with: drover agent say "…")',
      'The agent says: you should run: drover resume (Answer in [Agent](/agent))',
    ],
  ])('links to the view that does what its command would: %s', (message, expected) => {
    expect(shown(message)).toBe(expected);
  });

  it.each([
    'Check it with: drover doctor',
    'To destroy them all without it: drover panic',
    'The host said "try: drover resume" and went down.',
    'host 5 is banned (see: drover logs). Nothing is rented there.',
    'See: drover logs ../../elsewhere',
  ])('keeps what the page cannot do, and what others wrote: %s', (message) => {
    expect(shown(message)).toBe(message);
  });
});
