import { WorkflowUpdateFailedError } from '@temporalio/client';
import { DroverError } from '../../domain/errors.js';
import { markdownText } from '../../domain/format.js';
import type { InstanceNews, Report, Ruling } from '../../domain/instance/report.js';
import { type InstanceInput, instanceType, reportUpdate, wakeSignal } from '../../workflows/messages.js';
import { callTemporal, type TemporalLink, unlessGone } from './link.js';
import type { WorkflowStart } from './runs.js';
import { ensureSearchAttributes, type Searchable } from './search-attributes.js';

export class InstanceWorkflows {
  private searchable: Promise<Searchable> | null = null;

  constructor(private readonly link: TemporalLink) {}

  /** Asked again and again, because a replaced server has forgotten the attributes that running workflows set. */
  async checkSearchAttributes(): Promise<boolean> {
    this.searchable = ensureSearchAttributes(this.link);
    const { instance, fleet } = await this.readSearchable();
    return instance && fleet;
  }

  /** The value for the fleet's search attribute, or null where the namespace lacks it. */
  async searchableFleet(): Promise<string | null> {
    return (await this.readSearchable()).fleet ? this.link.names.fleet : null;
  }

  /** `isLaunch` is for an instance that has only just been launched. */
  async describeStart(uuid: string, summary: string, isLaunch: boolean): Promise<WorkflowStart> {
    const { instance: searchable, fleet } = await this.readSearchable();
    const input: InstanceInput = {
      uuid,
      searchable,
      fleet: fleet ? this.link.names.fleet : null,
      ...(isLaunch && { isLaunch }),
    };
    const workflowId = this.link.names.instance(uuid);
    return { type: instanceType, workflowId, summary: markdownText(summary), args: [input] };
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

  /** Those of `uuids` whose workflow is not listed as running. The list lags, so read its fate before acting. */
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

  /** Only a yes is remembered. A no may have come from a passing failure. */
  private async readSearchable(): Promise<Searchable> {
    this.searchable ??= ensureSearchAttributes(this.link);
    const searchable = await this.searchable;
    if (!searchable.instance) this.searchable = null;
    return searchable;
  }

  private handle(uuid: string): ReturnType<TemporalLink['client']['workflow']['getHandle']> {
    return this.link.client.workflow.getHandle(this.link.names.instance(uuid));
  }
}
