import { mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { FastifyInstance, FastifyReply } from 'fastify';
import writeFileAtomic from 'write-file-atomic';
import { DroverError, messageOf } from '../../domain/errors.js';
import type { Answer } from './faults.js';

/** The port is kept too, since drover remembers a market's origin. */
interface SavedState<Records> {
  port: number;
  records: Records;
}

export function readState<Records extends { rentals: unknown[] }>(path: string): SavedState<Records> | null {
  try {
    const state: SavedState<Records> = JSON.parse(readFileSync(path, 'utf8'));
    if (!Array.isArray(state.records?.rentals)) throw new Error('it holds no rentals');
    return state;
  } catch (error) {
    if (error instanceof Error && 'code' in error && error.code === 'ENOENT') return null;
    const advice = 'Delete it to start with an empty market.';
    throw new DroverError('invalid', `Cannot read the simulator's state in ${path}: ${messageOf(error)}. ${advice}`);
  }
}

/** Synchronous, so that a rental is on disk before its create is answered. Private, since it holds node tokens. */
function writeState<Records>(path: string, state: SavedState<Records>): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileAtomic.sync(path, JSON.stringify(state), { mode: 0o600, fsync: false });
}

async function listen(server: FastifyInstance, port: number): Promise<string> {
  try {
    return await server.listen({ host: '127.0.0.1', port });
  } catch (error) {
    throw new DroverError('unavailable', `The simulator cannot listen on port ${port}: ${messageOf(error)}`);
  }
}

interface Serving<Records> {
  server: FastifyInstance;
  books: { records: Records; on(event: 'change', listener: () => void): unknown };
  hosting: { start(): void; stop(): Promise<void> };
  port: number;
  stateFile: string | undefined;
}

/** Listens on loopback, saves every change, and starts the machines. */
export async function serveMarket<Records>({
  server,
  books,
  hosting,
  port,
  stateFile,
}: Serving<Records>): Promise<{ url: string; close(): Promise<void> }> {
  const url = await listen(server, port);
  if (stateFile !== undefined) {
    const save = (): void => writeState(stateFile, { port: Number(new URL(url).port), records: books.records });
    books.on('change', save);
    save();
  }
  hosting.start();
  return {
    url,
    async close() {
      await Promise.all([hosting.stop(), server.close()]);
    },
  };
}

export function send(reply: FastifyReply, answer: Answer): void {
  if (typeof answer !== 'string') {
    reply.code(answer.status).headers(answer.headers ?? {});
    reply.send(answer.body);
    return;
  }
  reply.hijack();
  if (answer === 'drop') reply.raw.destroy();
}
