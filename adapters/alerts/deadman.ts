import { DroverError } from '../../domain/errors.js';
import { createHttpClient } from '../http/client.js';

/** A service that raises its own alarm when drover stops calling. No error holds its URL, which is a secret. */
export interface Deadman {
  ping(): Promise<void>;
  /** Connects and sends nothing, since any request would tell the service that all is well. */
  connect(): Promise<void>;
}

export function createDeadman(address: string): Deadman {
  const http = createHttpClient(new URL(address), { timeoutMs: 10_000, maxReplyMib: 1, usesProxy: true });
  const failure = (cause: string): DroverError => new DroverError('unavailable', `Cannot call DEADMAN_URL: ${cause}.`);
  return {
    async ping() {
      const reply = await http.send({ method: 'GET', ignoresBody: true });
      if (reply.kind !== 'answer') throw failure(reply.briefCause);
      if (reply.status >= 300) throw failure(`it answered HTTP ${reply.status}`);
    },
    async connect() {
      let isConnected = false;
      const isStale = (): boolean => {
        isConnected = true;
        return true;
      };
      const reply = await http.send({ method: 'GET', isStale });
      if (!isConnected && reply.kind !== 'answer') throw failure(reply.briefCause);
    },
  };
}
