import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from './temp-dir.js';

/** A self-signed certificate for 127.0.0.1 and `localhost`, fit for a server or a client, and as its own authority. */
export function selfSigned(): { key: Buffer; cert: Buffer; keyPath: string; certPath: string } {
  const dir = tempDir({
    config: [
      '[req]\nprompt=no\ndistinguished_name=name\nx509_extensions=uses',
      '[name]\nCN=localhost',
      '[uses]\nsubjectAltName=DNS:localhost,IP:127.0.0.1\n',
    ].join('\n'),
  });
  const args = 'req -x509 -newkey rsa:2048 -nodes -days 2 -config config -keyout key -out cert'.split(' ');
  execFileSync('openssl', args, { cwd: dir, stdio: 'pipe' });
  const [keyPath, certPath] = [join(dir, 'key'), join(dir, 'cert')];
  return { key: readFileSync(keyPath), cert: readFileSync(certPath), keyPath, certPath };
}
