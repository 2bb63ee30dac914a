import type { SignalDefinition, Workflow, WorkflowStartOptions } from '@temporalio/client';
import {
  fleetAgentType,
  type InboxItem,
  monitorType,
  notifySignal,
  nudgeSignal,
  wakeSignal,
} from '../../workflows/messages.js';
import { callTemporal, type TemporalLink, unlessGone } from './link.js';

const batchSize = 100;

/** The fleet's agent and monitor. */
export class Singletons {
  private unsent: InboxItem[] = [];
  private sending: Promise<void> | null = null;

  constructor(
    private readonly link: TemporalLink,
    private readonly onLostSignal: (error: unknown) => void,
  ) {}

  /** Starts whichever is not running, so a terminated one comes back. */
  async ensureRunning(): Promise<void> {
    const { workflow } = this.link.client;
    const monitor = this.options(this.link.names.monitor, 'Watches the markets, limits and health for the whole fleet');
    await callTemporal(this.link, async () => {
      await workflow.start(monitorType, monitor);
      await workflow.start(fleetAgentType, this.agentOptions());
    });
  }

  async signalAgent<Args extends unknown[]>(signal: SignalDefinition<Args>, ...signalArgs: Args): Promise<void> {
    await callTemporal(this.link, () =>
      this.link.client.workflow.signalWithStart<Workflow, unknown[]>(fleetAgentType, {
        ...this.agentOptions(),
        signal: signal.name,
        signalArgs,
      }),
    );
  }

  /**
   * Signals stored notifications without making the caller wait. Those that gather while one signal is in flight share
   * the next, since signals to one workflow queue up. A lost signal only delays: the rows are the outbox.
   */
  announce(items: readonly InboxItem[]): void {
    this.unsent.push(...items.map(({ id, text }) => ({ id, text })));
    if (this.unsent.length > 0) this.sending ??= this.sendUnsent();
  }

  /** Like `announce`, but it fails if the signal is lost. */
  resend({ id, text }: InboxItem): Promise<void> {
    return this.signalAgent(notifySignal, [{ id, text }]);
  }

  async nudgeAgent(reason: string): Promise<void> {
    await this.signalAgent(nudgeSignal, reason).catch(this.onLostSignal);
  }

  async wakeMonitor(): Promise<void> {
    const handle = this.link.client.workflow.getHandle(this.link.names.monitor);
    await callTemporal(this.link, () => unlessGone(handle.signal(wakeSignal))).catch(this.onLostSignal);
  }

  async flush(): Promise<void> {
    await this.sending;
  }

  private async sendUnsent(): Promise<void> {
    try {
      while (this.unsent.length > 0) await this.signalAgent(notifySignal, this.unsent.splice(0, batchSize));
    } catch (error) {
      this.unsent = [];
      this.onLostSignal(error);
    } finally {
      this.sending = null;
    }
  }

  private agentOptions(): WorkflowStartOptions {
    return this.options(this.link.names.agent, 'Decides what to launch and what to stop');
  }

  private options(workflowId: string, staticSummary: string): WorkflowStartOptions {
    return {
      workflowId,
      staticSummary,
      taskQueue: this.link.names.taskQueue,
      workflowIdConflictPolicy: 'USE_EXISTING',
    };
  }
}
