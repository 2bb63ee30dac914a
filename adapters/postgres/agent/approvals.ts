import { createHash } from 'node:crypto';
import { approvalTarget } from '../../../domain/agent/proposal.js';
import type { Approval } from '../../../domain/agent/views.js';
import type { Capacity } from '../../../domain/agent/withdrawal.js';
import { type Db, json } from '../database.js';
import type { PageOfRows } from './runs.js';

const columns = [
  'id',
  'run',
  'asked_by',
  'is_out_of_bounds',
  'request',
  'description',
  'reason',
  'state',
  'asked_at',
  'expires_at',
  'decided_at',
  'outcome',
] as const;

export type NewApproval = Required<Omit<Approval, 'id' | 'state' | 'decided_at' | 'outcome'>>;

/** When the same thing is waiting already, it answers with that approval. */
export function insertApproval(db: Db, approval: NewApproval, capacity: Capacity): Promise<Approval> {
  // A long one would not fit the index.
  const target = createHash('sha256').update(approvalTarget(approval)).digest('hex');
  return db
    .insertInto('agent_approvals')
    .values({ ...approval, request: json(approval.request), capacity: json(capacity), target, state: 'waiting' })
    .onConflict((conflict) => conflict.column('target').where('state', '=', 'waiting').doUpdateSet({ target }))
    .returning(columns)
    .executeTakeFirstOrThrow();
}

export async function findApproval(db: Db, id: number): Promise<Approval | null> {
  return (await db.selectFrom('agent_approvals').select(columns).where('id', '=', id).executeTakeFirst()) ?? null;
}

/** Those that bear on a decision: waiting, approved but not yet carried out, or rejected since `rejectedSince`. */
export function currentApprovals(db: Db, rejectedSince: string): Promise<Approval[]> {
  return db
    .selectFrom('agent_approvals')
    .select(columns)
    .where((row) =>
      row.or([
        row('state', '=', 'waiting'),
        row('state', '=', 'approved').and('outcome', 'is', null),
        row('state', '=', 'rejected').and('decided_at', '>', rejectedSince),
      ]),
    )
    .orderBy('id')
    .execute();
}

/** Each with the capacity that it was asked at. One that has none stored takes `now`, and keeps it. */
export async function waitingApprovals(db: Db, now: Capacity): Promise<(Approval & { capacity: Capacity })[]> {
  await db
    .updateTable('agent_approvals')
    .set({ capacity: json(now) })
    .where('state', '=', 'waiting')
    .where('capacity', 'is', null)
    .execute();
  const waiting = db.selectFrom('agent_approvals').where('state', '=', 'waiting').orderBy('id');
  return waiting.select([...columns, 'capacity']).execute();
}

/** Compare-and-set. Null when it is not in the state `from` any more, or has its outcome already. */
export async function moveApproval(
  db: Db,
  id: number,
  from: Approval['state'],
  change: Pick<Approval, 'state' | 'decided_at' | 'outcome'>,
): Promise<Approval | null> {
  const row = await db
    .updateTable('agent_approvals')
    .set(change)
    .where('id', '=', id)
    .where('state', '=', from)
    .where('outcome', 'is', null)
    .returning(columns)
    .executeTakeFirst();
  return row ?? null;
}

export async function pageOfApprovals(
  db: Db,
  page: PageOfRows & { state?: Approval['state'] | undefined; decided?: boolean | undefined },
): Promise<Approval[]> {
  let query = db.selectFrom('agent_approvals').select(columns).orderBy('id', 'desc').limit(page.limit);
  if (page.before !== undefined) query = query.where('id', '<', page.before);
  if (page.state !== undefined) query = query.where('state', '=', page.state);
  if (page.decided) query = query.where('state', '<>', 'waiting');
  return (await query.execute()).reverse();
}
