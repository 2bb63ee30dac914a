import type { Query } from './connection.js';

/** Window and winning PoSt use GPUs too, but they follow the chain's deadlines and rented machines must not. */
export const proofTasks = ['PoRep', 'UpdateProve', 'PSProve'];

/** Nodes report every minute. Curio frees a dead node's tasks only after 10 to 15, and only if another node lives. */
export const isDead = `m.last_contact < now() - interval '5 minutes'`;

/** Curio tops the proof market's backlog up to 8 whenever it falls to this. */
const marketRefillLevel = 5;

/** About how many proofs cuzk works on at once. A node claims up to `Cuzk.MaxPending`, and the rest wait on it. */
const runningPerGpu = 3;

/** The proof tasks that have the same owner. */
export interface TaskGroup {
  /** The node's address, or null for tasks that nobody owns. */
  owner: string | null;
  names: string[];
  /** Unowned, owned by a dead node, or claimed beyond what the node works on at once. */
  pending: number;
  running: number;
}

export function groupTasks(query: Query): Promise<TaskGroup[]> {
  return query(
    `SELECT owner, names, tasks - least(tasks, slots) AS pending, least(tasks, slots) AS running FROM (
       SELECT m.host_and_port AS owner, array_agg(DISTINCT t.name::text) AS names, count(*)::int AS tasks,
              max(CASE WHEN m.id IS NULL OR ${isDead} THEN 0 ELSE ${runningPerGpu} * greatest(1, m.gpu) END)::int AS slots
         FROM harmony_task t LEFT JOIN harmony_machines m ON m.id = t.owner_id
        WHERE t.name = ANY($1) GROUP BY 1) owned`,
    [proofTasks],
  );
}

export interface Market {
  enabled: boolean;
  /** Matched work that is not a task yet. The rest of the backlog is among the tasks, and must not count twice. */
  untasked: number;
  full: boolean;
}

export async function readMarket(query: Query): Promise<Market> {
  const [row] = await query<{ enabled: boolean; untasked: number; waiting: number }>(
    `SELECT EXISTS (SELECT 1 FROM proofshare_meta WHERE enabled) AS enabled,
            count(*) FILTER (WHERE q.compute_task_id IS NULL)::int AS untasked,
            count(*) FILTER (WHERE q.compute_task_id IS NULL OR (t.id IS NOT NULL AND t.owner_id IS NULL))::int AS waiting
       FROM proofshare_queue q LEFT JOIN harmony_task t ON t.id = q.compute_task_id
      WHERE NOT q.compute_done`,
  );
  const { enabled = false, untasked = 0, waiting = 0 } = row ?? {};
  return { enabled, untasked, full: enabled && waiting >= marketRefillLevel };
}

export interface CurioNode {
  address: string;
  name: string | null;
  /** The task types that it takes. Null when it has not said. */
  tasks: string[] | null;
  alive: boolean;
  cordoned: boolean;
}

export function listNodes(query: Query): Promise<CurioNode[]> {
  return query(
    `SELECT DISTINCT ON (m.host_and_port)
            m.host_and_port AS address, d.machine_name AS name,
            string_to_array(replace(d.tasks, ' ', ''), ',') AS tasks,
            NOT (${isDead}) AS alive, m.unschedulable IS TRUE AS cordoned
       FROM harmony_machines m LEFT JOIN harmony_machine_details d ON d.machine_id = m.id
      ORDER BY m.host_and_port, m.last_contact DESC, d.id DESC LIMIT 10000`,
  );
}
