import { createHmac } from 'node:crypto';
import { parseArgs } from 'node:util';
import { parseMarketLabel } from '../../domain/market/label.js';
import { ProviderError, type RentOrder } from '../../domain/market/provider.js';
import { isRow, textIn } from '../market/rows.js';
import { ask, askRows, type Client } from './client.js';
import { plainIdIn } from './names.js';
import { failureOf, isSuccess } from './reply.js';

export interface Login {
  username: string;
  password: string;
}

const dockerHub = 'docker.io';

function hostOf(registry: string): string {
  const host = registry
    .replace(/^https?:\/\//, '')
    .replace(/\/.*/, '')
    .toLowerCase();
  return /(^|\.)docker\.(io|com)$/.test(host) ? dockerHub : host;
}

/** By Docker's rule, an image's first part is a host when it has a dot or a port. */
const registryOf = (image: string): string => (/^([^/]*[.:][^/]*|localhost)\//.test(image) ? hostOf(image) : dockerHub);

/**
 * Reads `-u USER -p PASSWORD REGISTRY`. Null when the image is on another registry: RunPod keeps no address with a
 * login, and would show the password to that one.
 */
export function loginFor({ image, imageLogin }: Pick<RentOrder, 'image' | 'imageLogin'>): Login | null {
  if (imageLogin === null) return null;
  const args = (imageLogin.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
    word.replace(/(["'])(.*?)\1/gs, '$2'),
  );
  const options = { username: { type: 'string', short: 'u' }, password: { type: 'string', short: 'p' } } as const;
  const { values, positionals } = parseArgs({ args, options, strict: false });
  const { username, password } = values;
  if (
    typeof username !== 'string' ||
    typeof password !== 'string' ||
    !username ||
    !password ||
    positionals.length > 1
  ) {
    throw new ProviderError('rejected', 'DROVER_IMAGE_LOGIN must have the form: -u USER -p PASSWORD REGISTRY');
  }
  return hostOf(positionals[0] ?? dockerHub) === registryOf(image) ? { username, password } : null;
}

/**
 * The id under which RunPod keeps the login. It is stored once, under a name that changes with the login and tells
 * nothing of it. The installation's earlier logins are deleted, which RunPod refuses for as long as a pod uses one.
 */
export async function storeLogin(client: Client, login: Login, label: string): Promise<string> {
  const task = "store the image's login";
  const call = { path: '/v2/registries', task, isUrgent: true, secrets: [login.password] };
  const prefix = `drover-${parseMarketLabel(label)?.installation ?? 'own'}-`;
  const name = prefix + createHmac('sha256', client.apiKey).update(JSON.stringify(login)).digest('hex').slice(0, 12);
  const ours = (await askRows(client, call, 'registries')).rows
    .filter(isRow)
    .filter((row) => textIn(row.name).startsWith(prefix) && plainIdIn(row.id) !== null);
  for (const { id } of ours.filter((row) => row.name !== name)) {
    await ask(client, { ...call, method: 'DELETE', path: `${call.path}/${id}` });
  }
  const storedId = plainIdIn(ours.find((row) => row.name === name)?.id);
  if (storedId !== null) return storedId;

  const reply = await ask(client, { ...call, method: 'POST', body: { name, ...login } });
  const id = isSuccess(reply) ? plainIdIn(reply.body.id) : null;
  if (id !== null) return id;
  // Another process has just stored it, so the next try finds it.
  if (reply.status === 409 || /already|unique|duplicate/i.test(reply.complaint)) {
    throw new ProviderError('unavailable', `Cannot ${task}: ${reply.said}.`);
  }
  throw failureOf(reply, task);
}
