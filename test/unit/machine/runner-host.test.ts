import { spawnSync } from 'node:child_process';
import { createPublicKey } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, statSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { describe, it, type TestContext, vi } from 'vitest';
import { makeCertificate } from '../../../adapters/http/certificate.js';
import { pinOf } from '../../../adapters/http/pinned-key.js';
import { type Container, dfOutput, untilFile } from '../../support/container.js';
import { nodeToken } from './node-stand-in.js';
import { idle, rent, todaysBootstrap, until } from './rented.js';
import { hasOpenssl, tlsProxy } from './tls-proxy.js';

vi.setConfig({ testTimeout: 90_000, maxConcurrency: 12 });

const heartbeats = (node): number => node.received.filter(({ path }) => path === '/heartbeat').length;

async function moreHeartbeats(node, count = 2): Promise<void> {
  const before = heartbeats(node);
  await until(() => heartbeats(node) >= before + count);
}

describe.concurrent("the runner's look at the hardware", () => {
  it("sends the tools' own words and the cgroup's limit, and starts nothing once it is refused", async (context) => {
    const { node, container } = await rent(context, { params: 'touch downloading' });
    node.refusesHardware = true;
    container.tool('nvidia-smi', 'echo "Failed to initialize NVML: Unknown Error"; echo \'"x"\' >&2; exit 255');
    container.tool('df', dfOutput(20, 5));
    container.write('host/proc/self/cgroup', '0::/docker/abc\n');
    container.write('host/sys/fs/cgroup/docker/abc/memory.max', 'max\n');
    container.write('host/sys/fs/cgroup/docker/memory.max', '64000000000\n');
    container.start();
    await moreHeartbeats(node);
    container.killRunner();
    await until(() => node.logs.setup?.match(/The runner starts[\s\S]*The runner starts/));
    await moreHeartbeats(node);
    context.expect(node.last('/register')?.hardware).toEqual({
      gpus: { exit: 255, output: 'Failed to initialize NVML: Unknown Error\n"x"' },
      memory_bytes: 64e9,
      host_memory_bytes: 4096e9,
      disk_bytes: 20.48e9,
      disk_free_bytes: 5.12e9,
    });
    context.expect(existsSync(join(container.dir, 'downloading'))).toBe(false);
  });

  it.for<[string, string, number | null]>([
    ['a limit', '32000000000', 32e9],
    ['no limit', '9223372036854771712', 4096e9],
    ['nothing to read', '', null],
  ])('reads the memory of a first-version cgroup with %s', ([, limit, bytes], { expect }) => {
    const script = `root=$(mktemp -d); trap 'rm -r "$root"' EXIT; mkdir -p "$root"/{proc/self,sys/fs/cgroup/memory}
      echo 'MemTotal: 4000000000 kB' >"$root/proc/meminfo"; echo 4:memory:/docker/abc >"$root/proc/self/cgroup"
      [ -z "$0" ] || echo "$0" >"$root/sys/fs/cgroup/memory/memory.limit_in_bytes"
      DROVER_HOST_ROOT=$root; source runner/host.sh; memory_limit || echo null`;
    expect(JSON.parse(spawnSync('bash', ['-uc', script, limit], { encoding: 'utf8' }).stdout)).toBe(bytes);
  });

  it('goes into service although nvidia-smi, df and du hang, and asks each only once until it answers', async (context) => {
    const env = { DROVER_PROBE_SECONDS: '1', DROVER_PARAMS_DIR: '.' };
    const { node, container } = await rent(context, { params: untilFile('downloaded') }, env);
    for (const tool of ['nvidia-smi', 'df', 'du'])
      container.tool(tool, `echo ${tool} >>asked; ${untilFile('mended')}; echo back`);
    container.start();
    await moreHeartbeats(node);
    container.write('downloaded');
    await until(() => node.state === 'running');
    const silent = { exit: null, output: '' };
    context.expect(node.last('/register')?.hardware).toMatchObject({ gpus: silent, disk_bytes: null });
    context.expect(node.last('/heartbeat')?.gpus).toEqual(silent);
    context.expect(container.read('asked').trim().split('\n').sort()).toEqual(['df', 'du', 'nvidia-smi']);
    container.write('mended');
    await until(() => node.last('/heartbeat')?.gpus.output === 'back');
  });
});

describe.concurrent('a run_command that detaches its worker', () => {
  const worker = `trap 'echo finishing >>events; ${untilFile('finished')}; echo stop >>events; exit' TERM
    echo start >>events; until rm crash 2>/dev/null; do sleep 0.2; done; echo crash >>events`;

  it('has one worker, which is restarted when it ends and drained like any other', async (context) => {
    const { node, container } = await rent(context, { run: 'exec 2>&1; env -i setsid sh worker & sleep 1' });
    container.write('worker', worker);
    container.start();
    await until(() => node.state === 'running' && node.logs.setup?.includes('count as the worker'));
    await moreHeartbeats(node);
    context.expect(container.read('events')).toBe('start\n');
    container.write('crash');
    await until(() => container.read('events') === 'start\ncrash\nstart\n');
    node.state = 'draining';
    await until(() => container.read('events').includes('finishing'));
    await moreHeartbeats(node);
    context.expect(node.last('/drained')).toBeUndefined();
    container.write('finished');
    await until(() => node.last('/drained'));
    context.expect(container.read('events')).toBe('start\ncrash\nstart\nfinishing\nstop\n');
  });

  it.for<[string, string, (container: Container) => void]>([
    ['the command fails', `${untilFile('fail')}; rm fail; exit 1`, (container) => container.write('fail')],
    ['the runner is killed', 'true', (container) => container.killRunner()],
  ])('stops that worker before the next one when %s', async ([, rest, mishap], context) => {
    const { node, container } = await rent(context, { run: `setsid sh worker & ${rest}` });
    container.write('worker', worker);
    container.write('finished');
    container.start();
    await until(() => node.state === 'running' && container.read('events'));
    mishap(container);
    await until(() => container.read('events').match(/start[\s\S]*start/));
    context.expect(container.read('events')).toBe('start\nfinishing\nstop\nstart\n');
  });

  it('is told why its start failed when the worker was only put in the background', async (context) => {
    const { node, container } = await rent(context, { run: 'sleep 600 &' }, { DROVER_START_SECONDS: '60' });
    container.start();
    await until(() => node.last('/failed'));
    context.expect(node.last('/failed')?.message).toContain('keep the worker in the foreground');
  });

  it('does not take a detached helper for a worker that the command became', async (context) => {
    const run = "exec 2>&1; setsid sleep 600 & exec sh -c 'echo start >>events; sleep 1'";
    const { node, container } = await rent(context, { run });
    container.start();
    await until(() => container.read('events').startsWith('start\nstart\n'));
    context.expect(node.logs.setup).not.toContain('count as the worker');
  });

  it('leaves alone what an earlier step detached', async (context) => {
    const params = `setsid sh -c '${untilFile('asked')}; touch answered' & sleep 1`;
    const { node, container } = await rent(context, { params, run: 'exit 1' });
    container.start();
    await until(() => node.logs.setup?.includes('It starts again'));
    container.write('asked');
    await until(() => existsSync(join(container.dir, 'answered')));
  });
});

describe.concurrent('a host', () => {
  it.for<[string, string, (container: Container) => void, string]>([
    [
      'kills a command for its memory',
      "echo 'oom_kill 3' >host/sys/fs/cgroup/memory.events; kill -9 $$",
      (container) => {
        container.write('host/sys/fs/cgroup/memory.events', 'oom 2\noom_kill 2\n');
        container.write('host/sys/fs/cgroup/memory.max', '64000000000\n');
      },
      "137 (out of memory at the container's limit of 64 GB)",
    ],
    ['lacks an instruction', 'kill -ILL $$', () => {}, '132 (SIGILL)'],
    ['runs out of disk', 'exit 23', (container) => container.tool('df', dfOutput(250, 0)), '23 (the disk is full)'],
    [
      'has a disk that takes no write',
      'true',
      (container) => {
        mkdirSync(join(container.dir, 'state'));
        symlinkSync('/dev/full', join(container.dir, 'state/command.part'));
      },
      'cannot be written: No space left on device',
    ],
  ])('that %s is named as the cause', async ([, params, prepare, cause], context) => {
    const { node, container } = await rent(context, { params: `ulimit -c 0; ${params}` });
    prepare(container);
    container.start();
    await until(() => node.last('/failed'));
    context.expect(node.last('/failed')?.message).toContain(cause);
  });

  it('whose disk is full from the start still gets a runner, in another folder', async (context) => {
    const { node, container } = await rent(context, {});
    mkdirSync(join(container.dir, 'state'));
    symlinkSync('/dev/full', join(container.dir, 'state/runner.part'));
    container.start();
    await until(() => node.state === 'running');
    context.expect(container.read('.drover/runner.sh')).not.toBe('');
  });

  it('that sets its clock back a day still sends heartbeats', async (context) => {
    const { node, container } = await rent(context, {});
    // A test cannot set the clock, so it moves what bash derives from it.
    container.write('clock.sh', `trap 'SECONDS=$((SECONDS - 86400)); echo set >clock' USR1`);
    container.start({ BASH_ENV: join(container.dir, 'clock.sh') });
    await until(() => node.state === 'running');
    container.killRunner('SIGUSR1');
    await until(() => container.read('clock'));
    await moreHeartbeats(node, 3);
  });

  it('that hangs up on the runner keeps its worker, and one that terminates it gets both again', async (context) => {
    const { node, container } = await rent(context, {});
    container.start();
    await until(() => node.state === 'running');
    for (const signal of ['SIGHUP', 'SIGPIPE'] as const) container.killRunner(signal);
    await moreHeartbeats(node, 4);
    context.expect(container.read('starts')).toMatch(/^\d+\n$/);
    container.killRunner('SIGTERM');
    await until(() => /^\d+\n\d+\n$/.test(container.read('starts')));
  });

  it('that starts the container with SIGTERM ignored can still drain it', async (context) => {
    const deaf = (origin: string) => `trap '' TERM\n${todaysBootstrap(origin)}`;
    const { node, container } = await rent(context, {}, {}, deaf);
    container.start();
    await until(() => node.state === 'running' && container.read('starts'));
    node.state = 'draining';
    await until(() => node.last('/drained'));
  });

  it('that loses its network has the cause in its log', async (context) => {
    const { node, container } = await rent(context, {});
    container.start();
    await until(() => node.state === 'running');
    container.tool('curl', 'exit 6');
    await until(() => container.read('state/logs/setup.log').includes('nothing. The name does not resolve.'));
  });
});

const pathOf = (tool: string): string =>
  spawnSync('sh', ['-c', `command -v ${tool}`], { encoding: 'utf8' }).stdout.trim();
const python = spawnSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).stdout?.trim();
const clients = { curl: pathOf('curl'), wget: pathOf('wget'), python3: python, bash: pathOf('bash') };

/** An image with the basic tools and these clients, each of which notes its command line. Answers with its PATH. */
function imageWith(container: Container, ...names: (keyof typeof clients)[]): { PATH: string } {
  const bin = join(container.dir, 'bin');
  for (const tool of ['cat', 'cp', 'grep', 'head', 'mkdir', 'mv', 'sleep', 'tail', 'tr', 'wc'])
    symlinkSync(pathOf(tool), join(bin, tool));
  for (const name of names) container.tool(name, `echo "${name} $*" >>command-lines; exec ${clients[name]} "$@"`);
  return { PATH: bin };
}

describe.concurrent('an image', () => {
  it('without curl gets it from its package manager', async (context) => {
    const { node, container } = await rent(context, {});
    container.tool('apt-get', `case "$*" in install*curl*) cp ${clients.curl} bin/;; esac`);
    container.start(imageWith(container, 'bash'));
    await until(() => node.state === 'running');
  });

  it.for<[keyof typeof clients, string]>([
    ['bash', 'curl'],
    ['wget', 'bash curl'],
    ['python3', 'bash curl'],
    ['curl', 'bash'],
  ])('that has only %s says with it what it lacks', async ([client, lacks], context) => {
    context.skip(!clients[client], `needs ${client}`);
    const { node, container } = await rent(context, {});
    container.start(imageWith(container, client));
    await until(() => node.last('/failed'));
    context.expect(node.last('/failed')).toEqual({
      step: 'image',
      message: `it lacks ${lacks}, which could not be installed: E: Unable to locate package curl`,
    });
    context.expect(container.read('command-lines')).toContain('/failed');
    context.expect(container.read('command-lines')).not.toContain(nodeToken);
  });

  it.skipIf(!hasOpenssl || !clients.wget)('without curl keeps to the pin (needs openssl and wget)', async (context) => {
    const wrongPin = `sha256//${Buffer.alloc(32).toString('base64')}`;
    const [trusting, doubting] = [await rent(context, {}), await rent(context, {})];
    for (const { node, container } of [trusting, doubting]) {
      const proxy = await tlsProxy(node.url, container.dir);
      context.onTestFinished(proxy.close);
      const DROVER_NODE_PIN = node === trusting.node ? proxy.pin : wrongPin;
      container.start({ ...imageWith(container, 'wget', 'python3'), DROVER_NODE_URL: proxy.url, DROVER_NODE_PIN });
    }
    const tried = () => doubting.container.read('command-lines');
    await until(() => trusting.node.last('/failed') && /^wget[\s\S]*^wget/m.test(tried()));
    context.expect(doubting.node.received).toEqual([]);
    context.expect(tried()).not.toContain('python3');
  });
});

describe.concurrent('a machine with a pin', () => {
  /** Its node URL leads to a server that notes each request's token, and whose certificate has expired. */
  async function rentPinned(context: TestContext, isRightKey: boolean) {
    const dates = { notBeforeDate: new Date('2000-01-01'), notAfterDate: new Date('2001-01-01') };
    const made = await generate(undefined, { keyType: 'ec', algorithm: 'sha256', ...dates });
    const seen = { connections: 0, tokens: [] as string[] };
    const server = createServer({ key: made.private, cert: made.cert }, ({ headers }, reply) => {
      if (headers.authorization !== undefined) seen.tokens.push(headers.authorization);
      reply.writeHead(503).end();
    }).on('connection', () => seen.connections++);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    context.onTestFinished(() => server.close().closeAllConnections());
    const env = {
      DROVER_NODE_URL: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
      DROVER_NODE_PIN: isRightKey ? pinOf(createPublicKey(made.public)) : (await makeCertificate()).pin,
    };
    const toLog = (origin: string): string => `exec 2>>log\n${todaysBootstrap(origin)}`;
    return { seen, ...(await rent(context, {}, env, toLog)) };
  }

  it.for(['curl', 'wget'] as const)('trusts that key with %s, even once it has expired', async (client, context) => {
    context.skip(!clients[client], `needs ${client}`);
    const { seen, container } = await rentPinned(context, true);
    container.start(imageWith(container, 'bash', client));
    await until(() => seen.tokens.includes(`Bearer ${nodeToken}`));
  });

  it('sends no token to another key, and in the end destroys itself', async (context) => {
    const { seen, container, market } = await rentPinned(context, false);
    container.start();
    await until(() => market.live().length === 0);
    context.expect(container.read('log')).toContain('does not match pinned public key');
    context.expect([seen.connections > 0, seen.tokens]).toEqual([true, []]);
  });

  it.for([
    ['curl ignores pins', 'it lacks a curl that can pin a key'],
    ['has no curl', 'it lacks curl'],
  ])('sends no token when its image %s, and says why', async ([image, lack], context) => {
    const { seen, container } = await rentPinned(context, true);
    const env = imageWith(container, 'bash', ...(python ? (['python3'] as const) : []));
    const withoutPin = `for word; do shift; case $word in --pinnedpubkey | sha256//*) ;; *) set -- "$@" "$word";; esac; done`;
    if (image === 'curl ignores pins')
      container.tool('curl', `${withoutPin}; grep -v pinnedpubkey | ${clients.curl} "$@"`);
    container.start(env);
    await until(() => container.read('log').includes('only curl and GNU wget can check DROVER_NODE_PIN'));
    context.expect([container.read('log'), seen.tokens]).toEqual([context.expect.stringContaining(lack), []]);
  });
});

describe.concurrent("the fleet's variables", () => {
  it('reach commands and logins whole, even under names that the runner uses, and without the keys', async (context) => {
    const env = { RATE: 'it\'s "$HOME" &\n  a \\ second line', DIR: '/data', dir: 'x' };
    const show = 'printf "%s|" "$RATE" "$DIR" "$dir" "$DROVER_UUID" "$DROVER_NODE_TOKEN$CONTAINER_API_KEY"';
    const { node, container } = await rent(context, { run: `${show} >seen; ${idle}` }, env);
    container.write('.bashrc', '[ -n "$PS1" ] || return\n');
    container.start();
    await until(() => node.state === 'running' && container.read('starts'));
    const expected = `${env.RATE}|/data|x|u-1||`;
    context.expect(container.read('seen')).toBe(expected);
    for (const [shell, file] of [
      ['bash', '.bashrc'],
      ['sh', '.profile'],
    ]) {
      const options = { cwd: container.dir, env: { PATH: process.env.PATH }, encoding: 'utf8' } as const;
      context.expect(spawnSync(shell, ['-c', `. ./${file}; ${show}`], options).stdout).toBe(expected);
    }
    context.expect(container.read('.bashrc')).toMatch(/\|\| return\n$/);
    context.expect(statSync(join(container.dir, 'state/env')).mode & 0o777).toBe(0o600);
  });

  it.skipIf(!python)("let Python's output through before it exits (needs python3)", async (context) => {
    const { node, container } = await rent(context, {
      run: `${python} -c 'import time; print("hi"); time.sleep(600)'`,
    });
    container.start();
    await until(() => node.logs.run === 'hi\n');
  });
});
