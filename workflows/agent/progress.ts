import { setCurrentDetails } from '@temporalio/workflow';
import type { FleetFigures } from '../../domain/agent/steps.js';
import type { AgentWorkflowStatus } from '../agent-messages.js';
import type { Progress } from './run.js';

/** The Web UI renders details as Markdown, and a summary may be the model's words. */
const literally = (text: string): string => `\`${text.replace(/[`\s]+/g, ' ')}\``;

/** What the agent is doing, for the `status` query and the Temporal Web UI. */
export class AgentProgress implements Progress {
  activity = 'Starting';

  constructor(
    public lastRun: AgentWorkflowStatus['last_run'],
    public figures: FleetFigures | undefined,
  ) {}

  doing(what: string): void {
    this.activity = what;
    const last = this.lastRun === null ? '' : `\n\nRun ${this.lastRun.run}: ${literally(this.lastRun.summary)}`;
    setCurrentDetails(`${literally(what)}${last}`);
  }

  ended(run: number, summary: string): void {
    this.lastRun = { run, summary };
  }
}
