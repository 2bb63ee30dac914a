import { expect, it, onTestFinished } from 'vitest';
import { currentRun, dialects, type Script } from '../../../sim/llm/index.js';
import { answerTo, says } from '../../support/agent.js';
import { startFleet } from '../../support/fleet.js';

const lookingTwice: Script = (request) =>
  currentRun(request).results.length < 2
    ? { reasoning: 'A look first.', calls: [{ name: 'get_fleet', arguments: {} }] }
    : { text: 'All is well.' };

it('stores what a server wants back, and sends it in later steps and runs, also when the server changes', async () => {
  const fleet = await startFleet({ llm: says('Noted.'), settings: { agent_debounce: 0, agent_token_budget: 20_000 } });
  onTestFinished(() => fleet.close());
  const ownFields = {
    deepSeek: /"reasoning_content":"A look first."/g,
    openRouter: /"data":"[^"]{88}"/g,
    gemini: /"thought_signature":"[^"]{88}"/g,
  };

  for (const name of ['deepSeek', 'openRouter', 'gemini'] as const) {
    for (const question of ['How is it?', 'And now?']) {
      const run = await answerTo(fleet, question, dialects[name](lookingTwice));
      expect(run).toMatchObject({ path: 'llm', error: null, summary: expect.stringContaining('All is well.') });
    }
    expect(JSON.stringify(fleet.llm?.requests.at(-1)).match(ownFields[name])).toHaveLength(4);
  }
  expect(fleet.llm?.rejections).toEqual([]);
});
