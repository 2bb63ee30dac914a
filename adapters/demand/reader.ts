import type { DemandDocument } from './document.js';

/** The most that any source may send. */
export const maxReplyMib = 1;

/** One way to get the document of docs/demand.md. */
export interface DocumentReader {
  /** What an error calls it. It holds no secret. */
  name: string;
  /** Throws, with a cause that holds no secret, unless the queue's length is known. */
  read(): Promise<DemandDocument & { warnings?: string[] }>;
  /** Ends the readings in flight. */
  close(): Promise<void>;
}
