import { createHash } from 'node:crypto';
import { plural } from '../../domain/format.js';
import { type Machine, ProviderError } from '../../domain/market/provider.js';
import { ask, askAllPages, type Call, type Client } from './client.js';
import { isImageRefusal } from './image-problems.js';
import { permissionRemedy } from './key-faults.js';
import { machineName } from './names.js';
import { hardwareFields, hardwareOf, leastBidOf } from './offers.js';
import { powerOf } from './power.js';
import { failureOf, isNoSuchMachine, isSuccess } from './reply.js';
import { amountIn, idIn, isRow, pickFields, type Row, textIn } from './rows.js';
import { withoutAssignments } from './secrets.js';

const machineFields = [
  ...hardwareFields,
  ...`actual_status intended_status status_msg start_date end_date public_ipaddr gpu_util gpu_temp cpu_util mem_usage
    mem_limit disk_util disk_usage storage_total_cost`.split(/\s+/),
];

/** `unknown` is Vast's word for a host whose heartbeat is missing. */
const downStatuses = ['exited', 'stopped', 'offline', 'unknown', 'frozen'];

function conditionOf(row: Row): Machine['condition'] {
  const status = textIn(row.actual_status);
  if (downStatuses.includes(status)) return 'down';
  // Before the first status, one stopped field alone is not trusted to mean that Vast has given up.
  const isUnscheduled = row.cur_state === 'stopped' && row.next_state === 'stopped';
  if (row.intended_status === 'stopped' && (status !== '' || isUnscheduled)) return 'down';
  if (status === 'created' && textIn(row.status_msg, 2000).includes('OCI runtime create failed')) return 'down';
  return status === 'running' ? 'up' : 'starting';
}

function statusOf(row: Row, message: string): string {
  const status = textIn(row.actual_status, 40) || 'pending';
  const stopped = row.intended_status === 'stopped' && status !== 'stopped' ? ' (stopped by Vast)' : '';
  // The message of the last good start stays in place after a machine has stopped.
  return message === '' || message.startsWith('success') ? status + stopped : `${status}${stopped}: ${message}`;
}

/** The host's own port where there is one, otherwise Vast's proxy. It goes into a command, so only a plain name will do. */
function sshOf(row: Row): Machine['ssh'] {
  const mappings = isRow(row.ports) ? row.ports['22/tcp'] : null;
  const direct: unknown = Array.isArray(mappings) ? mappings[0] : null;
  const routes = [
    { host: textIn(row.public_ipaddr, 253), port: isRow(direct) ? idIn(direct.HostPort) : null },
    { host: textIn(row.ssh_host, 253), port: idIn(row.ssh_port) },
  ];
  for (const { host, port } of routes) {
    if (/^[a-z0-9][a-z0-9.:-]*$/i.test(host) && port !== null && port < 65_536) return { host, port };
  }
  return null;
}

/** The variables come as pairs, or as an object. */
function nodeTokenHashOf({ extra_env: env }: Row): string | null {
  const pairs: unknown[] = Array.isArray(env) ? env : Object.entries(isRow(env) ? env : {});
  const token: unknown = pairs.filter(Array.isArray).find(([name]) => name === 'DROVER_NODE_TOKEN')?.[1];
  return typeof token === 'string' && token !== '' ? createHash('sha256').update(token).digest('hex') : null;
}

function machineOf(row: Row, vastId: number): Machine {
  const dph = amountIn(row.dph_total) || null;
  const diskDph = amountIn(row.storage_total_cost);
  const startedAtMs = Math.round((amountIn(row.start_date) ?? 0) * 1000);
  const message = withoutAssignments(textIn(row.status_msg, 300));
  const condition = conditionOf(row);
  return {
    id: String(vastId),
    name: machineName(vastId),
    label: typeof row.label === 'string' && row.label !== '' ? row.label : null,
    condition,
    power: powerOf(row, condition),
    isBid: row.is_bid === true,
    status: statusOf(row, message),
    ...(row.actual_status !== 'running' && isImageRefusal(textIn(row.status_msg, 2000)) && { imageProblem: message }),
    dph,
    startedAtMs: startedAtMs > 0 && !Number.isNaN(new Date(startedAtMs).getTime()) ? startedAtMs : null,
    ssh: sshOf(row),
    image: textIn(row.image_uuid, 1024) || null,
    nodeTokenHash: nodeTokenHashOf(row),
    offer: {
      offer_id: 0,
      ...hardwareOf(row),
      // A machine that is stopped may show only its disk's price.
      dph: Math.max(dph ?? 0, condition === 'down' ? (amountIn(row.dph_base) ?? 0) + (diskDph ?? 0) : 0),
      ...(diskDph !== null && { disk_dph: diskDph }),
      min_bid_dph: leastBidOf(row, diskDph ?? 0),
    },
    fields: pickFields({ ...row, status_msg: message }, machineFields),
  };
}

/** `isCounted`: Vast gave its own total, with which the machines agree. */
async function listing(client: Client, label?: string): Promise<{ machines: Machine[]; isCounted: boolean }> {
  const call: Call = { endpoint: 'list', method: 'GET', path: '/api/v1/instances/', task: 'list machines' };
  const query = {
    select_filters: JSON.stringify(label === undefined ? {} : { label: { in: [label] } }),
    order_by: JSON.stringify([{ col: 'id', dir: 'asc' }]),
    limit: '25',
  };
  const { rows, total } = await askAllPages(client, call, query, { rows: 'instances', total: 'total_instances' });
  const machines = new Map<number, Machine>();
  for (const row of rows) {
    const vastId = isRow(row) ? idIn(row.id) : null;
    if (!isRow(row) || vastId === null) {
      throw new ProviderError('unavailable', 'Cannot list machines: Vast listed one without an id.');
    }
    machines.set(vastId, machineOf(row, vastId));
  }
  // Pages go by rising id, so machines that come or go meanwhile cannot leave us short of the last page's total.
  if (machines.size < (amountIn(total) ?? 0)) {
    throw new ProviderError('unavailable', `Cannot list machines: Vast listed ${machines.size} of ${amountIn(total)}.`);
  }
  return { machines: [...machines.values()], isCounted: amountIn(total) !== null };
}

export async function list(client: Client, label?: string): Promise<Machine[]> {
  return (await listing(client, label)).machines.filter((machine) => label === undefined || machine.label === label);
}

const pathOf = (vastId: number): string => `/api/v0/instances/${vastId}/`;

export async function lookUp(client: Client, vastId: number, isUrgent: boolean): Promise<Machine | null> {
  const task = `look up machine ${vastId}`;
  const path = `${pathOf(vastId)}?owner=me`;
  const reply = await ask(client, { endpoint: 'show', method: 'GET', path, task, isUrgent });
  const shown = isSuccess(reply) ? reply.body.instances : undefined;
  if (shown === null || isNoSuchMachine(reply)) return null;
  // Vast's own code expects one object in one place, and a list of one in another.
  const [row, ...others]: unknown[] = [shown].flat();
  if (Array.isArray(shown) && shown.length === 0) {
    // A retired route answers with an empty list too, so the listing must agree.
    const { machines, isCounted } = await listing(client);
    if (isCounted) return machines.find(({ id }) => id === String(vastId)) ?? null;
  }
  if (!isRow(row) || idIn(row.id) !== vastId || others.length > 0) throw failureOf(reply, task);
  return machineOf(row, vastId);
}

export async function destroy(client: Client, vastId: number): Promise<void> {
  const task = `destroy machine ${vastId}`;
  // Urgent, so as to go before a check of the key.
  const call: Call = { endpoint: 'destroy', method: 'DELETE', path: pathOf(vastId), body: {}, task, isUrgent: true };
  const reply = await ask(client, call);
  if (!isSuccess(reply) && !isNoSuchMachine(reply)) throw failureOf(reply, task);
}

/** Far above any id that Vast has given out. */
const noMachine = 999_999_999_999;

/** Vast checks the key before it looks for the machine, so a complaint about the id shows that the key may destroy. */
export async function checkMayDestroy(client: Client): Promise<void> {
  const task = 'destroy machines with this key';
  const reply = await ask(client, { endpoint: 'destroy', method: 'DELETE', path: pathOf(noMachine), body: {}, task });
  if (isSuccess(reply) || isNoSuchMachine(reply)) return;
  const failure = failureOf(reply, task);
  if (failure.kind === 'rejected' && reply.body?.error === 'invalid_args') return;
  if (failure.kind !== 'bad_key' || ![null, permissionRemedy].includes(reply.keyRemedy)) throw failure;
  throw new ProviderError('bad_key', `${failure.message} It needs instance_write.`);
}

const batchSize = 64;

export async function destroyMany(client: Client, vastIds: readonly number[]): Promise<void> {
  for (let at = 0; at < vastIds.length; at += batchSize) {
    const body = { instance_ids: vastIds.slice(at, at + batchSize) };
    const task = `destroy ${plural(body.instance_ids.length, 'machine')}`;
    const reply = await ask(client, { endpoint: 'destroy', method: 'DELETE', path: '/api/v0/instances/', body, task });
    if (!isSuccess(reply)) throw failureOf(reply, task);
  }
}

export async function relabel(client: Client, vastId: number, label: string): Promise<void> {
  const task = `label machine ${vastId}`;
  const reply = await ask(client, { endpoint: 'manage', method: 'PUT', path: pathOf(vastId), body: { label }, task });
  if (!isSuccess(reply)) throw failureOf(reply, task);
}
