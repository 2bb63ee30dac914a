import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, it } from 'vitest';
import { operationsForTest } from '../support/operations.js';
import { serveOperations } from '../support/without-worker.js';

/** Sends `start` and then `drop` every second. Answers with what came back, once the server has hung up. */
async function drip(url: string, start: string, drop: string): Promise<string> {
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  let answer = '';
  socket.on('data', (data) => (answer += data)).on('error', () => {});
  await once(socket, 'connect');
  socket.write(start);
  const dripping = setInterval(() => socket.write(drop), 1000);
  // Node's defaults wait for at least 60 seconds.
  const impatience = setTimeout(() => socket.destroy(), 45_000);
  await new Promise((closed) => socket.on('close', closed));
  clearInterval(dripping);
  clearTimeout(impatience);
  return answer.split('\r\n')[0] ?? '';
}

it('cuts off slow headers, a slow body and a silent connection on both ports', async () => {
  const ops = await operationsForTest();
  const { url, nodeUrl } = await serveOperations(ops);
  const token = ops.rentalOf(await ops.run(1)).env.DROVER_NODE_TOKEN;
  const answers = [`${url}/api/pause`, `${nodeUrl}/heartbeat`].flatMap((route) => {
    const head = `POST ${new URL(route).pathname} HTTP/1.1\r\nHost: 127.0.0.1\r\n`;
    const credentials = route.startsWith(nodeUrl) ? `Authorization: Bearer ${token}\r\n` : '';
    return [
      drip(route, head, 'X-More: 1\r\n'),
      drip(route, `${head}${credentials}Content-Length: 1000\r\n\r\n`, ' '),
      drip(route, '', ''),
    ];
  });
  expect(await Promise.all(answers)).toEqual(Array(6).fill('HTTP/1.1 408 Request Timeout'));
}, 120_000);
