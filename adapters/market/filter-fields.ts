/** How a field's value is written. A `release` is text that compares as a number, such as 22.04. */
export type FieldKind = 'number' | 'flag' | 'text' | 'release' | 'driver';

const namesByKind: Record<FieldKind, string> = {
  number: `ask_contract_id bw_nvlink cluster_id compute_cap cpu_cores cpu_cores_effective cpu_ghz cpu_ram cuda_max_good
    direct_port_count disk_bw disk_space dlperf dlperf_per_dphtotal dph_total duration flops_per_dphtotal gpu_frac
    gpu_max_power gpu_max_temp gpu_mem_bw gpu_ram gpu_total_ram host_id id inet_down inet_down_cost inet_up
    inet_up_cost machine_id min_bid num_gpus pci_gen pcie_bw reliability reliability2 storage_cost total_flops`,
  flag: 'datacenter external gpu_display_active has_avx rentable rented static_ip verified vms_enabled',
  text: 'cpu_arch geolocation gpu_arch gpu_name mobo_name verification',
  release: 'os_version ubuntu_version',
  driver: 'driver_version',
};

/** Every field that Vast's CLI or its API schema can search by. */
export const offerFields: ReadonlyMap<string, FieldKind> = new Map(
  Object.entries(namesByKind).flatMap(([kind, names]) => names.split(/\s+/).map((name) => [name, kind as FieldKind])),
);

export const fieldAliases: ReadonlyMap<string, string> = new Map([
  ['cuda_vers', 'cuda_max_good'],
  ['display_active', 'gpu_display_active'],
  ['dlperf_usd', 'dlperf_per_dphtotal'],
  ['dph', 'dph_total'],
  ['flops_usd', 'flops_per_dphtotal'],
]);

/** A filter says GB and days where the API counts MB and seconds. Like Vast's CLI, a GB is 1000 MB. */
export const fieldMultipliers: ReadonlyMap<string, number> = new Map([
  ['cpu_ram', 1000],
  ['gpu_ram', 1000],
  ['gpu_total_ram', 1000],
  ['duration', 86_400],
]);

/** `535.86.05` as Vast orders it, 535086005. Missing parts are zero. Null when it is no version. */
export function driverNumber(version: string): number | null {
  if (/^\d{9,10}$/.test(version)) return Number(version);
  if (!/^\d{1,4}(\.\d{1,3}){0,2}$/.test(version)) return null;
  const [major = 0, minor = 0, patch = 0] = version.split('.').map(Number);
  return major * 1_000_000 + minor * 1000 + patch;
}
