import { createHash, randomBytes } from 'node:crypto';
import { lockFleet } from '../../adapters/postgres/fleet.js';
import { allTokens, deleteToken, insertToken, tokenByHash } from '../../adapters/postgres/tokens.js';
import { reservedNames } from '../../domain/audit/actor.js';
import type { TokenView } from '../../domain/audit/entry.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import type { Needs } from '../context.js';
import { transact } from '../transaction.js';
import { audit } from './record.js';

const mostTokens = 200;

/** A token is 192 random bits, so a fast hash is enough. */
const hashOf = (token: string): string => createHash('sha256').update(token).digest('hex');

/** The only time that the token itself is known. */
export function createToken(ctx: Needs, name: string, readOnly: boolean): Promise<TokenView & { token: string }> {
  if (reservedNames.some((reserved) => reserved.toLowerCase() === name.toLowerCase())) {
    throw new DroverError('invalid', `The audit list uses "${name}" already. Name the token after its holder.`);
  }
  const token = `drt_${randomBytes(24).toString('hex')}`;
  const view = { name, read_only: readOnly, created_at: ctx.clock.now() };
  return transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    if ((await allTokens(tx.db)).length >= mostTokens) {
      throw new DroverError('refused', `There are ${mostTokens} tokens already. Revoke one: drover token list`);
    }
    if (!(await insertToken(tx.db, { ...view, hash: hashOf(token) }))) {
      throw new DroverError('refused', `A token is named "${name}" already. Take another name, or revoke it first.`);
    }
    await audit(tx, 'create_token', name, { reason: readOnly ? 'read-only' : undefined });
    return { ...view, token };
  });
}

export const listTokens = (ctx: Needs): Promise<TokenView[]> => allTokens(ctx.db);

export function revokeToken(ctx: Needs, name: string): Promise<void> {
  return transact(ctx, async (tx) => {
    const revoked = await deleteToken(tx.db, name);
    if (revoked === null) {
      throw new DroverError('not_found', `There is no token "${oneLine(name, 60)}". List them with: drover token list`);
    }
    await audit(tx, 'revoke_token', revoked.name);
  });
}

/** Read for each request, so that a revocation holds in every process at once. Other text costs no query. */
export async function findToken(ctx: Needs, token: string): Promise<TokenView | null> {
  return /^drt_[0-9a-f]{48}$/.test(token) ? tokenByHash(ctx.db, hashOf(token)) : null;
}
