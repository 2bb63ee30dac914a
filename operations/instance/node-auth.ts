import { hasTokenless, type InstanceRow, instanceBy } from '../../adapters/postgres/instances.js';
import { DroverError } from '../../domain/errors.js';
import { parseMarketLabel } from '../../domain/market/label.js';
import type { Needs } from '../context.js';
import { findInstance } from './find.js';
import { hashNodeToken } from './node-token.js';

type Deps = Needs<'markets' | 'node'>;

export type ReportingInstance = InstanceRow;

const wrongToken = (): DroverError =>
  new DroverError('unauthorized', "Send this live instance's DROVER_NODE_TOKEN as: Authorization: Bearer <token>");
const unknownInstance = (): DroverError => new DroverError('not_found', 'There is no such live instance.');

/** The live instance that the token belongs to. Null for no token where some machine may report without one. */
export async function findTokenOwner(ctx: Deps, token: string | null): Promise<ReportingInstance | null> {
  const row = token === null ? null : await instanceBy(ctx.db, 'token_hash', hashNodeToken(token));
  if (row !== null && row.state !== 'killed') return row;
  if (ctx.node.auth === 'off' || (token === null && (await hasTokenless(ctx.db)))) return null;
  throw wrongToken();
}

async function named(ctx: Deps, name: string): Promise<InstanceRow | null> {
  return findInstance(ctx, parseMarketLabel(name)?.uuid ?? name).catch((error: unknown) => {
    if (error instanceof DroverError) return null;
    throw error;
  });
}

/** The instance that a request is about, which `name` (a uuid or a label) must not contradict. */
export async function identify(
  ctx: Deps,
  bearer: ReportingInstance | null,
  name: string | undefined,
): Promise<ReportingInstance> {
  if (bearer !== null && (name === undefined || name === bearer.uuid || name === bearer.label)) return bearer;
  if (name === undefined)
    throw ctx.node.auth === 'off' ? new DroverError('invalid', "Give the instance's uuid.") : wrongToken();
  const row = await named(ctx, name);
  if (bearer === null) {
    const isLive = row !== null && row.state !== 'killed';
    if (isLive && (ctx.node.auth === 'off' || row.tokenless)) return row;
    throw ctx.node.auth === 'off' ? unknownInstance() : wrongToken();
  }
  if (row !== null && row.uuid !== bearer.uuid) throw wrongToken();
  // A machine can register before the answer to its create has told us its id.
  if (row === null && (bearer.market_id !== null || ctx.markets.named(bearer.market).machineIdIn(name) === null))
    throw unknownInstance();
  return bearer;
}
