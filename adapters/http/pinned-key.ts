import { createHash, type KeyObject } from 'node:crypto';
import type { TLSSocket } from 'node:tls';
import { buildConnector } from 'undici';

/** Opens TLS connections only to a server that has one of these keys, whoever signed its certificate. */
export function connectByPinnedKey(pins: string[]): buildConnector.connector {
  // A resumed session shows no certificate.
  const connect = buildConnector({ rejectUnauthorized: false, maxCachedSessions: 0 });
  return (options, done) =>
    connect(options, (error, socket) => {
      if (error !== null) return done(error, null);
      const key = (socket as TLSSocket).getPeerX509Certificate()?.publicKey;
      if (key !== undefined && pins.includes(pinOf(key))) return done(null, socket);
      socket.destroy();
      done(Object.assign(new Error('its key is not the pinned one'), { code: wrongKeyCode }), null);
    });
}

export const wrongKeyCode = 'WRONG_PINNED_KEY';

export function pinOf(publicKey: KeyObject): string {
  const key = publicKey.export({ type: 'spki', format: 'der' });
  return `sha256//${createHash('sha256').update(key).digest('base64')}`;
}
