import { oneLine } from '../../domain/format.js';
import { ProviderError, type RentOrder } from '../../domain/market/provider.js';
import { stateMountGb } from './hardware.js';
import { cloudOf, community, podTypeIn } from './names.js';
import { startCommand } from './pod-scripts.js';
import { cudaNeedOf, judgedTerms } from './terms.js';

const mostVariables = 50;
const runnerStateDir = '/var/lib/drover';

/** The fields that RunPod added after its OpenAPI file of August 2026. */
export const newerFields = /\b(entrypoint|cmd|minRamPerGpu|minVcpuCountPerGpu)\b/;

function refuse(problem: string): never {
  throw new ProviderError('rejected', problem);
}

/** The setting `env` also holds ports, as `-p 8080:8080`. RunPod chooses the outer port itself. */
export function splitEnv(all: Record<string, string>): { env: Record<string, string>; ports: string[] } {
  const mappings = Object.keys(all).filter((name) => name.startsWith('-p '));
  const variables = Object.entries(all).filter(([name]) => !mappings.includes(name));
  if (variables.length > mostVariables) {
    refuse(`RunPod takes ${mostVariables} variables, and with drover's own a machine would get ${variables.length}`);
  }
  const ports = mappings.map(
    (name) =>
      `${/:(\d+)(\/tcp)?$/.exec(name)?.[1] ?? refuse(`RunPod opens only TCP ports, and env has "${name}"`)}/tcp`,
  );
  return { env: Object.fromEntries(variables), ports: [...new Set(ports)] };
}

/** Fails with `rejected` for an order that RunPod cannot take. Without `usesNewerFields` it keeps to the OpenAPI file. */
export function createBody(order: RentOrder, usesNewerFields: boolean): object {
  const { offerId, needs, env } = order;
  const { gpuId, count, place } = podTypeIn(offerId) ?? refuse(`RunPod has no offer "${oneLine(String(offerId), 80)}"`);
  const cuda = cudaNeedOf(judgedTerms(needs.filter));
  if (cuda && 'among' in cuda && cuda.among.length === 0) refuse('offer_filter allows no version of CUDA');
  // Hosts differ, and one with less than the offer showed would fail the check of its hardware.
  const [minRamPerGpu, minVcpuCountPerGpu] = [needs.cpu_ram_gb, needs.cpu_cores].map(
    (total) => Math.floor(total / count) || undefined,
  );
  const start = startCommand(order.onstart);
  return {
    name: order.label,
    image: order.image,
    cloud: cloudOf(place),
    ...(place !== community && { dataCenterIds: [place] }),
    gpu: {
      id: gpuId,
      count,
      ...(usesNewerFields && { minRamPerGpu, minVcpuCountPerGpu }),
      ...(cuda && ('least' in cuda ? { minCudaVersion: cuda.least } : { allowedCudaVersions: cuda.among })),
    },
    disk: Math.ceil(order.diskGb),
    // A restart wipes the container's disk.
    mounts: { persistent: { size: stateMountGb, path: env.DROVER_STATE_DIR || runnerStateDir } },
    ...splitEnv(env),
    ...(usesNewerFields ? start : { args: JSON.stringify(start) }),
    startSsh: true,
  };
}
