import { createHash } from 'node:crypto';
import type { TLSSocket } from 'node:tls';
import { buildConnector } from 'undici';

/** Opens TLS connections only to a server that has one of these keys, whoever signed its certificate. */
export function connectByPinnedKey(pins: string[]): buildConnector.connector {
  // A resumed session shows no certificate.
  const connect = buildConnector({ rejectUnauthorized: false, maxCachedSessions: 0 });
  return (options, done) =>
    connect(options, (error, socket) => {
      if (error !== null) return done(error, null);
      if (pins.includes(pinOf(socket as TLSSocket))) return done(null, socket);
      socket.destroy();
      done(Object.assign(new Error('its key is not the pinned one'), { code: wrongKeyCode }), null);
    });
}

export const wrongKeyCode = 'WRONG_PINNED_KEY';

function pinOf(socket: TLSSocket): string {
  const key = socket.getPeerX509Certificate()?.publicKey.export({ type: 'spki', format: 'der' }) ?? '';
  return `sha256//${createHash('sha256').update(key).digest('base64')}`;
}
