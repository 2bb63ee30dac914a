import { readFileSync } from 'node:fs';
import { describe, it, vi } from 'vitest';
import { untilFile } from '../../support/container.js';
import { type Commands, NodeStandIn, nodeToken } from './node-stand-in.js';
import { rent, todaysBootstrap, until } from './rented.js';
import { hasOpenssl, tlsProxy } from './tls-proxy.js';

vi.setConfig({ testTimeout: 90_000, maxConcurrency: 20 });

/** As the machines of a recorded fleet were given it. */
function releasedBootstrap(origin: string): string {
  const { port, records } = JSON.parse(readFileSync('test/fixtures/releases/0.1.0/market.json', 'utf8'));
  return records.rentals[0].onstart.replace(`http://127.0.0.1:${port}`, origin).replace(/(?<=ORPHAN_TIMEOUT=)\d+/, '2');
}

describe.concurrent('the runner', () => {
  it.for<[string, Commands, string, string]>([
    ['a failed download', { params: 'echo \'no "space" \\ left\' >&2; exit 3' }, 'params', '3: no "space" \\ left'],
    ['a failure in the middle of a command', { bench: 'false\necho 99' }, 'bench', 'exited with 1'],
    ['a benchmark with no rate', { bench: 'echo all done' }, 'bench', 'summary: all done'],
    ['a missing run_command', { run: undefined, params: 'sleep 600' }, 'run', 'run_command is not set'],
  ])('reports %s at once', async ([, commands, step, message], context) => {
    const { node, container } = await rent(context, commands);
    container.start();
    await until(() => node.last('/failed'));
    context
      .expect(node.last('/failed'))
      .toEqual({ uuid: 'u-1', step, message: context.expect.stringContaining(message) });
  });

  it('never reports running for a command that cannot start', async (context) => {
    const { node, container } = await rent(context, { run: 'no-such-prover' }, { DROVER_START_SECONDS: '60' });
    container.start();
    await until(() => node.last('/failed'));
    context.expect(node.last('/failed')?.message).toMatch(/3 times.*127.*no-such-prover/);
    context.expect(node.state).toBe('bench_done');
  });

  it('says that its rate is not measured when it has no benchmark', async (context) => {
    const { node, container } = await rent(context, { bench: undefined });
    container.start();
    await until(() => node.last('/bench-done'));
    context.expect(node.last('/bench-done')).toMatchObject({ rate: 30, measured: false });
  });

  it('starts no work after a benchmark that did not pass', async (context) => {
    const { node, container } = await rent(context, { bench: 'echo 5' });
    container.start();
    await until(() => node.logs.setup?.includes('below the pass mark'));
    context.expect(container.read('starts')).toBe('');
  });

  it("sends the counts of the worker's tasks, each line once, and those of its last task before it has drained", async (context) => {
    const lines = String.raw`done\nDONE job 7\r\nfailed: out of memory\n  ok\n"completed"\nokay then\n\ndo`;
    const run = `trap 'echo ne >>"$DROVER_TASKS"; exit' TERM; printf '${lines}' >>"$DROVER_TASKS"; sleep 600 & wait`;
    const { node, container } = await rent(context, { bench: 'echo done >>"$DROVER_TASKS"; echo 50', run });
    container.start();
    // The first heartbeat may go before the worker has written all its lines.
    await until(() => node.state === 'running' && node.last('/heartbeat')?.tasks?.completed >= 4);
    context.expect(node.last('/heartbeat')?.tasks).toEqual({ completed: 4, failed: 1 });
    node.state = 'draining';
    await until(() => node.last('/drained'));
    context.expect(node.last('/heartbeat')?.tasks).toEqual({ completed: 5, failed: 1 });
  });

  it('restarts a command that crashes in service, and tells drover how often', async (context) => {
    const { node, container } = await rent(context, { run: `${untilFile('crash')}; exit 1` });
    container.start();
    await until(() => node.state === 'running');
    container.write('crash');
    await until(() => Number(node.last('/heartbeat')?.crashes) >= 2);
    context.expect(node.last('/failed')).toBeUndefined();
  });

  it('tells commands who they are, keeps the keys from them, and ships every log in whole lines', async (context) => {
    const run = `env >"$DROVER_LOG_DIR/cuzk.log"; printf 'one\\ntw'; ${untilFile('go')}; echo o; sleep 600`;
    const { node, container, rental } = await rent(context, { run });
    container.start();
    await until(() => node.logs.run && node.logs.cuzk);
    context.expect(node.logs.run).toBe('one\n');
    container.write('go');
    await until(() => node.logs.run === 'one\ntwo\n');
    context.expect(node.logs.cuzk).toContain(`DROVER_LABEL=C.${rental.id}\n`);
    context.expect(node.logs.cuzk).toContain('DROVER_RUNNER_ID=7\n');
    context.expect(node.logs.cuzk).not.toMatch(new RegExp(`${nodeToken}|${rental.apiKey}`));
  });

  it('keeps the log of a command that floods it bounded, and its last lines', async (context) => {
    const { node, container } = await rent(context, { run: 'yes flood | head -c 18000000; echo end; sleep 600' });
    container.start();
    await until(() => node.logs.run?.endsWith('end\n') && container.read('state/logs/run.log').length < 1_000_000);
    context.expect(node.logs.run?.length).toBeLessThan(2_000_000);
  });

  it('sends a log again that got 429, and loses none of it', async (context) => {
    const { node, container } = await rent(context, { run: 'seq 20000; sleep 600' });
    node.longestPush = 0;
    container.start();
    await until(() => node.state === 'running' && node.refusedPushes > 3);
    node.longestPush = Number.POSITIVE_INFINITY;
    await until(() => node.logs.run?.endsWith('20000\n'));
    context.expect(node.logs.run).toBe(Array.from({ length: 20_000 }, (_, n) => `${n + 1}\n`).join(''));
  });

  it('gets the end of its log through before it reports a failure, while large pushes get 429', async (context) => {
    const { node, container } = await rent(context, { params: 'seq 60000; echo the cause; exit 3' });
    node.longestPush = 8192;
    container.start();
    await until(() => node.last('/failed'));
    context.expect(node.logs.setup).toContain('60000\nthe cause\n');
  });

  it('reports the download and the status, and keeps beating when the status is broken', async (context) => {
    const status = await new NodeStandIn({}).start();
    context.onTestFinished(() => status.close());
    status.override = [200, { uptime_secs: 5 }];
    const params = 'mkdir params; head -c 500000 /dev/urandom >params/a; sleep 600';
    const { node, container } = await rent(
      context,
      { params },
      { DROVER_PARAMS_DIR: 'params', DROVER_STATUS_URL: status.url },
    );
    container.start();
    // A heartbeat goes without a status that takes over 2 s.
    await until(() => Number(node.last('/heartbeat')?.progress_bytes) >= 500_000 && node.last('/heartbeat')?.status);
    context.expect(node.last('/heartbeat')?.status).toEqual({ uptime_secs: 5 });
    status.override = [200, '{"uptime'];
    await until(() => node.last('/heartbeat')?.status === undefined);
  });

  it.skipIf(!hasOpenssl)('trusts a self-signed node API only by its pinned key (needs openssl)', async (context) => {
    const wrongPin = `sha256//${Buffer.alloc(32).toString('base64')}`;
    const [trusting, doubting] = [await rent(context, {}), await rent(context, {})];
    for (const { node, container } of [trusting, doubting]) {
      const proxy = await tlsProxy(node.url, container.dir);
      context.onTestFinished(proxy.close);
      container.start({ DROVER_NODE_URL: proxy.url, DROVER_NODE_PIN: node === trusting.node ? proxy.pin : wrongPin });
    }
    await until(() => trusting.node.state === 'running' && doubting.rental.destroyedBy === 'itself');
    context.expect(doubting.node.received).toEqual([]);
  });

  it('ends the old command before it starts another, when it was itself killed', async (context) => {
    const run = `trap 'echo stop >>events; exit' TERM; echo start >>events; sleep 600 & wait`;
    const { node, container } = await rent(context, { run });
    container.start();
    await until(() => node.state === 'running' && container.read('events'));
    container.killRunner();
    await until(() => container.read('events').split('\n').length > 3);
    context.expect(container.read('events')).toBe('start\nstop\nstart\n');
  });

  it('starts its work although drover adopted it as running in the middle of the download', async (context) => {
    const { node, container } = await rent(context, { params: untilFile('go') });
    container.start();
    await until(() => node.last('/heartbeat'));
    node.state = 'running';
    await until(() => container.read('state/saved/IN_SERVICE'));
    container.write('go');
    await until(() => container.read('starts'));
    context.expect(node.last('/bench-done')).toMatchObject({ rate: 50 });
  });

  it('repeats its reports, and no step, for a drover restored from an older backup', async (context) => {
    const { node, container } = await rent(context, { bench: 'echo ran >>benchmarks; echo 50' });
    container.start();
    await until(() => node.state === 'running');
    node.state = 'loading';
    await until(() => node.state === 'running');
    context.expect(container.read('benchmarks')).toBe('ran\n');
    context.expect(container.read('starts')).toMatch(/^\d+\n$/);
  });
});

describe.concurrent('a machine that has lost drover', () => {
  it.for<[string, number, string]>([
    ['nothing but errors', 502, 'Bad gateway'],
    ["a proxy's own page", 200, '<html>Log in</html>'],
  ])('destroys itself when it gets %s in place of the runner', async ([, status, page], context) => {
    const { node, container, rental } = await rent(context, {});
    node.override = [status, page];
    container.start();
    await until(() => rental.destroyedBy);
    context.expect(rental.destroyedBy).toBe('itself');
  });

  it.for([
    ["today's", todaysBootstrap],
    ["0.1.0's", releasedBootstrap],
  ])('destroys itself in the middle of a download, under %s bootstrap', async ([, bootstrap], context) => {
    const { node, container, rental } = await rent(context, { params: 'touch began; sleep 600' }, {}, bootstrap);
    container.start();
    await until(() => node.last('/heartbeat'));
    node.close();
    await until(() => rental.destroyedBy);
    context.expect(rental.destroyedBy).toBe('itself');
  });

  it('keeps working once it is running', async (context) => {
    const { node, container, rental } = await rent(context, {});
    container.start();
    await until(() => node.state === 'running');
    node.override = [502, 'Bad gateway'];
    await until(() => Number(container.read('state/saved/SILENT_SECONDS')) > 4);
    context.expect(rental.destroyedBy).toBeNull();
  });

  it('obeys running_orphan_timeout, but not while a restored drover merely refuses its token', async (context) => {
    const { node, container, rental } = await rent(context, {});
    node.heartbeatReply = { running_orphan_timeout: 1 };
    container.start();
    await until(() => node.state === 'running');
    node.override = [401, { error: 'Wrong token.' }];
    await until(() => node.overridden > 5);
    context.expect(rental.destroyedBy).toBeNull();
    node.override = [502, 'Bad gateway'];
    await until(() => rental.destroyedBy === 'itself');
  });
});
