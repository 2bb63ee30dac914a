import type { Situation } from '../../domain/agent/briefing.js';
import { machine, sceneNow } from '../../domain/agent/eval/scene.js';
import { instanceNotice, type Notice, type Notification } from '../../domain/agent/notification.js';
import type { ProposedCall } from '../../domain/agent/proposal.js';
import type { Instance } from '../../domain/instance/instance.js';
import type { State } from '../../domain/instance/lifecycle.js';
import { defaultSettings } from '../../domain/schemas/settings/index.js';

export const stored = (notices: readonly Notice[]): Notification[] =>
  notices.map((notice, index) => ({ ...notice, id: index + 1, at: sceneNow, consumed_by_run: null }));

export const numbered = (id: number, changes: Partial<Instance> = {}): Instance =>
  machine(1, { uuid: `uuid-${id}`, label: `C.${id}`, market_id: String(id), ...changes });

export const moved = (id: number, from: State, to: State, reason = 'it reported'): Notice =>
  instanceNotice(numbered(id, { state: to, kill_cause: to === 'killed' ? 'timeout' : null }), from, reason);

export const launchOf = (offer_id: number): ProposedCall => ({
  tool: 'launch_instance',
  arguments: { offer_id, reason: 'The fleet is short.' },
});

export const situationWith = (proposal: ProposedCall[] = [], changes: Partial<Situation> = {}): Situation => ({
  now: sceneNow,
  terms: defaultSettings,
  status: 'projected capacity 516 >= target 500. No action needed',
  facts: ['Capacity: goal 500, running 516, projected 516.'],
  proposal,
  proposed: proposal.length,
  waiting: [],
  changesAtMs: null,
  ...changes,
});

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));
