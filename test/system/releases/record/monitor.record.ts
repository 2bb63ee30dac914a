import { setTimeout as sleep } from 'node:timers/promises';
import { it } from 'vitest';
import { fleetForTest } from '../../../support/fleet.js';
import { files, handleOf, historiesOf, recording, saveJson, untilContinued } from './recording.js';

it('records a monitor that works until it continues as new, and its next run', async () => {
  recording(files.histories('monitor'));
  const fleet = await fleetForTest({ market: { machines: 'manual' }, settings: { monitor_interval: '100ms' } });
  const monitor = () => handleOf(fleet, fleet.ctx.temporal.names.monitor);
  await fleet.walk(await fleet.launch());
  fleet.market.inject('list-502', { times: 5 });
  await fleet.monitorPasses(6);
  await fleet.stop();
  await fleet.start();

  await untilContinued(monitor(), async () => {
    await monitor().signal('wake');
    await sleep(1000);
  });
  await fleet.monitorPasses(5);
  await fleet.stop();
  await fleet.start({ roles: ['api'] });
  await monitor().signal('wake');
  saveJson(files.histories('monitor'), await historiesOf(fleet, 'monitor'));
});
