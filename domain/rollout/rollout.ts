export interface Named {
  uuid: string;
  label: string;
}

/** The operator's request to replace machines, and how far it has come. A fleet has one at a time. */
export interface Rollout {
  id: string;
  scope: 'instance' | 'outdated';
  state: 'active' | 'done' | 'halted' | 'cancelled';
  started_at: string;
  ended_at: string | null;
  /** What it is doing or waiting for, or why it ended. */
  note: string;
  /** In order. The first is the one being replaced. */
  remaining: Named[];
  replaced: (Named & { by: Named })[];
  skipped: (Named & { why: string })[];
  /** The creates that the market has refused for the first of `remaining`. */
  refusals: number;
  /** The launches for it that drover took back itself, which count toward nothing. */
  withdrawals?: number;
}

export type RolloutStep = 'rent' | 'prove' | 'drain';

/** What the rollout's workflow knows of its row. */
export interface RolloutProgress extends Pick<Rollout, 'state' | 'note'> {
  /** The step that is due, and the label of the machine that it replaces. Null once the rollout has ended. */
  due: { step: RolloutStep; old: string } | null;
}

export type RolloutRequest = { instance: string } | { outdated: true };

/** The launch key of the replacement that is due now, so that however many ask for it, one is rented. */
export function replacementKey({ id, state, remaining: [old], refusals, withdrawals = 0 }: Rollout): string | null {
  return state === 'active' && old !== undefined ? `rollout:${id}:${old.uuid}:${refusals + withdrawals}` : null;
}
