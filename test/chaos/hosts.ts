import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DroverClient } from '../../api/client.js';
import type { Closers } from '../../workers/closers.js';
import { freePort } from '../support/free-port.js';
import { execute } from '../support/real-postgres.js';
import { type TcpProxy, tcpProxy } from '../support/tcp-proxy.js';
import { Supervised } from './supervised.js';

export const databaseName = 'fleet';

/** One drover process. Postgres knows it by a user of the same name. */
export interface Host {
  process: Supervised;
  /** The API that commands on this host would use. */
  api: DroverClient;
  /** In the split set-up, what its connections pass through. */
  proxies?: Record<'postgres' | 'temporal', TcpProxy>;
}

export interface HostOptions {
  /** Two APIs in place of one, and for each process a data folder and proxies of its own. */
  split: boolean;
  dir: string;
  postgresUrl: string;
  temporalAddress: string;
  /** The variables that all have in common. */
  env: Record<string, string>;
  log(line: string): void;
}

export const databaseUrl = (postgresUrl: string, username = 'postgres'): string =>
  Object.assign(new URL(databaseName, postgresUrl), { username }).href;

export async function startHosts(options: HostOptions, closers: Closers): Promise<Record<'apis' | 'workers', Host[]>> {
  const { split, dir, postgresUrl, temporalAddress, log } = options;
  const address = async (): Promise<string> => `127.0.0.1:${await freePort()}`;
  const ports = await Promise.all(
    Array.from({ length: split ? 2 : 1 }, async () => ({ operator: await address(), node: await address() })),
  );

  async function startHost(command: 'api' | 'worker', index: number): Promise<Host> {
    const name = `${command}${index + 1}`;
    const { operator, node } = ports[index % ports.length];
    const dataDir = join(dir, split ? name : 'shared');
    mkdirSync(dataDir, { recursive: true });
    await execute(postgresUrl, `create user ${name} superuser`);
    const url = databaseUrl(postgresUrl, name);
    const proxies = split ? { postgres: await tcpProxy(url), temporal: await tcpProxy(temporalAddress) } : undefined;
    for (const proxy of Object.values(proxies ?? {})) closers.add(proxy.close);
    const env = {
      ...options.env,
      DROVER_DATA_DIR: dataDir,
      DROVER_LISTEN: operator,
      DROVER_NODE_LISTEN: node,
      DROVER_NODE_URL: `http://${node}`,
      VAST_MANAGER_URL: `http://${operator}`,
      DATABASE_URL: proxies?.postgres.url ?? url,
      TEMPORAL_ADDRESS: proxies?.temporal.address ?? temporalAddress,
    };
    const process = new Supervised(name, command, env, log);
    closers.add(() => process.stop());
    return { process, api: new DroverClient({ url: env.VAST_MANAGER_URL }), proxies };
  }

  await execute(postgresUrl, `create database ${databaseName}`);
  const hosts = { apis: [] as Host[], workers: [] as Host[] };
  for (const index of ports.keys()) hosts.apis.push(await startHost('api', index));
  for (const index of [0, 1]) hosts.workers.push(await startHost('worker', index));
  return hosts;
}
