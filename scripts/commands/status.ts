import type { Command } from 'commander';
import type { AgentStatus } from '../../domain/agent/views.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption } from '../client/output.js';
import { describeStatus } from '../client/status.js';
import { printInUnit } from '../client/unit.js';

async function status(options: JsonOption): Promise<void> {
  const drover = connect();
  const [overview, agent, rollout] = await Promise.all([
    drover.overview(),
    drover.request<AgentStatus>('GET', '/api/agent'),
    drover.rollout(),
  ]);
  await printInUnit(options, { ...overview, agent, rollout }, describeStatus);
}

export function register(program: Command): void {
  clientCommand(program, 'status', 'show the goal, the capacity, the money and whatever needs attention').action(
    status,
  );
}
