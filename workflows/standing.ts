import { setCurrentDetails, upsertSearchAttributes } from '@temporalio/workflow';
import { formatDph, markdownText } from '../domain/format.js';
import type { InstanceStatus } from '../domain/instance/report.js';
import { toIso } from '../domain/time.js';
import { searchAttributeNames } from './messages.js';

/** An instance workflow's copy of its row. Handlers and the main loop read the row side by side, in any order. */
export class KnownStanding {
  current: InstanceStatus | null = null;

  constructor(private readonly searchable: boolean) {}

  /**
   * Runs an activity that reads the row, and keeps its answer unless a newer one came in the meantime. A lower
   * revision is otherwise believed: the database may have been restored from a backup.
   */
  async learn<T>(read: () => Promise<T>, toInstanceStatus: (result: T) => InstanceStatus): Promise<T> {
    const before = this.current;
    const result = await read();
    const standing = toInstanceStatus(result);
    if (this.current === before || standing.revision >= (this.current?.revision ?? 0)) this.show(standing);
    return result;
  }

  refresh(read: () => Promise<InstanceStatus>): Promise<InstanceStatus> {
    return this.learn(read, (standing) => standing);
  }

  private show(standing: InstanceStatus): void {
    const { state, label, gpu, dph, deadlineMs } = standing;
    const isNews = state !== this.current?.state || label !== this.current.label;
    this.current = standing;
    const due = deadlineMs === null ? '' : `, times out at ${toIso(deadlineMs)}`;
    setCurrentDetails(`${label}: **${state}**${due}\n\n${markdownText(gpu)} at ${formatDph(dph)}`);
    if (!this.searchable || !isNews) return;
    upsertSearchAttributes(
      (['state', 'label', 'gpu'] as const).map((field) => ({
        key: { name: searchAttributeNames[field], type: 'KEYWORD' },
        value: standing[field],
      })),
    );
  }
}
