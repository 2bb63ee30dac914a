import { choice, duration, minutes } from './kinds.js';

export const agentSettings = {
  autonomy: choice(
    ['auto', 'approve', 'observe'],
    'Whether the agent acts, asks before each launch and stop, or changes nothing.',
  ),
  agent_interval: duration(minutes(5), 'The longest that the agent sleeps between runs.'),
  agent_debounce: duration(2, 'How long the agent gathers a burst of notifications into one run.', { min: 0 }),
  llm_patience: duration(minutes(10), 'How long the LLM may fail before the planner stands in.', { min: 0 }),
};
