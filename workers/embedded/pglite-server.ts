import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import type { PGlite } from '@electric-sql/pglite';

/** How long a connection may sit silent inside a transaction before it is dropped, so that the others can go on. */
const idleInTransactionMs = 30_000;
const encryptionRequests = [80_877_103, 80_877_104];
const cancelRequest = 80_877_102;
const sync = Buffer.from('S\0\0\0\x04', 'latin1');
const readyAndIdle = Buffer.from('Z\0\0\0\x05I', 'latin1');

export interface PgliteServer {
  /** Runs a statement between the clients' turns. */
  run<Row>(statement: string): Promise<Row[]>;
  close(): Promise<void>;
}

/**
 * Serves PGlite's one session to many connections, by turns. A turn lasts until Postgres is ready for a query and
 * outside a transaction. `@electric-sql/pglite-socket` 0.3 takes turns by the message instead, and under a pool that
 * binds one connection's parameters to another's statement.
 */
export async function servePglite(db: PGlite, socketPath: string): Promise<PgliteServer> {
  const takeTurn = turns();
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    void serveConnection(db, socket, takeTurn).finally(() => sockets.delete(socket));
  });
  await once(server.listen(socketPath), 'listening');
  return {
    async run<Row>(statement: string) {
      const endTurn = await takeTurn();
      try {
        return ((await db.exec(statement))[0]?.rows ?? []) as Row[];
      } finally {
        endTurn();
      }
    },
    async close() {
      server.close();
      for (const socket of sockets) socket.destroy();
      await takeTurn();
    },
  };
}

type TakeTurn = () => Promise<() => void>;

function turns(): TakeTurn {
  let last = Promise.resolve();
  return () =>
    new Promise((begin) => {
      last = last.then(() => new Promise<void>((end) => begin(end)));
    });
}

async function serveConnection(db: PGlite, socket: Socket, takeTurn: TakeTurn): Promise<void> {
  let endTurn: (() => void) | null = null;
  socket.on('error', () => {}).on('timeout', () => socket.destroy());
  for await (const { type, bytes } of messagesFrom(socket)) {
    endTurn ??= await takeTurn();
    if (socket.destroyed) break;
    const reply = await execute(db, bytes);
    // Corked, the replies to the several messages of one query leave in one write.
    socket.cork();
    socket.write(reply);
    process.nextTick(() => socket.uncork());
    const isOver = ['startup', 'Q', 'S'].includes(type) && reply.subarray(-readyAndIdle.length).equals(readyAndIdle);
    socket.setTimeout(isOver ? 0 : idleInTransactionMs);
    if (isOver) {
      endTurn();
      endTurn = null;
    }
  }
  socket.destroy();
  if (endTurn === null) return;
  await execute(db, sync);
  await db.exec('ROLLBACK');
  endTurn();
}

async function execute(db: PGlite, message: Buffer): Promise<Buffer> {
  const parts: Buffer[] = [];
  await db.execProtocolRawStream(new Uint8Array(message), { onRawData: (data) => parts.push(Buffer.from(data)) });
  return Buffer.concat(parts);
}

/** Splits the stream into messages, until the client says goodbye or goes. The first message has no type byte. */
async function* messagesFrom(socket: Socket): AsyncGenerator<{ type: string; bytes: Buffer }> {
  let hasStarted = false;
  let pending = Buffer.alloc(0);
  try {
    for await (const chunk of socket) {
      pending = Buffer.concat([pending, chunk]);
      while (pending.length >= (hasStarted ? 5 : 8)) {
        const size = hasStarted ? 1 + pending.readUInt32BE(1) : pending.readUInt32BE(0);
        if (pending.length < size) break;
        const bytes = pending.subarray(0, size);
        pending = pending.subarray(size);
        const type = hasStarted ? bytes.toString('latin1', 0, 1) : 'startup';
        if (type === 'X' || (type === 'startup' && bytes.readUInt32BE(4) === cancelRequest)) return;
        if (type === 'startup' && encryptionRequests.includes(bytes.readUInt32BE(4))) {
          socket.write('N');
        } else {
          hasStarted = true;
          yield { type, bytes };
        }
      }
    }
  } catch {
    // A broken connection ends like a closed one.
  }
}
