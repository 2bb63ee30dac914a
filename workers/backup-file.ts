import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline as pipeTo } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { z } from 'zod';
import type { DumpRecord } from '../adapters/postgres/dump.js';
import { DroverError, messageOf } from '../domain/errors.js';
import { oneLine } from '../domain/format.js';
import { readManifest } from './package-files.js';
import { removeAbandonedScratch, withScratch } from './scratch.js';

// A backup is gzipped JSON, a record a line: a header, the dump, and an end mark that shows it to be whole.

const header = z.object({ kind: z.literal('drover backup'), version: z.string(), taken_at: z.iso.datetime() });
const schema = z.object({ kind: z.literal('schema'), migrations: z.array(z.string()).min(1) });
const bodyLine = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('rows'), table: z.string(), rows: z.array(z.string()) }),
  z.object({ kind: z.literal('sequence'), name: z.string(), value: z.string() }),
  z.object({ kind: z.literal('end') }),
]);

export interface Backup {
  takenAt: string;
  migrations: string[];
  /** Throws at its end if the file was cut short. */
  records: AsyncIterable<DumpRecord>;
}

type Dump = (write: (record: DumpRecord) => Promise<void>) => Promise<void>;

/** The file appears whole or not at all, and never replaces another. */
export async function writeBackupFile(path: string, dump: Dump): Promise<void> {
  if (existsSync(path)) throw new DroverError('refused', `${path} already exists. Choose another name.`);
  await removeAbandonedScratch(dirname(path));
  await withScratch(path, async (partial) => {
    await writeRecords(partial, path, dump);
    await rename(partial, path);
  });
}

async function writeRecords(partial: string, path: string, dump: Dump): Promise<void> {
  const gzip = createGzip();
  const saved = pipeline(gzip, createWriteStream(partial, { mode: 0o600, flush: true })).catch((error) => {
    throw new DroverError('invalid', `Cannot write ${path}: ${messageOf(error)}`);
  });
  const write = (record: object): Promise<void> =>
    Promise.race([saved, new Promise<void>((done) => gzip.write(`${JSON.stringify(record)}\n`, () => done()))]);
  try {
    await write({ kind: 'drover backup', version: readManifest().version, taken_at: new Date().toISOString() });
    await dump(write);
    await write({ kind: 'end' });
    gzip.end();
    await saved;
  } catch (error) {
    gzip.destroy();
    await saved.catch(() => {});
    throw error;
  }
}

export async function openBackupFile(path: string): Promise<Backup> {
  const lines = linesOf(path);
  async function next<T>(shape: z.ZodType<T>): Promise<T> {
    try {
      const { value, done } = await lines.next();
      if (done) throw new Error('it ends too soon');
      const record = shape.safeParse(JSON.parse(value)).data;
      if (record === undefined) throw new Error('it holds something else');
      return record;
    } catch (error) {
      throw new DroverError(
        'invalid',
        `Cannot read ${path} as a whole drover backup: ${oneLine(messageOf(error), 200)}.`,
      );
    }
  }
  async function* records(): AsyncGenerator<DumpRecord> {
    for (let line = await next(bodyLine); line.kind !== 'end'; line = await next(bodyLine)) yield line;
  }
  return { takenAt: (await next(header)).taken_at, migrations: (await next(schema)).migrations, records: records() };
}

/** Not readline, which on newer Nodes also splits at the Unicode line separators that JSON leaves unescaped. */
async function* linesOf(path: string): AsyncGenerator<string> {
  let rest = '';
  for await (const text of pipeTo(createReadStream(path), createGunzip(), () => {}).setEncoding('utf8')) {
    const lines: string[] = text.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield* lines;
  }
}
