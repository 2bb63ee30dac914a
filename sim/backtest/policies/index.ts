import { plan } from '../../../domain/planner/index.js';
import type { Policy } from '../scenario.js';
import { clairvoyant } from './clairvoyant.js';
import { hpa, predecessor, skyServe } from './rivals.js';

export const planner: Policy = { name: 'drover', role: 'planner', start: () => plan };

const load = { windowTicks: 6, utilisation: 1, queueHours: 2 };

export const policies: readonly Policy[] = [
  planner,
  predecessor(load, 6),
  hpa(load, 4),
  skyServe(load, 4),
  clairvoyant,
];
