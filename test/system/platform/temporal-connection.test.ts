import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { connectTemporal } from '../../../adapters/temporal/connect.js';
import { privateTemporal } from '../../support/private-temporal.js';

it('fails a call that is being retried when its connection closes, and throws nothing else', async () => {
  const temporal = await privateTemporal();
  onTestFinished(temporal.remove);
  const { connection, close } = await connectTemporal({ address: temporal.address });
  await temporal.stop();

  const outcome = connection.workflowService.getSystemInfo({}).catch((error) => error);
  await sleep(300);
  await close();
  expect(await outcome).toMatchObject({ message: expect.stringMatching(/UNAVAILABLE|CANCELLED/) });
});
