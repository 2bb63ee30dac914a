import { encodingOf } from '../../workers/variables.js';

/** A stream's text, piece by piece. It waits for the two bytes that tell the encoding. */
async function* textsOf(input: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let start = Buffer.alloc(0);
  for await (const chunk of input) {
    if (decoder !== undefined) {
      yield decoder.decode(chunk, { stream: true });
      continue;
    }
    start = Buffer.concat([start, chunk]);
    if (start.length < 2) continue;
    decoder = new TextDecoder(encodingOf(start));
    yield decoder.decode(start, { stream: true });
  }
  if (decoder === undefined) yield start.toString();
}

/** The lines of a stream, each as soon as it is whole. One longer than `maxLength` is not kept, and comes as null. */
export async function* linesOf(input: AsyncIterable<Uint8Array>, maxLength: number): AsyncGenerator<string | null> {
  let line: string | null = '';
  for await (const text of textsOf(input)) {
    for (const [index, piece] of text.split(/\r\n?|\n/).entries()) {
      if (index > 0) {
        yield line;
        line = '';
      }
      line = line === null || line.length + piece.length > maxLength ? null : line + piece;
    }
  }
  if (line !== '') yield line;
}
