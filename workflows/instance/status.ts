import { setCurrentDetails, upsertSearchAttributes } from '@temporalio/workflow';
import { formatDph, formatUsd, markdownText } from '../../domain/format.js';
import type { InstanceStatus } from '../../domain/instance/report.js';
import { toIso } from '../../domain/time.js';
import { searchAttributeNames } from '../messages.js';

function describe(status: InstanceStatus): string {
  const { state, label, gpu, dph, deadlineMs, kill_cause, cost_usd, cost_at } = status;
  const reason = status.kill_reason ?? status.drain_reason;
  return [
    `${label}: **${state}**${deadlineMs === null ? '' : `, times out at ${toIso(deadlineMs)}`}`,
    ...(reason === null ? [] : [markdownText(kill_cause === null ? reason : `${kill_cause}: ${reason}`)]),
    `${markdownText(gpu)} at ${formatDph(dph)}. It had cost ${formatUsd(cost_usd)} by ${cost_at}.`,
  ].join('\n\n');
}

/** An instance workflow's copy of its row. Messages and steps read the row side by side, in any order. */
export class KnownStatus {
  current: InstanceStatus | null = null;

  constructor(private readonly searchable: boolean) {}

  /**
   * Runs an activity that reads the row, and keeps its answer unless a newer one came in the meantime. A lower
   * revision is otherwise believed: the database may have been restored from a backup.
   */
  async learn<T>(read: () => Promise<T>, statusIn: (result: T) => InstanceStatus): Promise<T> {
    const before = this.current;
    const result = await read();
    const status = statusIn(result);
    if (this.current === before || status.revision >= (this.current?.revision ?? 0)) this.show(status);
    return result;
  }

  refresh(read: () => Promise<InstanceStatus>): Promise<InstanceStatus> {
    return this.learn(read, (status) => status);
  }

  private show(status: InstanceStatus): void {
    const isNews = status.state !== this.current?.state || status.label !== this.current.label;
    this.current = status;
    setCurrentDetails(describe(status));
    if (!this.searchable || !isNews) return;
    upsertSearchAttributes(
      (['state', 'label', 'gpu'] as const).map((field) => ({
        key: { name: searchAttributeNames[field], type: 'KEYWORD' },
        value: status[field],
      })),
    );
  }
}
