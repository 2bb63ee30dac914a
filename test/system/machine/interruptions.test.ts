import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { offerRow } from '../../../sim/vast/index.js';
import { Container, untilFile } from '../../support/container.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';

const releasedRunner = gunzipSync(readFileSync('test/fixtures/releases/0.1.0/runner.sh.gz')).toString();

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startFleet({
    market: { machines: 'manual', offers: [1, 2, 3, 4].map((id) => offerRow({ id, usdPerGbMonth: 0.288 })) },
    settings: {
      params_command: 'echo params >>steps',
      bench_command: `echo bench >>steps; ${untilFile('measured')}; echo 100`,
      run_command: `echo run >>steps; trap 'echo drained >>steps; exit' TERM; sleep 600 & wait`,
      heartbeat_interval: 1,
      monitor_interval: 1,
      max_bid_instances: 2,
      max_parked: 2,
    },
  });
});
afterAll(() => fleet.close());

/** The machine of a launch, with the runner that it fetches or the one that it has kept from 0.1.0. */
async function boot(request, runner, onTestFinished) {
  const instance = await fleet.api.deploy(request);
  const { onstart, env, id } = fleet.rentalOf(instance);
  const container = new Container(onstart, { ...env, VAST_CONTAINERLABEL: `C.${id}` });
  onTestFinished(() => container.remove());
  if (runner !== null) container.write('state/runner.sh', runner);
  const untilSteps = (steps) =>
    eventually(() => expect(container.read('steps').trim().split('\n').join(' ')).toBe(steps));
  return { instance, id, container: container.start(), untilSteps };
}

const runners = [
  ["today's runner", null, 0],
  ['the runner of 0.1.0', releasedRunner, 2],
];

it.concurrent.for(runners)(
  'carries a bid on from its last finished step, with %s',
  async ([, runner, first], { onTestFinished }) => {
    const { instance, id, container, untilSteps } = await boot(
      { offer_id: first + 1, bid_dph: 0.5 },
      runner,
      onTestFinished,
    );
    async function loseAndWin() {
      container.kill();
      fleet.market.outbid(id);
      await fleet.until(instance, 'outbid');
      fleet.market.freeGpus(id);
      container.start();
    }
    await untilSteps('params bench');
    await fleet.until(instance, 'params_done');
    await loseAndWin();
    await untilSteps('params bench bench');
    await fleet.until(instance, 'params_done');
    container.write('measured');
    await fleet.until(instance, 'running');

    await loseAndWin();
    await untilSteps('params bench bench run run');
    expect((await fleet.until(instance, 'running')).interruptions).toHaveLength(2);
  },
);

it.concurrent.for(runners)(
  'parks a machine and puts it back to work, with %s',
  async ([, runner, first], { onTestFinished }) => {
    const { instance, id, container, untilSteps } = await boot({ offer_id: first + 2 }, runner, onTestFinished);
    container.write('measured');
    await fleet.until(instance, 'running');
    await fleet.api.park(instance.uuid);
    await fleet.until(instance, 'parked');
    await untilSteps('params bench run drained');
    container.kill();

    fleet.market.takeGpus(id);
    await fleet.api.unpark(instance.uuid);
    expect((await fleet.until(instance, 'parked')).unpark_refused_at).toEqual(expect.any(String));
    fleet.market.freeGpus(id);
    await fleet.api.unpark(instance.uuid);
    await eventually(() => expect(fleet.rentalOf(instance).status.intended).toBe('running'));
    container.start();
    await fleet.until(instance, 'running');
    await untilSteps('params bench run drained run');
    expect(container.hasExited).toBe(false);
  },
);
