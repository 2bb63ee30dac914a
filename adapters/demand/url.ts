import { createHttpClient, textOf } from '../http/client.js';
import { parseDocument, parseJson } from './document.js';
import { type DocumentReader, maxReplyMib } from './reader.js';

export interface UrlSource {
  kind: 'url';
  url: string;
}

export function urlReader(source: UrlSource, timeoutMs: number): DocumentReader {
  const url = new URL(source.url);
  const http = createHttpClient(url, { timeoutMs, maxReplyMib });
  return {
    // The path and the query may hold a key.
    name: `DEMAND_URL at ${url.host}`,
    close: http.close,
    async read() {
      const reply = await http.send({ method: 'GET', headers: { accept: 'application/json' } });
      if (reply.kind !== 'answer') throw new Error(reply.cause);
      if (reply.status !== 200) throw new Error(`it answered ${reply.status}, not 200`);
      return parseDocument(parseJson(textOf(reply)));
    },
  };
}
