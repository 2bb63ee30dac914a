import { expect, it } from 'vitest';
import { markdownText } from '../../../domain/format.js';

it.each([
  ['![x](y) <b>', String.raw`!\[x\](y) \<b\>`],
  ['https://host.example', String.raw`https\://host.example`],
  ['WWW.host.example a@host.example', String.raw`WWW\.host.example a\@host.example`],
  ['_a_ __b__ *c*', String.raw`\_a\_ \_\_b\_\_ \*c\*`],
])('escapes the markup in %s', (text, escaped) => {
  expect(markdownText(text)).toBe(escaped);
});

it('leaves the name of a stage as it is', () => {
  const summary = 'bench_done: wait for /running, within start_timeout, for ops@bastion';
  expect(markdownText(summary)).toBe(summary);
});
