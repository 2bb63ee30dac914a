import { ask, type Client } from './client.js';
import { failureOf, isSuccess } from './reply.js';
import { isRow, numberIn, type Row, textIn } from './rows.js';

async function readUser(client: Client): Promise<Row & { id: string }> {
  const task = 'read the account';
  const reply = await ask(client, { endpoint: 'user', method: 'GET', path: '/api/v0/users/current/', task });
  const user: Row = isSuccess(reply) ? reply.body : {};
  const id = typeof user.id === 'number' ? String(user.id) : textIn(user.id);
  if (id === '') throw failureOf(reply, task);
  return { ...user, id };
}

export async function account(client: Client): Promise<{ id: string; creditUsd: number | null }> {
  const user = await readUser(client);
  // A funded account has its money in `credit` and a `balance` of 0, which turns negative in debt.
  const [credit, balance] = [numberIn(user.credit), numberIn(user.balance)];
  return { id: user.id, creditUsd: credit === null ? balance || null : credit + Math.min(0, balance ?? 0) };
}

/** Vast keeps SSH keys in two places: one in the user, and a list of their own. */
export async function hasSshKey(client: Client): Promise<boolean | null> {
  const { ssh_key: ownKey } = await readUser(client);
  if (textIn(ownKey) !== '') return true;
  const reply = await ask(client, { endpoint: 'user', method: 'GET', path: '/api/v0/ssh/', task: 'list SSH keys' });
  const keys = isSuccess(reply) ? Object.values(reply.body).find(Array.isArray) : reply.list;
  if (keys && reply.status < 300) return keys.some((key: unknown) => isRow(key) && !key.deleted_at);
  return /no ssh.keys?\b/i.test(reply.complaint) ? false : null;
}
