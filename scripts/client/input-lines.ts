function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}

/** The lines of a stream, each as soon as it is whole. One longer than `maxLength` is not kept, and comes as null. */
export async function* linesOf(input: AsyncIterable<Uint8Array>, maxLength: number): AsyncGenerator<string | null> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let line: string | null = '';
  for await (const chunk of input) {
    decoder ??= new TextDecoder(encodingOf(chunk));
    for (const [index, piece] of decoder
      .decode(chunk, { stream: true })
      .split(/\r\n?|\n/)
      .entries()) {
      if (index > 0) {
        yield line;
        line = '';
      }
      line = line === null || line.length + piece.length > maxLength ? null : line + piece;
    }
  }
  if (line !== '') yield line;
}
