import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { describe, expect, it } from 'vitest';
import { workflowBundlePath } from '../../workers/package-files.js';
import { filesOf, readGzippedJson, storedReleases } from '../system/releases/stored-release.js';

Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging: { filter: 'ERROR' } } });

const bundle = readFileSync(workflowBundlePath, 'utf8');

async function replayErrors(histories, code = bundle) {
  const errors = [];
  const options = { workflowBundle: { code }, isolateExecutionTimeout: '1m' };
  for await (const { error, workflowId } of Worker.runReplayHistories(options, histories)) {
    if (error) errors.push(`${workflowId}: ${error.message}`);
  }
  return errors;
}

const startOf = ({ history }) => history.events[0].workflowExecutionStartedEventAttributes;
const continuedAsNew = ({ history }) => 'workflowExecutionContinuedAsNewEventAttributes' in history.events.at(-1);
const tasksOf = ({ history }) => history.events.flatMap((event) => event.workflowTaskStartedEventAttributes ?? []);

function altered(run, alter) {
  const copy = structuredClone(run);
  alter(copy);
  return copy;
}

describe.each(storedReleases())('the histories that drover %s recorded', (release) => {
  const { dir } = filesOf(release);
  const names = readdirSync(dir).filter((name) => name.startsWith('histories'));
  const recorded = Object.fromEntries(names.map((name) => [name, readGzippedJson(join(dir, name))]));

  it.each(names)('replay: %s', async (name) => {
    expect(recorded[name]).not.toEqual([]);
    expect(await replayErrors(recorded[name])).toEqual([]);
  });

  const types = ['instance', 'fleetAgent', 'monitor', ...(release === '0.1.0' ? [] : ['rollout'])];
  describe.each(types)('of the workflow %s', (type) => {
    const runs = Object.values(recorded)
      .flat()
      .filter((run) => startOf(run).workflowType.name === type);
    const [longRun] = runs.filter(continuedAsNew).sort((a, b) => a.history.events.length - b.history.events.length);

    it('hold a run that continued as new, and the run after it', () => {
      const { newExecutionRunId } = longRun.history.events.at(-1).workflowExecutionContinuedAsNewEventAttributes;
      expect(runs.map((run) => startOf(run).originalExecutionRunId)).toContain(newExecutionRunId);
    });

    it('would not replay if it took another step', async () => {
      const run = altered(longRun, ({ history }) => {
        const step = history.events.find((event) => event.activityTaskScheduledEventAttributes);
        step.activityTaskScheduledEventAttributes.activityType.name = 'somethingElse';
      });
      expect(await replayErrors([run])).toEqual([expect.stringMatching(/somethingElse/)]);
    });

    // A run continues as new when the server suggests it, or at a length of its own.
    it.each([
      ['earlier', (index: number) => index > 20, bundle],
      ['later', () => false, bundle.replace(/(?<=historyLength >= )\d{3}\b/g, '999')],
    ])('would not replay if it continued as new %s', async (_when, isSuggested, code) => {
      const run = altered(longRun, (copy) => {
        for (const [index, task] of tasksOf(copy).entries()) task.suggestContinueAsNew = isSuggested(index);
      });
      expect(await replayErrors([run], code)).toEqual([
        expect.stringMatching(/Nondeterminism|error in workflow machines/),
      ]);
    });
  });
});
