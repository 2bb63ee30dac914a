import { once } from 'node:events';
import { request } from 'node:http';
import { sql } from 'kysely';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { appendLog, readLog } from '../../../adapters/postgres/instance-logs.js';
import { Quota } from '../../../api/node/quota.js';
import { operationsForTest } from '../../support/operations.js';
import { serveOperations } from '../../support/without-worker.js';

const longLines = `${'x'.repeat(999)}\n`.repeat(260);

async function twoMachines({ tokenless = false } = {}) {
  const ops = await operationsForTest();
  const { nodeUrl } = await serveOperations(ops);
  const rows = await ops.runAll(1, 2);
  if (tokenless) await ops.ctx.db.updateTable('instances').set({ tokenless }).execute();
  const [loud, calm] = rows.map((row) => {
    const { uuid, label } = row;
    const token = tokenless ? {} : { authorization: `Bearer ${ops.rentalOf(row).env.DROVER_NODE_TOKEN}` };
    const post = async (path: string, body: BodyInit, headers = {}) => {
      const init = { method: 'POST', body, headers: { ...token, ...headers }, duplex: 'half' };
      const reply = await fetch(nodeUrl + path, init);
      await reply.arrayBuffer();
      return reply.status;
    };
    return {
      uuid,
      label,
      push: (body: BodyInit, name = uuid) => post('/api/log-push', body, { 'x-instance-uuid': name }),
      beat: (status?: string) => post('/heartbeat', JSON.stringify({ uuid, status })),
      report: () => post('/running', JSON.stringify({ uuid })),
      /** Sends the headers of a large push, and never its body. */
      beginPush() {
        const headers = { ...token, 'x-instance-uuid': uuid, 'content-length': 200_000 };
        const push = request(`${nodeUrl}/api/log-push`, { method: 'POST', headers }).on('error', () => {});
        onTestFinished(() => void push.destroy());
        push.flushHeaders();
        return push;
      },
    };
  });
  return { ops, loud, calm };
}

/** How many are taken before the first 429. */
async function countUntilRefused(send: (n: number) => Promise<number>): Promise<number> {
  for (let taken = 0; taken < 1000; taken += 1) {
    const status = await send(taken);
    if (status === 429) return taken;
    expect(status).toBeLessThan(300);
  }
  throw new Error('Nothing was refused.');
}

describe.each([
  ['with a token', false],
  ['without a token', true],
])('a machine %s that floods the node API', (_name, tokenless) => {
  it('has its logs refused under any of its names, and still beats, reports and sends a few lines', async () => {
    const { loud, calm } = await twoMachines({ tokenless });
    const taken = await countUntilRefused((n) => loud.push(longLines, n % 2 ? loud.uuid : loud.label));
    expect(taken).toBeGreaterThan(10);
    expect(taken).toBeLessThan(30);
    expect([await loud.beat(longLines.slice(0, 200_000)), await loud.report()]).toEqual([200, 200]);
    expect([await loud.push('last words\n'), await calm.push(longLines)]).toEqual([204, 204]);
  });

  it('has its large statuses refused, and still beats without one', async () => {
    const { loud } = await twoMachines({ tokenless });
    expect(await countUntilRefused(() => loud.beat('x'.repeat(250_000)))).toBeLessThan(30);
    expect([await loud.beat(), await loud.report()]).toEqual([200, 200]);
  });

  it('is refused a fifth large push before it sends the body, until one of the four has gone', async () => {
    const { loud, calm } = await twoMachines({ tokenless });
    const pushes = Array.from({ length: 5 }, loud.beginPush);
    const [refusal] = await Promise.any(pushes.map((push) => once(push, 'response')));
    expect(refusal.statusCode).toBe(429);
    expect([await loud.beat(), await calm.push(longLines)]).toEqual([200, 204]);
    for (const push of pushes) push.destroy();
    await vi.waitFor(async () => expect(await loud.push(longLines)).toBe(204), 20_000);
  });
});

describe('a quota', () => {
  it('counts the rows that short lines take', async () => {
    const { loud } = await twoMachines();
    expect(await countUntilRefused(() => loud.push('a\n'.repeat(4000)))).toBeLessThan(100);
  });

  it('counts a body of no declared length, even one that stores nothing', async () => {
    const { loud } = await twoMachines();
    expect(await countUntilRefused(() => loud.push(new Blob([' '.repeat(500_000)]).stream()))).toBeLessThan(20);
  });

  it('answers its first refusal at once, and spaces out a run of them up to a limit', () => {
    const quota = new Quota('large');
    quota.charge(10_000_000, 0);
    const holdAt = (nowMs: number) => {
      try {
        quota.requireBytesLeft(0, nowMs);
      } catch (error) {
        return error.holdMs;
      }
    };
    const holds = Array.from({ length: 1000 }, () => holdAt(0));
    expect([holds[0], holds[1], holds[60], holds[999], holdAt(5000)]).toEqual([0, 5, 300, 2000, 0]);
  });

  it('refuses without asking the database', async () => {
    const { ops, loud } = await twoMachines();
    await countUntilRefused(() => loud.push(' '.repeat(4_000_000)));
    await ops.ctx.db.schema.alterTable('instances').renameTo('away').execute();
    expect(await loud.push(longLines)).toBe(429);
  });
});

it("bounds the bytes of an instance's log, and keeps its newest lines", async () => {
  const ops = await operationsForTest();
  const { uuid } = await ops.run(1);
  const { db, clock } = ops.ctx;
  const append = (lines: string[]) =>
    appendLog(db, { uuid, at: clock.now(), src: 'run', lines }, { lines: 600, bytes: 10_000 });
  const kept = async () => (await readLog(db, uuid, {})).map(({ text }) => text);
  const short = Array.from({ length: 700 }, (_, n) => String(n));
  const long = Array.from({ length: 30 }, (_, n) => String(n).padStart(2, '0') + 'é'.repeat(499));

  await append(short);
  expect(await kept()).toEqual(short.slice(-600));
  await append(long);
  expect(await kept()).toEqual(long.slice(-10));
  await append(short);
  expect(await kept()).toEqual(short.slice(-600));
  const { rows } = await sql`select kept_bytes from log_heads`.execute(db);
  expect(rows).toEqual([{ kept_bytes: 1800 }]);
});
