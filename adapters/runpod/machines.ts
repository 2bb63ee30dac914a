import { forEachDespiteFailures } from '../../domain/errors.js';
import { parseMarketLabel } from '../../domain/market/label.js';
import { type Machine, ProviderError } from '../../domain/market/provider.js';
import { isRow } from '../market/rows.js';
import { ask, askRows, type Call, type Client } from './client.js';
import { plainIdIn } from './names.js';
import { machineOf } from './pod.js';
import { failureOf, isDenied, isSuccess, type Reply } from './reply.js';

/** Each pod carries its start script and its variables, so RunPod's most, 1,000, could pass the limit on a reply. */
const podsPerPage = 200;
const maxPages = 400;

const pathOf = (id: string): string => `/v2/pods/${encodeURIComponent(id)}`;

/** Every pod of the account, or an error. A reply without `pagination` is the whole list. */
async function listing(client: Client, isUrgent = false): Promise<Machine[]> {
  const task = 'list machines';
  const broken = (why: string): ProviderError => new ProviderError('unavailable', `Cannot ${task}: ${why}.`);
  const machines = new Map<string, Machine>();
  const cursors = new Set<string>();
  for (let query = new URLSearchParams({ limit: String(podsPerPage) }); ; ) {
    const { rows, body } = await askRows(client, { path: `/v2/pods?${query}`, task, isUrgent }, 'pods');
    for (const row of rows) {
      const id = isRow(row) ? plainIdIn(row.id) : null;
      if (!isRow(row) || id === null) throw broken('RunPod listed one without an id');
      if (row.status !== 'TERMINATED') machines.set(id, machineOf(row, id));
    }
    if (!isRow(body.pagination) || body.pagination.hasNextPage !== true) return [...machines.values()];
    const cursor = body.pagination.nextCursor;
    if (typeof cursor !== 'string' || cursors.has(cursor) || cursors.size >= maxPages) {
      throw broken("RunPod's pages do not end");
    }
    cursors.add(cursor);
    query = new URLSearchParams({ limit: String(podsPerPage), cursor });
  }
}

export async function list(client: Client, label?: string): Promise<Machine[]> {
  return (await listing(client)).filter((machine) => label === undefined || machine.label === label);
}

/** A 404 may be about the route or the key. A listing that works clears both, so it has the last word on the pod. */
async function listed(client: Client, id: string, isUrgent: boolean): Promise<Machine | null> {
  return (await listing(client, isUrgent)).find((machine) => machine.id === id) ?? null;
}

export async function lookUp(client: Client, id: string, isUrgent: boolean): Promise<Machine | null> {
  const task = `look up machine ${id}`;
  const reply = await ask(client, { method: 'GET', path: pathOf(id), task, isUrgent });
  if (isDenied(reply, 404)) return listed(client, id, isUrgent);
  if (!isSuccess(reply) || reply.body.id !== id) throw failureOf(reply, task);
  return reply.body.status === 'TERMINATED' ? null : machineOf(reply.body, id);
}

const isAccepted = (reply: Reply): boolean => isSuccess(reply) || (reply.status < 300 && reply.isEmpty);

export async function destroy(client: Client, id: string): Promise<void> {
  const call: Call = { method: 'DELETE', path: pathOf(id), task: `destroy machine ${id}`, isUrgent: true };
  let reply = await ask(client, call);
  if (isDenied(reply, 404)) {
    if ((await listed(client, id, true)) === null) return;
    // The pod is there, so the route is not. RunPod has a second one.
    reply = await ask(client, { ...call, method: 'POST', path: `${call.path}/action`, body: { action: 'terminate' } });
  }
  if (!isAccepted(reply)) throw failureOf(reply, call.task);
}

/** RunPod destroys one pod a call. */
export const destroyMany = (client: Client, ids: readonly string[]): Promise<void> =>
  forEachDespiteFailures(ids, (id) => destroy(client, id));

/** As long as a pod's id, and too regular to be one. */
const noPod = '00000000000000';

/** RunPod checks the key's scope before it looks for the pod, so its 404 shows that a working key may destroy. */
export async function checkMayDestroy(client: Client): Promise<void> {
  const task = 'destroy machines with this key';
  const reply = await ask(client, { method: 'DELETE', path: pathOf(noPod), task });
  if (!isDenied(reply, 404) && !isAccepted(reply)) throw failureOf(reply, task);
  await askRows(client, { path: '/v2/pods?limit=1', task }, 'pods');
}

/** A rename may restart the pod, so one whose name gives the same fleet and instance keeps it. */
export async function relabel(client: Client, id: string, label: string): Promise<void> {
  const wanted = parseMarketLabel(label);
  const present = wanted && parseMarketLabel((await lookUp(client, id, false))?.label ?? null);
  if (present && present.fleet === wanted?.fleet && present.uuid.toLowerCase() === wanted.uuid) return;
  const task = `label machine ${id}`;
  const reply = await ask(client, { method: 'PATCH', path: pathOf(id), body: { name: label }, task });
  if (!isSuccess(reply) || reply.body.name !== label) throw failureOf(reply, task);
}
