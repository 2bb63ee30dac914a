import { createPublicKey } from 'node:crypto';
import { pinOf } from './pinned-key.js';

/** `key` is secret. `pin` is what machines get as DROVER_NODE_PIN. */
export interface PinnedCertificate {
  key: string;
  cert: string;
  pin: string;
}

/** Machines trust the key alone, so the certificate's name and dates mean nothing. The year 9999 is X.509's "never". */
export async function makeCertificate(): Promise<PinnedCertificate> {
  const { generate } = await import('selfsigned');
  const made = await generate([{ name: 'commonName', value: 'drover' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date('2000-01-01T00:00:00Z'),
    notAfterDate: new Date('9999-12-31T23:59:59Z'),
  });
  return { key: made.private, cert: made.cert, pin: pinOf(createPublicKey(made.public)) };
}
