import type { SignalDefinition, Workflow } from '@temporalio/client';
import type { Notification } from '../../domain/agent/notification.js';
import {
  fleetAgentType,
  type InboxItem,
  monitorType,
  notifySignal,
  nudgeSignal,
  wakeSignal,
} from '../../workflows/messages.js';
import { callTemporal, type TemporalLink, unlessGone } from './link.js';
import { startOptions, startRun, type WorkflowStart } from './runs.js';

const batchSize = 100;

const toInboxItem = ({ id, text, subject }: Notification): InboxItem => ({ id, text, kind: subject.kind });

/** The fleet's agent and monitor. */
export class Singletons {
  private unsent: InboxItem[] = [];
  private sending: Promise<void> | null = null;

  constructor(
    private readonly link: TemporalLink,
    private readonly onLostSignal: (error: unknown) => void,
  ) {}

  get agent(): WorkflowStart {
    return {
      type: fleetAgentType,
      workflowId: this.link.names.agent,
      summary: 'Decides what to launch and what to stop',
    };
  }

  get monitor(): WorkflowStart {
    const summary = 'Watches the markets, limits and health for the whole fleet';
    return { type: monitorType, workflowId: this.link.names.monitor, summary };
  }

  /** Starts whichever is not running, so a terminated one comes back. */
  async ensureRunning(): Promise<void> {
    await startRun(this.link, this.monitor);
    await startRun(this.link, this.agent);
  }

  /** Gives each a workflow task and nothing to do, in which a run of an earlier release continues as new. */
  async rouse(): Promise<void> {
    await this.wakeMonitor();
    await this.signalAgent(notifySignal, []).catch(this.onLostSignal);
  }

  async signalAgent<Args extends unknown[]>(signal: SignalDefinition<Args>, ...signalArgs: Args): Promise<void> {
    await callTemporal(this.link, () =>
      this.link.client.workflow.signalWithStart<Workflow, unknown[]>(fleetAgentType, {
        ...startOptions(this.link, this.agent),
        signal: signal.name,
        signalArgs,
      }),
    );
  }

  /**
   * Signals stored notifications without making the caller wait. Those that gather while one signal is in flight share
   * the next, since signals to one workflow queue up. A lost signal only delays: the rows are the outbox.
   */
  announce(items: readonly Notification[]): void {
    this.unsent.push(...items.map(toInboxItem));
    if (this.unsent.length > 0) this.sending ??= this.sendUnsent();
  }

  /** Like `announce`, but it fails if the signal is lost. */
  resend(notification: Notification): Promise<void> {
    return this.signalAgent(notifySignal, [toInboxItem(notification)]);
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
}
