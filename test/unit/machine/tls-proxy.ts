import { execSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';

export const hasOpenssl = spawnSync('openssl', ['version']).status === 0;

/** TLS in front of a loopback server, with a certificate and a pin made by the commands in the docs. */
export async function tlsProxy(target: string, dir: string): Promise<{ url: string; pin: string; close(): void }> {
  const commands = readFileSync('docs/reaching-drover.md', 'utf8').match(/^openssl .*$/gm) ?? [];
  const digest = execSync(commands.join(' && '), { cwd: dir, encoding: 'utf8', stdio: 'pipe' }).trim();
  const [key, cert] = ['node.key', 'node.crt'].map((name) => readFileSync(join(dir, name)));
  const server = createServer({ key, cert }, (socket) => {
    pipeline(socket, connect(Number(new URL(target).port), '127.0.0.1'), socket, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return { url: `https://127.0.0.1:${port}`, pin: `sha256//${digest}`, close: () => void server.close() };
}
