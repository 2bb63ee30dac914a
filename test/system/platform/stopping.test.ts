import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { eventually, prepareFleet } from '../../support/fleet.js';

it('stops without an error in the log while a request still waits', async () => {
  const fleet = await prepareFleet();
  onTestFinished(() => fleet.close());
  // With no worker to answer, it looks at the database again and again.
  await fleet.start({ roles: ['api'] });
  const waiting = fleet.api.say('Hello', '1m').catch(() => {});
  await eventually(async () => expect(await fleet.api.audit()).toMatchObject([{ action: 'say' }]));

  const before = fleet.log.length;
  await Promise.all([fleet.stop(), waiting]);
  await sleep(1000);
  expect(fleet.log.slice(before).filter((line) => / (error|warn) /.test(line))).toEqual([]);
});
