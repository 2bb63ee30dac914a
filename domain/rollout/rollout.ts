import { type Instance, isBilling, reservedDph } from '../instance/instance.js';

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
  /** `also` are the further machines that it took to cover its capacity. */
  replaced: (Named & { by: Named; also?: Named[] })[];
  skipped: (Named & { why: string })[];
  /** The creates that the market has refused for the first of `remaining`. */
  refusals: number;
  /** What its next launches take of the limits. The agent leaves that much free. `after` is a machine that will make room first. */
  reserved?: { dph: number; instances: number; after?: string };
}

export const roomFor = (offers: readonly { dph: number }[]): Rollout['reserved'] =>
  offers.length === 0 ? undefined : { dph: offers.reduce((sum, { dph }) => sum + dph, 0), instances: offers.length };

/** What the agent must leave free now. Null when nothing is. */
export function roomKept(
  rollout: Rollout | null,
  instances: readonly Instance[],
): { dph: number; instances: number } | null {
  if (rollout?.state !== 'active' || rollout.reserved === undefined) return null;
  const { dph, instances: count, after } = rollout.reserved;
  const leaving = instances.find((each) => each.uuid === after && isBilling(each));
  return {
    dph: Math.max(0, dph - (leaving === undefined ? 0 : reservedDph(leaving))),
    instances: leaving === undefined ? count : count - 1,
  };
}

export type RolloutStep = 'rent' | 'prove' | 'drain';

/** What the rollout's workflow knows of its row. */
export interface RolloutProgress extends Pick<Rollout, 'state' | 'note'> {
  /** The step that is due, and the label of the machine that it replaces. Null once the rollout has ended. */
  due: { step: RolloutStep; old: string } | null;
}

export type RolloutRequest = { instance: string } | { outdated: true };

export const rolloutPrefix = (id: string): string => `rollout:${id}:`;

/** The launch keys of a machine's replacements are this and a count, so that however many ask for the next, one is rented. */
export const replacementPrefix = (id: string, old: Named): string => `${rolloutPrefix(id)}${old.uuid}:`;
