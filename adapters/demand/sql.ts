import pg from 'pg';
import { formatDuration } from '../../domain/format.js';
import { type DemandDocument, parseDocument } from './document.js';
import { type DocumentReader, maxReplyMib } from './reader.js';

export interface SqlSource {
  kind: 'sql';
  url: string;
  query: string;
}

/**
 * The server sends at most two rows, and none that is too large. The parameter also makes it refuse a second statement.
 * The line breaks end a comment in the query.
 */
const bounded = (query: string): string =>
  `SELECT CASE WHEN octet_length(document::text) <= $1 THEN document END AS document
   FROM (SELECT row_to_json(given.*) AS document FROM (\n${query.replace(/;[\s;]*(--[^\n]*(\n\s*|$))*$/, '')}\n) given LIMIT 2) found`;

type Row = { document: Record<string, unknown> | null };

/** Each reading has a connection of its own, and a read-only transaction that is never committed. */
export function sqlReader({ url, query }: SqlSource, timeoutMs: number): DocumentReader {
  const inFlight = new Set<pg.Client>();
  const hangUp = (client: pg.Client, why: string): void => void client.connection.stream.destroy(new Error(why));
  return {
    name: `DEMAND_SQL at ${URL.parse(url)?.host || 'DEMAND_SQL_URL'}`,
    async close() {
      for (const client of inFlight) hangUp(client, 'drover is stopping');
    },
    async read() {
      // A broken connection also fails the call that uses it, and that is where it is reported.
      const client = new pg.Client({ connectionString: url, application_name: 'drover' }).on('error', () => {});
      const deadline = setTimeout(hangUp, timeoutMs, client, `no answer in ${formatDuration(timeoutMs / 1000)}`);
      inFlight.add(client);
      try {
        await client.connect();
        await client.query(`BEGIN READ ONLY; SET LOCAL statement_timeout = ${timeoutMs}`);
        return documentIn((await client.query<Row>(bounded(query), [maxReplyMib * 2 ** 20])).rows);
      } finally {
        await client.end();
        clearTimeout(deadline);
        inFlight.delete(client);
      }
    },
  };
}

function documentIn([row, another]: Row[]): DemandDocument {
  if (row === undefined) throw new Error('the query gave no row');
  if (another !== undefined) throw new Error('the query gave more than one row');
  const { document } = row;
  if (document === null) throw new Error(`the row is over ${maxReplyMib} MiB`);
  if (!('pending' in document)) throw new Error('no column is named pending, as in SELECT count(*) AS pending');
  const missing = ['pending', 'running'].find((column) => document[column] === null);
  if (missing !== undefined) throw new Error(`${missing} is NULL. If that means none, use coalesce(…, 0)`);
  return parseDocument({ running: 0, ...document });
}
