import { z } from 'zod';
import { dayMs, hourMs } from '../../domain/time.js';
import type { Query } from './connection.js';
import { proofTasks } from './queue.js';

export const nodeRates = z.array(z.object({ address: z.string(), rate: z.number() }));
export type NodeRates = z.infer<typeof nodeRates>;

/**
 * Each node's proofs an hour in the time in which it held at least one, so that idle time does not count against it.
 * Only a first reading goes back a week. A node that has been idle since keeps the rate that it had.
 */
export async function readNodeRates(
  query: Query,
  nowMs: number,
  addresses: readonly string[],
  known: NodeRates | undefined,
): Promise<NodeRates> {
  const rows = await query<NodeRates[number]>(
    `SELECT address, (count(*) FILTER (WHERE result) * 3600 / sum(seconds))::float8 AS rate FROM (
       SELECT completed_by_host_and_port AS address, result,
              greatest(0, date_part('epoch', work_end - greatest(work_start, max(work_end) OVER earlier))) AS seconds
         FROM harmony_task_history
        WHERE work_end > $2 AND name = ANY($1) AND completed_by_host_and_port = ANY($3)
       WINDOW earlier AS (PARTITION BY completed_by_host_and_port ORDER BY work_start
                          ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
     ) busy GROUP BY 1 HAVING sum(seconds) > 0`,
    [proofTasks, new Date(nowMs - (known === undefined ? 7 * dayMs : 6 * hourMs)), addresses],
  );
  const rates = new Map([...(known ?? []), ...rows].map(({ address, rate }) => [address, rate]));
  return addresses.flatMap((address) => {
    const rate = rates.get(address);
    return rate === undefined ? [] : [{ address, rate }];
  });
}
