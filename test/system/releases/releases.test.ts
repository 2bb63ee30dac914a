import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { describe, expect, it, onTestFinished } from 'vitest';
import { restore } from '../../../workers/backup.js';
import { readEnvironment } from '../../../workers/environment.js';
import { workflowBundlePath } from '../../../workers/package-files.js';
import { prepareFleet } from '../../support/fleet.js';
import { freePort } from '../../support/free-port.js';
import { execute, scratchDir } from '../../support/servers.js';
import { filesOf, readGzippedJson, storedReleases, storedReplies } from './stored-release.js';

async function replayErrors(histories) {
  const errors = [];
  for await (const { error, workflowId } of Worker.runReplayHistories(
    { workflowBundle: { codePath: workflowBundlePath } },
    histories,
  )) {
    if (error) errors.push(`${workflowId}: ${error.message}`);
  }
  return errors;
}

const typeOf = ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name;

describe.each(storedReleases())('what drover %s stored', (release) => {
  const files = filesOf(release);

  // This comes first because a process has one Temporal runtime, which drover must be the one to install.
  it('opens whole, and its machines carry on', async () => {
    const stateFile = join(scratchDir(), 'market.json');
    copyFileSync(files.market, stateFile);
    const market = { machines: 'manual', stateFile, port: await freePort() };
    const fleet = await prepareFleet({ market, env: { DROVER_FLEET: 'stored' } });
    onTestFinished(() => fleet.close(), 60_000);
    await restore(readEnvironment(fleet.env, fleet.env.DROVER_DATA_DIR), files.backup, false);
    await execute(fleet.env.DATABASE_URL, `update fleet set vast_origin = '${fleet.market.url}'`);

    await fleet.start({ roles: ['api'] });
    expect(await storedReplies(fleet)).toMatchObject(readGzippedJson(files.replies));
    await fleet.stop();

    await fleet.start();
    const live = await fleet.api.instances({ live: true });
    const [running, starting] = ['running', 'registered'].map((state) => live.find((each) => each.state === state));
    expect((await fleet.walk(starting)).state).toBe('running');
    await fleet.api.kill(running.uuid);
    await fleet.until(running, 'destroyed');
    expect(fleet.market.live().map((rental) => rental.id)).toEqual(
      live.filter((each) => each !== running).map((each) => each.vast_id),
    );
  });

  it('replays, for every workflow', async () => {
    const histories = readGzippedJson(files.histories);
    expect(new Set(histories.map(typeOf))).toEqual(new Set(['instance', 'fleetAgent', 'monitor']));
    expect(await replayErrors(histories)).toEqual([]);
  });

  it('would not replay if a workflow took another step', async () => {
    const instance = readGzippedJson(files.histories).find((each) => typeOf(each) === 'instance');
    const altered = JSON.parse(JSON.stringify(instance).replace('"rentMachine"', '"somethingElse"'));
    expect(await replayErrors([altered])).toEqual([expect.stringMatching(/somethingElse/)]);
  });
});
