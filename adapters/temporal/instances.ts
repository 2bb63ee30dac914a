import { WorkflowUpdateFailedError } from '@temporalio/client';
import { DroverError } from '../../domain/errors.js';
import { markdownText } from '../../domain/format.js';
import type { InstanceNews, Report } from '../../domain/instance/report.js';
import { type InstanceInput, instanceType, type Ruling, reportUpdate, wakeSignal } from '../../workflows/messages.js';
import { callTemporal, type TemporalLink, unlessGone } from './link.js';
import { ensureSearchAttributes } from './search-attributes.js';

/** `missing` is no evidence about the machine: the server may be new, or the start may have been lost. */
export type WorkflowFate = 'running' | 'terminated' | 'closed' | 'missing';

export class InstanceWorkflows {
  private searchable: Promise<boolean> | null = null;

  constructor(private readonly link: TemporalLink) {}

  /** Asked again and again, because a replaced server has forgotten the attributes that running workflows set. */
  async checkSearchAttributes(): Promise<boolean> {
    const searchable = await ensureSearchAttributes(this.link);
    this.searchable = Promise.resolve(searchable);
    return searchable;
  }

  /** Does nothing if it is running already. */
  async start(uuid: string, summary: string): Promise<void> {
    const { client, names } = this.link;
    this.searchable ??= ensureSearchAttributes(this.link);
    const input: InstanceInput = { uuid, searchable: await this.searchable };
    await callTemporal(this.link, () =>
      client.workflow.start(instanceType, {
        workflowId: names.instance(uuid),
        taskQueue: names.taskQueue,
        workflowIdConflictPolicy: 'USE_EXISTING',
        staticSummary: markdownText(summary),
        args: [input],
      }),
    );
  }

  /** False when no workflow is running. It never starts one: that would hide a termination. */
  async wake(uuid: string, news: InstanceNews): Promise<boolean> {
    return (await callTemporal(this.link, () => unlessGone(this.handle(uuid).signal(wakeSignal, news)))) !== null;
  }

  /** Null when no workflow is running. */
  async report(uuid: string, report: Report): Promise<Ruling | null> {
    const update = (): Promise<Ruling | null> =>
      unlessGone(this.handle(uuid).executeUpdate(reportUpdate, { args: [report] }));
    try {
      return await callTemporal(this.link, update, 25_000);
    } catch (error) {
      if (error instanceof DroverError) throw error;
      const why = error instanceof WorkflowUpdateFailedError ? 'could not be recorded' : 'reached no worker in time';
      throw new DroverError('unavailable', `The report ${why}. Send it again.`);
    }
  }

  async fate(uuid: string): Promise<WorkflowFate> {
    const description = await callTemporal(this.link, () => unlessGone(this.handle(uuid).describe()));
    if (description === null) return 'missing';
    const { name } = description.status;
    if (name === 'TERMINATED') return 'terminated';
    return name === 'RUNNING' || name === 'CONTINUED_AS_NEW' ? 'running' : 'closed';
  }

  /** Those of `uuids` whose workflow is not listed as running. The list lags, so ask `fate` before acting. */
  async unlisted(uuids: readonly string[]): Promise<string[]> {
    if (uuids.length === 0) return [];
    const { client, names } = this.link;
    const query = `TaskQueue = '${names.taskQueue}' AND ExecutionStatus = 'Running'`;
    const running = new Set<string>();
    const list = async (): Promise<void> => {
      for await (const { workflowId } of client.workflow.list({ query, pageSize: 1000 })) running.add(workflowId);
    };
    await callTemporal(this.link, list, 30_000);
    return uuids.filter((uuid) => !running.has(names.instance(uuid)));
  }

  private handle(uuid: string): ReturnType<TemporalLink['client']['workflow']['getHandle']> {
    return this.link.client.workflow.getHandle(this.link.names.instance(uuid));
  }
}
