import { createReadStream } from 'node:fs';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { decodeText } from '../../workers/variables.js';

const causes: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

export const nameOfInput = (path: string): string => (path === '-' ? 'standard input' : oneLine(path));

/** A file's text in any encoding that editors save, or standard input for `-`. It stops reading at the limit. */
export async function readInputFile(path: string, maxKb: number): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxKb * 1024) throw new Error(`it is over the limit of ${maxKb} KB`);
    }
  } catch (error) {
    const cause = causes[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new DroverError('invalid', `Cannot read ${nameOfInput(path)}: ${cause}.`);
  }
  return decodeText(Buffer.concat(chunks));
}
