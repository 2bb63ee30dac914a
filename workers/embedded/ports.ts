import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { DroverError, messageOf } from '../../domain/errors.js';

/** Explains a failed `listen` by the variable that chose the address. */
export function listenError(error: unknown, variable: string, address: string): DroverError {
  const causes: Record<string, string> = {
    EADDRINUSE: 'another program is using it',
    EACCES: 'this user may not open it',
    EADDRNOTAVAIL: 'it is not an address of this machine',
  };
  const cause = causes[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
  return new DroverError('invalid', `Cannot listen on ${address}: ${cause}. Choose another with ${variable}.`);
}

/**
 * Browsers and `fetch` refuse some ports, up to 10080. The kernel gives those from 32768 up to connections, which could
 * take one before its server listens.
 */
async function listenOnAnyPort(server: Server): Promise<unknown> {
  const port = randomInt(10_081, 32_000);
  return once(server.listen(port, '127.0.0.1'), 'listening').catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'EADDRINUSE') return listenOnAnyPort(server);
    throw error;
  });
}

/** Checks that loopback ports are free, all at once, and picks one for each 0. The keys name their variables. */
export async function findPorts<Variable extends string>(
  wanted: Record<Variable, number>,
): Promise<Record<Variable, number>> {
  const found = { ...wanted };
  const probes = (Object.keys(wanted) as Variable[]).map((variable) => ({ variable, server: createServer() }));
  try {
    for (const { variable, server } of probes) {
      const port = wanted[variable];
      await (port === 0 ? listenOnAnyPort(server) : once(server.listen(port, '127.0.0.1'), 'listening')).catch(
        (error) => {
          throw listenError(error, variable, `127.0.0.1:${port}`);
        },
      );
      server.on('connection', (socket) => socket.destroy());
      found[variable] = (server.address() as AddressInfo).port;
    }
    return found;
  } finally {
    await Promise.all(probes.map(({ server }) => new Promise((resolve) => server.close(resolve))));
  }
}
