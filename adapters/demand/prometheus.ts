import { z } from 'zod';
import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { createHttpClient, textOf } from '../http/client.js';
import { parseDocument, parseJson, tasks } from './document.js';
import { type DocumentReader, maxReplyMib } from './reader.js';

export interface PrometheusSource {
  kind: 'prometheus';
  url: string;
  pending: string;
  running: string | null;
  /** A counter. */
  completed: string | null;
}

const sample = z.tuple([z.number(), z.string()]).transform(([, value]) => Number(value));
const replySchema = z.object({
  error: z.string().optional(),
  data: z
    .discriminatedUnion('resultType', [
      z.object({ resultType: z.literal('scalar'), result: sample.transform((value) => [{ value }]) }),
      z.object({ resultType: z.literal('vector'), result: z.array(z.object({ value: sample })) }),
    ])
    .optional()
    .catch(undefined),
});

export function prometheusReader(source: PrometheusSource, timeoutMs: number): DocumentReader {
  const url = new URL(source.url);
  const http = createHttpClient(url, { timeoutMs, maxReplyMib });
  const path = `${url.pathname.replace(/(\/api\/v1(\/query)?)?\/*$/, '')}/api/v1/query`;

  async function ask(variable: string, query: string): Promise<number> {
    const parameters = new URLSearchParams([...url.searchParams, ['query', query], ['timeout', `${timeoutMs / 1000}`]]);
    const reply = await http.send({ method: 'GET', path: `${path}?${parameters}` });
    if (reply.kind !== 'answer') throw new Error(reply.cause);
    // Prometheus explains these three in JSON.
    if (![200, 400, 422].includes(reply.status)) throw new Error(`it answered ${reply.status}, not 200`);
    const { data, error } = replySchema.safeParse(parseJson(textOf(reply))).data ?? {};
    const wrong = (problem: string): Error => new Error(`DEMAND_PROMETHEUS_${variable} ${problem}`);
    if (error !== undefined) throw wrong(`was refused: ${oneLine(error, 200)}`);
    if (data === undefined) throw wrong('gave neither an instant vector nor a scalar');
    const [series, ...others] = data.result;
    if (series === undefined) throw wrong('gave no series');
    if (others.length > 0) throw wrong(`gave ${data.result.length} series, not one. Add them up with sum(…)`);
    if (!tasks.safeParse(series.value).success) throw wrong(`gave ${series.value}, which is no number of tasks`);
    return series.value;
  }

  return {
    name: `Prometheus at ${url.host}`,
    close: http.close,
    async read() {
      const warnings: string[] = [];
      const [pending, running, completed_total] = await Promise.all([
        ask('PENDING', source.pending),
        source.running === null ? 0 : ask('RUNNING', source.running),
        // A counter often has no series until a task is done, and none would be done if that made demand unknown.
        source.completed &&
          ask('COMPLETED', source.completed).catch((error: unknown) => {
            warnings.push(`Completed tasks are unknown: ${messageOf(error)}.`);
          }),
      ]);
      return { ...parseDocument({ pending, running, completed_total }), ...(warnings.length > 0 && { warnings }) };
    },
  };
}
