import type { Severity } from '../../domain/alerts/alert.js';
import { isStarting, isStopped, type State } from '../../domain/instance/lifecycle.js';
import type { TrialCheck } from '../../domain/trial/trial.js';
import { colours, type Paint } from './table.js';

export function statePaint(state: State): Paint {
  if (isStarting(state) || state === 'resuming') return colours.cyan;
  if (state === 'running') return colours.green;
  return state === 'draining' || isStopped(state) ? colours.yellow : colours.dim;
}

export const severityPaints: Record<Severity, Paint> = {
  info: colours.cyan,
  warning: colours.yellow,
  critical: colours.red,
};

export const verdictPaints: Record<TrialCheck['verdict'], Paint> = {
  ok: colours.green,
  warning: colours.yellow,
  failed: colours.red,
  skipped: colours.dim,
  pending: colours.dim,
};
