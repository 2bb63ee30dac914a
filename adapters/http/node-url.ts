import { createHttpClient, textOf } from './client.js';
import { wrongKeyCode } from './pinned-key.js';

/**
 * Asks what a machine without a token would, and answers with the status and the body. With a pin, it trusts that key
 * in place of a certificate authority, as the runner does.
 */
export async function askNodeUrl(url: string, pin?: string): Promise<string> {
  const options = { timeoutMs: 10_000, maxReplyMib: 1, pinnedKeys: pin?.split(';') };
  const http = createHttpClient(new URL(`${url}/runner-id`), options);
  const reply = await http.send({ method: 'GET' }).finally(http.close);
  if (reply.kind === 'answer') return `${reply.status} ${textOf(reply)}`;
  throw new Error(
    reply.briefCause === wrongKeyCode ? 'its key is not the one that machines get as DROVER_NODE_PIN' : reply.cause,
  );
}

export const isNodeApi = (answer: string): boolean => /^4\d\d {"error":/.test(answer);
