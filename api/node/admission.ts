import { pipeline, type Readable, Transform } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { DroverError } from '../../domain/errors.js';
import { hashNodeToken } from '../../operations/instance/node-token.js';
import { bearerToken, HttpError } from '../server.js';
import { type BodySize, type Quota, smallBodyBytes } from './quota.js';
import { type RequestKind, type Sender, Senders } from './senders.js';
import { Turns } from './turns.js';

const mostUnknownWaiting = 500;
const kinds: Record<string, RequestKind> = { '/api/log-push': 'log', '/heartbeat': 'heartbeat' };

/** Who the headers say is sending. A machine without a token names itself there only in a log push. */
function claimOf(request: FastifyRequest): string | null {
  const token = bearerToken(request);
  const name = request.headers['x-instance-uuid'];
  if (token !== null) return `token ${hashNodeToken(token)}`;
  return name === undefined ? null : `name ${String(name).slice(0, 300)}`;
}

/** Decides from the headers alone, before the body is read or the database is asked, whether a request may go on. */
export class Admission {
  readonly senders = new Senders();
  /** Shared by all senders that are not known, so that invented tokens cannot crowd out the machines. */
  readonly unknownLookUps = new Turns();

  isFromKnownMachine(request: FastifyRequest): boolean {
    const claim = claimOf(request);
    return claim !== null && this.senders.isKnown(claim);
  }

  admit(request: FastifyRequest, reply: FastifyReply): Ticket {
    return new Ticket(this, request, reply);
  }
}

/** One request's place in its sender's quota. Its constructor and methods throw a 429 where that is used up. */
export class Ticket {
  private readonly isChunked: boolean;
  private readonly size: BodySize;
  private readonly claimant: Sender | null;
  private quota: Quota | null = null;
  private bytes: number;

  constructor(
    private readonly admission: Admission,
    private readonly request: FastifyRequest,
    private readonly reply: FastifyReply,
  ) {
    this.isChunked = request.headers['transfer-encoding'] !== undefined;
    this.bytes = Math.min(Number(request.headers['content-length'] ?? 0), request.routeOptions.bodyLimit);
    this.size = this.isChunked || this.bytes > smallBodyBytes ? 'large' : 'small';
    const claim = claimOf(request);
    this.claimant = claim === null ? null : this.enter(claim);
    if (claim === null && this.size === 'large') this.enter(`address ${request.ip}`);
  }

  /** A body of no declared length is charged as it arrives. */
  metered(body: Readable): Readable {
    if (!this.isChunked) return body;
    const meter = new Transform({
      transform: (chunk: Buffer, _encoding, passOn) => {
        this.charge(chunk.length);
        passOn(null, chunk);
      },
    });
    return pipeline(body, meter, () => {});
  }

  /** Asks the database who is sending, in the sender's turn. */
  async lookUp<T>(find: () => Promise<T>): Promise<T> {
    const { claimant } = this;
    const turns = claimant?.isKnown ? claimant.lookUps : this.admission.unknownLookUps;
    if (turns.waiting >= mostUnknownWaiting) throw new HttpError(429, 'Too many requests from unknown senders.');
    try {
      const found = await turns.take(find);
      if (claimant !== null && found !== null) claimant.isKnown = true;
      return found;
    } catch (error) {
      if (claimant !== null && error instanceof DroverError) claimant.isKnown = false;
      throw error;
    }
  }

  /** A machine without a token has many names, and one quota once its instance has been found. */
  chargeTo(uuid: string): void {
    this.enter(`instance ${uuid}`).isKnown = true;
  }

  /** Runs work that stores `storedBytes`, which are charged where they exceed the body's, in the quota's turn. */
  async store(storedBytes: number, work: () => Promise<void>): Promise<void> {
    this.quota?.requireBytesLeft(this.bytes, performance.now());
    this.charge(Math.max(0, storedBytes - this.bytes));
    await (this.quota?.turns.take(work) ?? work());
  }

  private enter(key: string): Sender {
    const nowMs = performance.now();
    const sender = this.admission.senders.get(key, nowMs);
    const quota = sender.quota(kinds[this.request.routeOptions.url ?? ''] ?? 'report', this.size);
    quota.enter(this.request.raw, nowMs);
    this.reply.raw.once('close', () => quota.leave(this.request.raw));
    quota.charge(this.bytes, nowMs);
    this.quota = quota;
    return sender;
  }

  private charge(bytes: number): void {
    this.bytes += bytes;
    this.quota?.charge(bytes, performance.now());
  }
}
