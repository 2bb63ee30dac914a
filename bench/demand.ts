// Times a reading of demand from a Curio database with a million rows of history. It starts a Postgres of its own.
import { createCurioWorkload } from '../adapters/curio/index.js';
import { CurioCluster } from '../test/support/curio.js';
import { privatePostgres } from '../test/support/real-postgres.js';

const historyRows = 1_000_000;
const readings = 5;

const histories = [
  { name: 'over 90 days, 1 row in 4 a proof', days: 90, proofEvery: 4 },
  { name: 'over 7 days, 1 row in 4 a proof', days: 7, proofEvery: 4 },
  { name: 'over 7 days, every row a proof', days: 7, proofEvery: 1 },
];

async function fill(curio: CurioCluster, { days, proofEvery }: (typeof histories)[number]): Promise<void> {
  await curio.run(`
    INSERT INTO harmony_task_history (task_id, name, posted, work_start, work_end, result, completed_by_host_and_port)
    SELECT n, CASE WHEN n % ${proofEvery} = 0 THEN 'PoRep' ELSE 'TreeRC' END,
           ended - interval '5 minutes', ended - interval '1 minute', ended, n % 51 > 0, '10.0.0.' || n % 97 || ':12300'
      FROM generate_series(1, ${historyRows}) n,
           LATERAL (SELECT now() - interval '${days} days' * (1 - n::float8 / ${historyRows})) AS at (ended);
    INSERT INTO harmony_task (id, name) SELECT ${historyRows} + n, 'PoRep' FROM generate_series(1, 2000) n;
    INSERT INTO sectors_sdr_pipeline (after_sdr) SELECT n % 2 = 0 FROM generate_series(1, 5000) n;
    ANALYZE`);
}

async function medianMs(read: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let n = 0; n < readings; n++) {
    const startMs = performance.now();
    await read();
    times.push(performance.now() - startMs);
  }
  return Math.round(times.sort((a, b) => a - b)[Math.floor(readings / 2)] ?? 0);
}

const server = await privatePostgres();
const workload = createCurioWorkload(server.url);
try {
  const results = [];
  for (const history of histories) {
    await fill(await new CurioCluster(server.url).create(), history);
    const { bookmark, figures } = await workload.read(null);
    results.push({
      'a million rows': history.name,
      'arrivals found': figures.arrivals.reduce((sum, tasks) => sum + tasks, 0),
      'first reading, ms': await medianMs(() => workload.read(null)),
      'later readings, ms': await medianMs(() => workload.read(bookmark)),
    });
  }
  console.table(results);
} finally {
  await workload.close();
  await server.remove();
}
