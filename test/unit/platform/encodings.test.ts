import { Readable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import { linesOf } from '../../../scripts/client/input-lines.js';
import { decodeText } from '../../../workers/variables.js';

const text = '{"name":"Zoë 😀"}\nsecond';

async function linesIn(chunks: Buffer[]) {
  const lines: (string | null)[] = [];
  for await (const line of linesOf(Readable.from(chunks), 100)) lines.push(line);
  return lines;
}

describe.each([
  ['with a BOM', `\ufeff${text}`],
  ['without a BOM', text],
])('text %s', (_, saved) => {
  it.each([
    ['UTF-8', Buffer.from(saved)],
    ['UTF-16LE', Buffer.from(saved, 'utf16le')],
    ['UTF-16BE', Buffer.from(saved, 'utf16le').swap16()],
  ])('reads the same in %s from a file, a stream, and a stream of single bytes', async (_, bytes) => {
    expect(decodeText(bytes)).toBe(text);
    expect(await linesIn([bytes])).toEqual(text.split('\n'));
    expect(await linesIn([...bytes].map((byte) => Buffer.of(byte)))).toEqual(text.split('\n'));
  });
});

it('reads a stream of one byte, or none', async () => {
  expect([await linesIn([Buffer.from('7')]), await linesIn([])]).toEqual([['7'], []]);
});
