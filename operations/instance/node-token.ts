import { createHash, randomBytes } from 'node:crypto';

/** Only its hash is stored: the token itself goes to the market in the create, and nowhere else. */
export const newNodeToken = (): string => `drn_${randomBytes(24).toString('hex')}`;

export const hashNodeToken = (token: string): string => createHash('sha256').update(token).digest('hex');

/** A machine's, or a named token of the operator API. */
const ownTokens = /dr[nt]_[0-9a-f]{48}/g;
/** Replacing a shorter secret would garble ordinary text, and give the secret away by doing so. */
const shortestSecret = 6;

function spellingsOf(secrets: readonly string[]): string[] {
  const spellings = secrets
    .filter((secret) => secret.length >= shortestSecret)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
  return [...new Set(spellings)].sort((a, b) => b.length - a.length);
}

/** A secret that is appended to `secrets` later, such as a renewed key, is hidden from then on. */
export function createRedactor(secrets: readonly string[]): (text: string) => string {
  let known = { count: 0, longestFirst: [] as string[] };
  return (text) => {
    if (known.count !== secrets.length) known = { count: secrets.length, longestFirst: spellingsOf(secrets) };
    const rest = known.longestFirst.reduce((left, secret) => left.replaceAll(secret, '[secret]'), text);
    return rest.replace(ownTokens, '[secret]');
  };
}
