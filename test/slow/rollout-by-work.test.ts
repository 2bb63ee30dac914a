import { expect, it, onTestFinished } from 'vitest';
import { outputOf } from '../support/command-line.js';
import { Container } from '../support/container.js';
import { eventually, fleetForTest } from '../support/fleet.js';
import { scriptedServer } from '../support/scripted-server.js';

const worker = (outcome: string) => `while sleep 0.5; do echo ${outcome} >>"$DROVER_TASKS"; done`;

it('halts a rollout to a worker that fails its tasks under the real runner, and finishes one to a sound worker', async () => {
  const webhook = await scriptedServer({ body: 'ok' });
  const fleet = await fleetForTest({
    market: { machines: 'manual' },
    env: { ALERT_WEBHOOK_URL: webhook.origin },
    settings: {
      bench_command: 'echo 7200',
      run_command: worker('done'),
      heartbeat_interval: '1s',
      demand_interval: '1s',
      probation: '10s',
    },
  });
  const drover = (...args: string[]) => outputOf(fleet.url, ...args);
  async function boot(place: number) {
    const rental = await eventually(() => fleet.market.rentals()[place] ?? Promise.reject(new Error('Not rented yet')));
    const container = new Container(rental.onstart ?? '', { ...rental.env, VAST_CONTAINERLABEL: `C.${rental.id}` });
    onTestFinished(() => container.remove());
    container.start();
  }
  const old = await fleet.launch();
  await boot(0);
  await eventually(async () => expect(await drover('health', old.label)).toMatch(/0 failed, by its own count/));

  await drover('config', 'set', `run_command=${worker('failed')}`);
  await drover('replace', '--outdated');
  await boot(1);
  await eventually(async () => expect(await drover('replace')).toMatch(/halted.*100% of its latest tasks failed/));
  await eventually(() => expect(fleet.market.live()).toEqual([fleet.rentalOf(old)]));
  await drover('config', 'undo');
  await eventually(() =>
    expect(webhook.requests.map(({ body }) => body.alert)).toMatchObject([
      { severity: 'critical', text: expect.stringContaining('drover config undo') },
      { ending: 'ended', resolved: false },
    ]),
  );

  await drover('replace', old.label);
  await boot(2);
  await eventually(async () => expect(await drover('replace')).toContain('done: 1 machine replaced'));
  const [, , replacement] = await fleet.api.instances();
  expect([replacement.state, replacement.proofs_failed, replacement.proofs_done > 0]).toEqual(['running', 0, true]);
});
