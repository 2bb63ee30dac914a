import { type RolloutInput, rolloutType } from '../../workflows/messages.js';
import type { TemporalLink } from './link.js';
import type { WorkflowStart } from './runs.js';

export const rolloutStart = ({ names }: TemporalLink, id: string): WorkflowStart => ({
  type: rolloutType,
  workflowId: names.rollout(id),
  summary: 'Replaces machines one at a time',
  args: [{ id } satisfies RolloutInput],
});
