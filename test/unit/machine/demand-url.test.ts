import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createDocumentWorkload } from '../../../adapters/demand/index.js';
import type { Workload } from '../../../domain/demand/workload.js';

async function serve(listener: RequestListener, timeoutMs?: number): Promise<Workload> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const url = `http://me:p%40ss@127.0.0.1:${port}/demand?key=hunter2`;
  const workload = createDocumentWorkload({ kind: 'url', url }, timeoutMs);
  onTestFinished(async () => {
    await workload.close();
    server.close();
  });
  return workload;
}

const answering = (...bodies: string[]): Promise<Workload> => serve((_request, reply) => reply.end(bodies.shift()));

describe('DEMAND_URL', () => {
  it('needs only pending and running, as loosely as people write them', async () => {
    const workload = await answering('\ufeff{"pending":"4","running":2,"arrivals":null,"other":1}\r\n');
    expect((await workload.read(null)).figures).toEqual({ pending: 4, running: 2, arrivals: [] });
  });

  it('sends the login of the URL as basic authentication', async () => {
    let authorization: string | undefined;
    const workload = await serve((request, reply) => {
      authorization = request.headers.authorization;
      reply.end('{"pending":0,"running":0}');
    });
    await workload.read(null);
    expect(authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  });

  it.each([
    ['a gap and a restart', [[10], [14], [], [15], [2], [5]], [10, 4, undefined, 1, 2, 3]],
    ['replies that read 0 for a moment', [[5000], [0], [0], [5003], [5004]], [5000, 0, 0, 3, 1]],
    ['a reply that lags', [[311], [310], [312]], [311, 0, 1]],
    [
      'a name that is listed twice',
      [
        [900, 10],
        [901, 12],
      ],
      [910, 3],
    ],
  ])('turns counters into new proofs, through %s', async (_case, replies, gained) => {
    const listed = replies.map((counts) => counts.map((completed) => ({ name: 'C.1', completed })));
    const workload = await answering(...listed.map((machines) => JSON.stringify({ pending: 1, running: 0, machines })));
    const completed = [];
    let bookmark: unknown = null;
    for (const _reply of listed) {
      const reading = await workload.read(bookmark);
      completed.push(reading.provers[0]?.completed);
      bookmark = reading.bookmark;
    }
    expect(completed).toEqual(gained);
  });

  it.each([
    ['{}', 'pending must be a number'],
    ['{"pending":-1,"running":0}', 'pending must be a number'],
    ['{"pending":1,"running":0,"arrivals":[1,"x"]}', 'arrivals.1 must be a number'],
    ['[]', 'the reply must be an object'],
    ['<html>', 'not JSON'],
    ['', 'not JSON'],
  ])('takes %j as unknown, never as zero', async (body, problem) => {
    await expect((await answering(body)).read(null)).rejects.toThrow(problem);
  });

  it('refuses a reply over the limit', async () => {
    await expect((await answering(' '.repeat(1_100_000))).read(null)).rejects.toThrow('over 1 MiB');
  });

  it('gives up on a queue that hangs', async () => {
    await expect((await serve(() => {}, 50)).read(null)).rejects.toThrow('no answer in 50ms');
  });

  it('reports an error status without the secrets of the URL', async () => {
    const workload = await serve((_request, reply) => reply.writeHead(503).end());
    await expect(workload.read(null)).rejects.toThrow(
      /^Cannot read DEMAND_URL at 127.0.0.1:\d+: it answered 503, not 200.$/,
    );
  });
});
