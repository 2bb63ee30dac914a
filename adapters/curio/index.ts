import { z } from 'zod';
import type { Cordon, Prover, Workload, WorkloadReading } from '../../domain/demand/workload.js';
import { plural } from '../../domain/format.js';
import { openCurioDatabase, type Query } from './connection.js';
import { historyMark, type ProverCount, readHistory } from './history.js';
import { readPipelines } from './pipelines.js';
import { type CurioNode, groupTasks, isDead, listNodes, proofTasks, readMarket, type TaskGroup } from './queue.js';
import { type NodeRates, nodeRates, readNodeRates } from './rates.js';

const bookmarkSchema = z.object({ history: historyMark, marketWasFull: z.boolean(), rates: nodeRates.optional() });

/** A Curio cluster, through its database. Setting and lifting a cordon are the only writes. */
export function createCurioWorkload(databaseUrl: string): Workload {
  const database = openCurioDatabase(databaseUrl);
  return {
    source: 'curio',
    read: (bookmark) => database.read((query) => readCluster(query, bookmarkSchema.safeParse(bookmark).data)),
    cordon: {
      close: (address) => database.write((query) => cordonNode(query, address)),
      isOpen: (address) => database.read((query) => isOpen(query, address)),
      open: (address) => database.write((query) => uncordonNode(query, address)),
    },
    close: () => database.close(),
  };
}

async function readCluster(query: Query, bookmark?: z.infer<typeof bookmarkSchema>): Promise<WorkloadReading> {
  const [clock] = await query<{ now: Date }>('SELECT now()');
  const nowMs = Number(clock?.now);
  const tasks = await groupTasks(query);
  const market = await readMarket(query);
  const nodes = await listNodes(query);
  const history = await readHistory(query, nowMs, bookmark?.history);
  const rates = await readNodeRates(
    query,
    nowMs,
    nodes.map(({ address }) => address),
    bookmark?.rates,
  );
  const pipelines = await readPipelines(query, nowMs);
  const sum = (state: 'pending' | 'running'): number => tasks.reduce((total, group) => total + group[state], 0);
  const marketHasProver = nodes.some((node) => node.alive && !node.cordoned && takes(node, 'PSProve'));
  const warnings = [
    market.enabled &&
      !marketHasProver &&
      'The proof market is on, but it offers nothing while no node takes PSProve. Keep one with min_proofs_hr.',
    pipelines.stuck > 0 && `Not counted: ${plural(pipelines.stuck, 'sector')} whose proof task used up its attempts.`,
  ];
  return {
    figures: {
      pending: sum('pending') + market.untasked + pipelines.ready,
      running: sum('running'),
      arrivals: history.arrivals,
      upcoming: pipelines.upcoming,
      // One full reading may be a refill that idle provers are about to take.
      saturated: market.full && (bookmark?.marketWasFull ?? true),
      completed_last_hour: history.lastHour.completed,
      failed_last_hour: history.lastHour.failed,
      warnings: warnings.filter((warning) => warning !== false),
    },
    provers: proversOf(nodes, history.counts, tasks, rates),
    bookmark: { history: history.mark, marketWasFull: market.full, rates },
  };
}

const takes = (node: CurioNode, task: string): boolean => node.tasks?.includes(task) ?? true;

/** Includes the nodes that Curio has swept away but whose last proofs are in its history. */
function proversOf(
  nodes: readonly CurioNode[],
  counts: readonly ProverCount[],
  tasks: readonly TaskGroup[],
  rates: NodeRates,
): Prover[] {
  const addresses = new Set([...nodes, ...counts].map((each) => each.address));
  return [...addresses].map((address) => {
    const node = nodes.find((each) => each.address === address);
    const { completed = 0, failed = 0 } = counts.find((each) => each.address === address) ?? {};
    const couldTake = (name: string): boolean => node === undefined || (!node.cordoned && takes(node, name));
    const hasWorkWaiting = tasks.some(({ owner, names, pending }) =>
      owner === null ? names.some(couldTake) : owner === address && pending > 0,
    );
    const takesWork = node?.alive === true && proofTasks.some(couldTake);
    const estimatedRate = rates.find((each) => each.address === address)?.rate ?? null;
    return { address, name: node?.name ?? null, completed, failed, hasWorkWaiting, takesWork, estimatedRate };
  });
}

async function cordonNode(query: Query, address: string): ReturnType<Cordon['close']> {
  const closed = await query(
    `UPDATE harmony_machines SET unschedulable = true
      WHERE host_and_port = $1 AND unschedulable IS NOT TRUE RETURNING id`,
    [address],
  );
  // Background tasks ignore the cordon and never end.
  const [held] = await query<{ tasks: number }>(
    `SELECT count(*)::int AS tasks FROM harmony_task t JOIN harmony_machines m ON m.id = t.owner_id
      WHERE m.host_and_port = $1 AND NOT (${isDead}) AND t.name NOT LIKE 'bg:%'`,
    [address],
  );
  return { tasks: held?.tasks ?? 0, wasOpen: closed.length > 0 };
}

async function isOpen(query: Query, address: string): Promise<boolean> {
  const rows = await query('SELECT id FROM harmony_machines WHERE host_and_port = $1 AND unschedulable IS NOT TRUE', [
    address,
  ]);
  return rows.length > 0;
}

async function uncordonNode(query: Query, address: string): Promise<void> {
  await query('UPDATE harmony_machines SET unschedulable = false WHERE host_and_port = $1', [address]);
}
