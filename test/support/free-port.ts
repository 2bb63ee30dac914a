import { randomInt } from 'node:crypto';
import { findPorts } from '../../workers/embedded/ports.js';

/** Below the range that the kernel hands out, so no connection takes it before its server listens, or between restarts. */
export function freePort(): Promise<number> {
  return findPorts({ port: randomInt(10_000, 32_000) }).then(({ port }) => port, freePort);
}
