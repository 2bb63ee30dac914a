import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { delimiter, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { findOnPath } from '../../workers/embedded/temporal-cli.js';
import { packageRoot } from '../../workers/package-files.js';
import { selfSigned } from './certificate.js';
import { freePort } from './free-port.js';
import { tempDir } from './temp-dir.js';

const nginxPath = findOnPath('nginx', [process.env.PATH, '/usr/sbin'].join(delimiter));

export const hasNginx = nginxPath !== undefined;
if (!hasNginx) {
  if (process.env.CI === 'true') throw new Error('CI must test deploy/nginx, and nginx is not installed.');
  console.warn('nginx is not installed, so the tests of deploy/nginx are skipped.');
}

export const shippedConfig = readFileSync(join(packageRoot, 'deploy/nginx/drover.conf'), 'utf8');

export interface Nginx {
  /** The origins of the two servers. */
  operator: string;
  node: string;
  certificate: ReturnType<typeof selfSigned>;
  /** Runs it until the current test ends. `addresses` replaces each loopback address of the file. */
  start(config: string, addresses: Record<string, string>): Promise<void>;
}

/** A real nginx on loopback. Its addresses are known before it starts, since drover has to be told them. */
export async function prepareNginx(): Promise<Nginx> {
  const ports = [await freePort(), await freePort()];
  const certificate = selfSigned();

  async function start(config: string, addresses: Record<string, string>): Promise<void> {
    const unused = [...ports];
    const servers = config
      .replace(/127\.0\.0\.1:\d+/g, (address) => addresses[address] ?? 'unix:/nowhere')
      .replace(/listen 443/g, () => `listen 127.0.0.1:${unused.shift()}`)
      .replace(/\S+\.crt;/g, `${certificate.certPath};`)
      .replace(/\S+\.key;/g, `${certificate.keyPath};`);
    const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`);
    const dir = tempDir({
      'nginx.conf': `daemon off; pid pid; events {} http { access_log off; ${folders.join(' ')}\n${servers}}`,
    });
    // Under root, its workers run as nobody.
    chmodSync(dir, 0o755);
    const child = spawn(nginxPath ?? '', ['-p', dir, '-c', 'nginx.conf', '-e', 'stderr'], { stdio: 'inherit' });
    const ended = once(child, 'exit');
    onTestFinished(async () => void (child.kill() && (await ended)));
    await vi.waitFor(async () => {
      const socket = connect(ports[0], '127.0.0.1');
      await once(socket, 'connect').finally(() => socket.destroy());
    }, 30_000);
  }

  return { operator: `https://127.0.0.1:${ports[0]}`, node: `https://127.0.0.1:${ports[1]}`, certificate, start };
}
