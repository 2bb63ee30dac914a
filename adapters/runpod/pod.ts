import { createHash } from 'node:crypto';
import type { Machine, MarketFields } from '../../domain/market/provider.js';
import type { MachineReadings } from '../../domain/views/page-data.js';
import { amountIn, isRow, pickFields, type Row, textIn } from '../market/rows.js';
import { offerOf } from './hardware.js';
import { community, machineName, plainIdIn } from './names.js';

const rowIn = (value: unknown): Row => (isRow(value) ? value : {});

const conditions = new Map<string, Machine['condition']>([
  ['RUNNING', 'up'],
  ['EXITED', 'down'],
  ['ERROR', 'down'],
]);

/** RunPod's proxy comes first: it needs no sshd in the image. It goes into a command, so only plain names will do. */
function sshOf(pod: Row): Machine['ssh'] {
  const { proxy, direct } = rowIn(pod.ssh);
  for (const route of [proxy, direct].filter(isRow)) {
    const [host, port, user] = [textIn(route.host, 253), amountIn(route.port), plainIdIn(route.username)];
    const isPort = port !== null && Number.isInteger(port) && port > 0 && port < 65_536;
    if (/^[a-z0-9][a-z0-9.:-]*$/i.test(host) && isPort && user !== null) return { host, port, user };
  }
  return null;
}

/** A listing has no `runtime`, so the loads are known only after a look-up. */
function fieldsOf(pod: Row): MarketFields {
  const runtime = rowIn(pod.runtime);
  const loads = (Array.isArray(runtime.gpus) ? runtime.gpus : []).flatMap((gpu) => amountIn(rowIn(gpu).util) ?? []);
  const [ramGb, ramPercent] = [amountIn(rowIn(pod.gpu).memory), amountIn(rowIn(runtime.memory).util)];
  return {
    ...pickFields(pod, ['status', 'cloud', 'dataCenterId', 'cudaVersion', 'disk', 'cost', 'locked']),
    gpu_util: loads.length === 0 ? null : loads.reduce((sum, load) => sum + load) / loads.length,
    cpu_util: amountIn(rowIn(runtime.cpu).util),
    ram_used_gb: ramGb === null || ramPercent === null ? null : (ramGb * ramPercent) / 100,
  };
}

export function machineOf(pod: Row, id: string): Machine {
  const [gpu, status, gpuDph] = [rowIn(pod.gpu), textIn(pod.status, 40), amountIn(pod.cost) ?? 0];
  const place = pod.cloud === 'COMMUNITY' ? community : (plainIdIn(pod.dataCenterId) ?? 'unplaced');
  const offer = offerOf(
    { gpuId: textIn(gpu.id), count: amountIn(gpu.count) ?? 0, place },
    {
      gpuRamGb: 0,
      // In a pod, unlike the catalog, `memory` is the system's.
      ramGb: amountIn(gpu.memory),
      cores: amountIn(gpu.vcpuCount),
      gpuDph,
      storageGb: (amountIn(pod.disk) ?? 0) + (amountIn(rowIn(rowIn(pod.mounts).persistent).size) ?? 0),
    },
  );
  const token = rowIn(pod.env).DROVER_NODE_TOKEN;
  return {
    id,
    name: machineName(id),
    label: typeof pod.name === 'string' && pod.name !== '' ? pod.name : null,
    condition: conditions.get(status) ?? 'starting',
    status: status.toLowerCase() || 'pending',
    // `cost` leaves the disk out, and may be 0 for a pod that is stopped.
    dph: gpuDph > 0 ? offer.dph : null,
    // Billing begins at the create, and `startedAt` moves with each restart.
    startedAtMs: Date.parse(textIn(pod.createdAt)) || null,
    ssh: sshOf(pod),
    image: textIn(pod.image, 1024) || null,
    nodeTokenHash: typeof token === 'string' && token !== '' ? createHash('sha256').update(token).digest('hex') : null,
    offer,
    fields: fieldsOf(pod),
  };
}

export function readingsOf(fields: MarketFields): MachineReadings {
  return {
    gpu_load_percent: amountIn(fields.gpu_util),
    gpu_celsius: null,
    gpu_bandwidth_gb_s: null,
    driver: null,
    cuda: amountIn(fields.cudaVersion),
    cpu_load_percent: amountIn(fields.cpu_util),
    ram_used_gb: amountIn(fields.ram_used_gb),
    disk_gb: amountIn(fields.disk),
    inet_up_mbps: null,
    address: null,
    message: null,
  };
}
