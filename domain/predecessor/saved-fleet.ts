import { parseMarketLabel } from '../market/label.js';
import type { Machine } from '../market/provider.js';
import type { HostRate } from '../planner/snapshot.js';
import type { SavedFleet, SavedInstance } from '../schemas/saved-fleet.js';
import type { Settings } from '../schemas/settings/index.js';
import { type Adoptee, leftAlone, type Sorting, type TakeoverLine } from '../takeover/takeover.js';
import { releasedHostId } from '../views/released.js';

/** The only image that vast-manager rents. */
const itsImage = /^(docker\.io\/)?magik6k\/curio-cuzk(:|@|$)/;

export interface Surroundings {
  fleet: string;
  settings: Settings;
  newUuid(): string;
}

/** Vast's id for a saved instance. vast-manager gave it in a field of its own, or only in the label `C.123`. */
export const savedMachineId = (saved: SavedInstance): string | null =>
  saved.vast_id?.toString() ?? /^(?:C\.)?(\d{1,15})$/i.exec(saved.label.trim())?.[1] ?? null;

function machineOf(saved: SavedInstance, machines: readonly Machine[]): Machine | undefined {
  const id = savedMachineId(saved);
  if (id !== null) return machines.find((machine) => machine.id === id);
  const labelled = machines.filter((machine) => machine.label === saved.label);
  return labelled.length === 1 ? labelled[0] : undefined;
}

function objectionTo(saved: SavedInstance, machine: Machine, fleet: string): string | null {
  const owner = parseMarketLabel(machine.label);
  const destroy = `To end it: vastai destroy instance ${machine.id}`;
  if (owner !== null && owner.fleet !== fleet) return `it belongs to the fleet "${owner.fleet}"`;
  if (saved.state === 'killed') return `vast-manager killed it, but it still bills. ${destroy}`;
  if (machine.condition === 'down') return `Vast shows it as ${machine.status}, and may bill its disk. ${destroy}`;
  // vast-manager shows every machine of the account as loading, and a timeout would destroy a stranger.
  const isStranger = saved.state === 'loading' && !itsImage.test(machine.image ?? '');
  return isStranger ? "it never registered, and does not run vast-manager's image" : null;
}

function adopteeOf(saved: SavedInstance, state: Adoptee['state'], machine: Machine, around: Surroundings): Adoptee {
  const stamps = [
    { state: 'registered', at: saved.registered_at },
    { state: 'params_done', at: saved.param_done_at },
    { state: 'bench_done', at: saved.bench_done_at },
  ] as const;
  const dph = machine.dph ?? saved.dph_total ?? 0;
  const commands = { params_command: null, bench_command: null, run_command: null, onstart: null };
  return {
    machine: { ...machine, dph, offer: { ...machine.offer, dph } },
    uuid: saved.uuid || around.newUuid(),
    runnerId: saved.runner_id,
    state,
    spec: { image: machine.image, env: {}, disk_gb: around.settings.disk_gb, ...commands },
    benchRate: saved.bench_rate,
    minRate: saved.min_rate,
    tokenHash: null,
    history: stamps.flatMap(({ state, at }) => (at === null ? [] : [{ state, at }])),
  };
}

function gone({ label, state }: SavedInstance): TakeoverLine {
  return {
    label,
    outcome: 'left',
    state,
    uuid: null,
    gpus: null,
    dph: null,
    why: 'this Vast account does not have it',
  };
}

/** A machine may have several rows, since a killed label can register again. The newest live one counts. */
const preference = (saved: SavedInstance): number =>
  saved.state === 'killed' ? 0 : saved.state === 'loading' ? -1 : 1 + (saved.runner_id ?? 0);

/** Which of vast-manager's instances to adopt, going by what the market shows now. */
export function sortSaved(saved: SavedFleet, machines: readonly Machine[], around: Surroundings): Sorting {
  const sorting: Sorting = { adoptees: [], left: [] };
  const seen = new Set<Machine>();
  for (const instance of saved.instances.toSorted((a, b) => preference(b) - preference(a))) {
    const machine = machineOf(instance, machines);
    if (machine === undefined && instance.state !== 'killed') sorting.left.push(gone(instance));
    if (machine === undefined || seen.has(machine)) continue;
    seen.add(machine);
    const objection = objectionTo(instance, machine, around.fleet);
    if (objection !== null) sorting.left.push(leftAlone(machine, objection));
    else if (instance.state !== 'killed')
      sorting.adoptees.unshift(adopteeOf(instance, instance.state, machine, around));
  }
  for (const machine of machines) {
    if (seen.has(machine) || parseMarketLabel(machine.label) !== null || !itsImage.test(machine.image ?? '')) continue;
    sorting.left.push(leftAlone(machine, "it runs vast-manager's image but is not in the file. Save the file again"));
  }
  return sorting;
}

export function hostRatesOf({ host_perf }: SavedFleet, now: string): HostRate[] {
  return host_perf.flatMap(({ machine_id, gpu_name, num_gpus, bench_rate, cpu_ram_mb, measured_at }) => {
    if (machine_id === null || num_gpus === null || bench_rate === null) return [];
    const ram = cpu_ram_mb !== null && { cpu_ram_gb: cpu_ram_mb / 1000 };
    return [
      { host: releasedHostId(machine_id), gpu_name, num_gpus, bench_rate, measured_at: measured_at ?? now, ...ram },
    ];
  });
}
