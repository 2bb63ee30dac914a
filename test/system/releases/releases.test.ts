import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { prepareFleet } from '../../support/fleet.js';
import { freePort } from '../../support/free-port.js';
import { scratchDir } from '../../support/servers.js';
import { filesOf, readGzippedJson, restoreInto, storedEnv, storedReleases, storedReplies } from './stored-release.js';

describe.each(storedReleases())('what drover %s stored', (release) => {
  const files = filesOf(release);

  it('opens whole, and its machines carry on', async () => {
    const stateFile = join(scratchDir(), 'market.json');
    copyFileSync(files.market, stateFile);
    const market = { machines: 'manual', stateFile, port: await freePort() };
    const fleet = await prepareFleet({ market, env: storedEnv });
    onTestFinished(() => fleet.close(), 60_000);
    await restoreInto(fleet, files);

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
      live.filter((each) => each !== running).map((each) => fleet.rentalOf(each).id),
    );
  });
});
