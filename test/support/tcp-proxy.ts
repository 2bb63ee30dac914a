import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

export interface TcpProxy {
  port: number;
  /** `127.0.0.1:<port>` */
  address: string;
  /** The target, with the proxy in place of its host and port. */
  url: string;
  /**
   * Connections that are open now stay open at both ends, and carry nothing more, not even the news that one end has
   * closed. New ones work.
   */
  silenceOpenConnections(): void;
  /** Closes the open connections, and each new one until `restore`. */
  cut(): void;
  restore(): void;
  close(): Promise<void>;
}

/** A proxy on loopback. `target` is a URL, such as Postgres's, or a `host:port`, such as Temporal's. */
export async function tcpProxy(target: string): Promise<TcpProxy> {
  const { host, hostname, port: targetPort } = new URL(target.includes('://') ? target : `tcp://${target}`);
  const sockets = new Set<Socket>();
  const silenced = new WeakSet<Socket>();
  let isCut = false;

  function forward(from: Socket, to: Socket): void {
    sockets.add(from);
    from.on('error', () => {});
    from.on('data', (data) => silenced.has(from) || to.write(data));
    from.on('end', () => silenced.has(from) || to.end());
    from.on('close', (failed) => {
      sockets.delete(from);
      if (failed && !silenced.has(from)) to.destroy();
    });
  }

  const options = { allowHalfOpen: true, noDelay: true };
  const server = createServer(options, (client) => {
    if (isCut) return void client.on('error', () => {}).resetAndDestroy();
    const upstream = connect({ ...options, host: hostname, port: Number(targetPort) });
    forward(client, upstream);
    forward(upstream, client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const address = `127.0.0.1:${port}`;

  function cut(): void {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  }

  return {
    port,
    address,
    url: target.replace(host, address),
    silenceOpenConnections() {
      for (const socket of sockets) silenced.add(socket);
    },
    cut,
    restore() {
      isCut = false;
    },
    async close() {
      cut();
      await new Promise((closed) => server.close(closed));
    },
  };
}
