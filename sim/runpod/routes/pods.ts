import { z } from 'zod';
import { toIso } from '../../../domain/time.js';
import type { Reply } from '../../market/faults.js';
import type { MarketState } from '../market-state.js';
import type { PodStatus, Rental } from '../rental.js';
import { cloudOf, community } from '../stock.js';
import { type Call, noContent, noSuchPod, ok, problem, Refusal, readAs } from '../wire.js';

const actionBody = z.strictObject({ action: z.enum(['start', 'stop', 'restart', 'terminate']) });
type Action = z.infer<typeof actionBody>['action'];

const allowedActions: Record<PodStatus, Action[]> = {
  PROVISIONING: ['stop', 'terminate'],
  STARTING: ['stop', 'terminate'],
  RUNNING: ['stop', 'restart', 'terminate'],
  EXITED: ['start', 'terminate'],
  ERROR: ['start', 'terminate'],
};

function runtimeOf({ count, machine, createdAtMs }: Rental): object {
  const util = machine?.state === 'running' ? 97 : 0;
  const gpus = Array.from({ length: count }, () => ({ util, memoryUtil: util }));
  return {
    uptime: Math.floor((Date.now() - createdAtMs) / 1000),
    gpus,
    cpu: { util },
    memory: { util: 50 },
    ports: [],
  };
}

/** A listing leaves out `runtime`. */
export function podOf({ variants }: MarketState, rental: Rental, isListed = false): object {
  const { id, status, gpu, count, place, image, args, ports, env, registry, mount } = rental;
  const [isGone, isPlaced] = [rental.destroyedAtMs !== null, status !== 'PROVISIONING'];
  const [host, username] = ['ssh.runpod.example', `${id}-64410000`];
  return {
    id,
    name: rental.label,
    status: isGone ? 'TERMINATED' : status,
    actions: isGone ? [] : allowedActions[status],
    ...{ image, args, ports, env, registry },
    disk: rental.diskGb,
    mounts: mount === null ? {} : { persistent: mount },
    gpu: { id: gpu.id, count, ...(!variants.olderApi && { memory: gpu.ramGb * count, vcpuCount: gpu.cores * count }) },
    cloud: cloudOf(place),
    dataCenterId: place === community ? null : place,
    cudaVersion: isPlaced ? gpu.cudaVersion : null,
    ssh: { proxy: isPlaced ? { host, port: 22, username, command: `ssh ${username}@${host}` } : null, direct: null },
    template: null,
    cost: variants.olderApi && status === 'EXITED' ? 0 : rental.gpuDph,
    locked: false,
    globalNetworking: { enabled: false },
    runtime: status === 'RUNNING' && !isListed && !isGone ? runtimeOf(rental) : null,
    createdAt: toIso(rental.createdAtMs),
    startedAt: isPlaced ? toIso(rental.createdAtMs) : null,
  };
}

const isVisible = (rental: Rental): boolean => rental.destroyedAtMs === null && rental.listedFromMs <= Date.now();

const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(1000),
  cursor: z.string().default(''),
});

/** The cursor names the last id served, so a pod that goes away between pages hides no other. */
export function listPods(marketState: MarketState, { query }: Call): Reply {
  const { olderApi, pageSize = 1000 } = marketState.variants;
  const visible = marketState.live().filter(isVisible);
  const rowsOf = (rentals: Rental[]): object[] => rentals.map((rental) => podOf(marketState, rental, true));
  if (olderApi) return ok({ pods: rowsOf(visible) });
  const { limit, cursor } = readAs(pageQuery, query);
  const rest = visible.filter(({ id }) => id > Buffer.from(cursor, 'base64url').toString());
  const page = rest.slice(0, Math.min(limit, pageSize));
  const last = page.length < rest.length ? page.at(-1) : undefined;
  const nextCursor = last ? Buffer.from(last.id).toString('base64url') : null;
  return ok({ pods: rowsOf(page), pagination: { hasNextPage: nextCursor !== null, nextCursor } });
}

function livePod(marketState: MarketState, { id }: Call): Rental {
  const rental = marketState.find(id);
  if (rental?.destroyedAtMs !== null) throw new Refusal(noSuchPod);
  return rental;
}

export function showPod(marketState: MarketState, { id }: Call): Reply {
  const rental = marketState.find(id);
  const isShown =
    rental && (isVisible(rental) || (rental.destroyedAtMs !== null && marketState.variants.showsTerminated));
  return isShown ? ok(podOf(marketState, rental)) : noSuchPod;
}

function requireRight({ variants }: MarketState, { callerId }: Call, action: Action): void {
  const { podKeyMay = 'stop' } = variants;
  if (callerId === null || podKeyMay === action || (podKeyMay === 'terminate' && action === 'stop')) return;
  throw new Refusal(problem(403, `this API key may not ${action} the pod`));
}

export function destroyPod(marketState: MarketState, call: Call): Reply {
  requireRight(marketState, call, 'terminate');
  marketState.close(livePod(marketState, call), call.callerId === null ? 'account' : 'itself');
  return noContent;
}

export function actOnPod(marketState: MarketState, call: Call): Reply {
  const { action } = readAs(actionBody, call.body);
  if (action === 'terminate') return destroyPod(marketState, call);
  requireRight(marketState, call, action);
  const rental = livePod(marketState, call);
  if (!allowedActions[rental.status].includes(action))
    return problem(409, `cannot ${action} a pod that is ${rental.status}`);
  const type = marketState.stock.find(({ id }) => id === rental.gpu.id);
  if (action === 'start' && (!type || marketState.freeGpus(type, rental.place) < rental.count)) {
    return problem(400, 'There are not enough free GPUs on the host machine to start this pod.');
  }
  if (action === 'restart') marketState.restart(rental);
  else marketState.amend(rental, { status: action === 'stop' ? 'EXITED' : 'STARTING' });
  return ok(podOf(marketState, rental));
}

/** RunPod resets a running pod that is edited. Whether a new name counts is unknown, so here it does. */
export function renamePod(marketState: MarketState, call: Call): Reply {
  const { name } = readAs(z.strictObject({ name: z.string().min(1).max(191) }), call.body);
  const rental = livePod(marketState, call);
  marketState.amend(rental, { label: name });
  if (rental.status === 'RUNNING') marketState.restart(rental);
  return ok(podOf(marketState, rental));
}
