import { expect, it, onTestFinished } from 'vitest';
import { Container, untilFile } from '../../support/container.js';
import { eventually, fleetForTest } from '../../support/fleet.js';

const secret = 'queue-password-123';

const commands = {
  params_command: `echo params >>steps; echo "logging in with $QUEUE_PASSWORD"; ${untilFile('downloaded')}`,
  bench_command: `echo bench >>steps; ${untilFile('measured')}
    printf '=== Batch Summary ===\\ncompleted: 12\\nthroughput:    1.132 proofs/min (53.0s/proof)\\n'`,
  run_command: `echo run >>steps
    trap 'echo finishing; ${untilFile('finished')}; echo "last proof done"; exit' TERM
    sleep 600 & wait`,
};

it('takes a machine from boot to drained with the real runner, through restarts of both', async () => {
  const fleet = await fleetForTest({
    market: { machines: 'manual' },
    settings: { ...commands, heartbeat_interval: 1 },
    env: { DROVER_NODE_ENV_QUEUE_PASSWORD: secret },
  });
  const instance = await fleet.launch();
  const { onstart, env, id } = fleet.rentalOf(instance);
  const container = new Container(onstart ?? '', { ...env, VAST_CONTAINERLABEL: `C.${id}` });
  onTestFinished(() => container.remove());
  const untilSteps = (...steps: string[]) =>
    eventually(() => expect(container.read('steps')).toBe(`${steps.join('\n')}\n`));
  const log = async (): Promise<string> => (await fleet.api.logs(instance.label)).map((line) => line.text).join('\n');
  await fleet.api.setConfig({ run_command: 'echo for later machines only >>steps' });

  container.start();
  await untilSteps('params');
  await fleet.stop();
  container.write('downloaded');
  await untilSteps('params', 'bench');
  container.kill();
  container.start();
  await untilSteps('params', 'bench', 'bench');
  container.write('measured');
  await fleet.start();
  expect(await fleet.until(instance, 'running')).toMatchObject({ bench_rate: 67.92 });

  container.kill();
  container.start();
  await untilSteps('params', 'bench', 'bench', 'run', 'run');
  await fleet.api.kill(instance.label, { drain: true });
  await eventually(async () => expect(await log()).toContain('finishing'));
  expect(fleet.market.live()).toHaveLength(1);
  container.write('finished');

  expect((await fleet.until(instance, 'destroyed')).kill_reason).toContain('drained in');
  await eventually(() => expect(container.hasExited).toBe(true));
  expect(await log()).toMatch(/logging in with \[secret\][\s\S]*last proof done/);
});
