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
}

export type RolloutRequest = { instance: string } | { outdated: true };

/** The launch key of the replacement that is due now, so that however many ask for it, one is rented. */
export function replacementKey({ id, state, remaining: [old], refusals }: Rollout): string | null {
  return state === 'active' && old !== undefined ? `rollout:${id}:${old.uuid}:${refusals}` : null;
}
