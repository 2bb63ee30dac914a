import { createHash, randomBytes } from 'node:crypto';

/** Only its hash is stored: the token itself goes to the market in the create, and nowhere else. */
export const newNodeToken = (): string => `drn_${randomBytes(24).toString('hex')}`;

export const hashNodeToken = (token: string): string => createHash('sha256').update(token).digest('hex');

/** A machine's, or a named token of the operator API. */
const ownTokens = /dr[nt]_[0-9a-f]{48}/g;
/** Replacing a shorter secret would garble ordinary text, and give the secret away by doing so. */
const shortestSecret = 6;

export function createRedactor(secrets: readonly string[]): (text: string) => string {
  const spellings = secrets
    .filter((secret) => secret.length >= shortestSecret)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) =>
    longestFirst.reduce((rest, secret) => rest.replaceAll(secret, '[secret]'), text).replace(ownTokens, '[secret]');
}
