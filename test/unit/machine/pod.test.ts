import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, it, type TestContext } from 'vitest';
import { assembleRunner } from '../../../adapters/runner/script.js';
import { identityScript, selfDestructScript, startCommand } from '../../../adapters/runpod/pod-scripts.js';
import { bootstrapScript } from '../../../domain/instance/bootstrap.js';
import { defaultSettings } from '../../../domain/schemas/settings/index.js';
import type { RunPodOptions } from '../../../sim/runpod/index.js';
import { Container } from '../../support/container.js';
import { simulatedRunPod } from '../runpod/simulated.js';
import { type Commands, NodeStandIn } from './node-stand-in.js';
import { until } from './rented.js';

/** It would fail any start command that was handed to it as arguments. */
const imageEntrypoint = ['/bin/false'];

/** `state/` is the pod's mount, so the list of steps outlives a restart. */
const steps: Commands = {
  params: 'echo params >>state/steps; echo weights >model',
  bench: 'echo bench >>state/steps; echo 50',
  run: 'echo "run with $(cat model)$RUNPOD_API_KEY$DROVER_NODE_TOKEN" >>state/steps; sleep 600',
};

/** Rents a pod through the adapter, and runs what RunPod was told to run. */
async function rentPod(
  { onTestFinished }: TestContext,
  options: RunPodOptions = {},
  { onstart, orphan_timeout = 2 }: { onstart?: string; orphan_timeout?: number } = {},
) {
  const { market, runPod, rent } = await simulatedRunPod(options, onTestFinished);
  const node = await new NodeStandIn(steps, `${runPod.selfDestructScript}\n${runPod.identityScript}`).start();
  const pod = await rent({
    env: node.variables,
    onstart: onstart ?? bootstrapScript({ ...defaultSettings, orphan_timeout }, runPod.selfDestructScript),
  });
  const container = new Container(market.commandOf(pod.id, imageEntrypoint), market.environmentOf(pod.id));
  onTestFinished(async () => {
    await container.remove();
    node.close();
  });
  const done = () => container.read('state/steps').split('\n').filter(Boolean);
  return { market, node, pod, container, done };
}

describe.concurrent('the runner in a pod', { timeout: 90_000 }, () => {
  it("starts whatever the image's entrypoint, downloads again after a restart, and stays drained", async (test) => {
    const { node, pod, container, done } = await rentPod(test);
    container.startAsPod();
    await until(() => node.state === 'running');
    test.expect(node.last('/register')).toMatchObject({ label: `R.${pod.id}` });
    test.expect(container.read('state/env')).not.toContain(pod.apiKey);

    container.terminate();
    await until(() => done().length === 5);
    test.expect(done()).toEqual(['params', 'bench', 'run with weights', 'params', 'run with weights']);

    node.state = 'draining';
    await until(() => node.last('/drained'));
    await sleep(1500);
    test.expect([container.starts, done().length]).toEqual([2, 5]);
  });

  it('terminates an orphaned pod where its own key may', async (test) => {
    const { node, pod, container } = await rentPod(test, { podKeyMay: 'terminate' });
    node.heartbeatReply = { running_orphan_timeout: 2 };
    container.startAsPod();
    await until(() => node.state === 'running' && container.read('state/saved/RUNNING_ORPHAN_TIMEOUT') === '2\n');
    node.override = [502, 'Bad Gateway'];
    await until(() => pod.destroyedAtMs !== null);
    test.expect(pod.destroyedBy).toBe('itself');
  });

  it('stops a pod that never gets its runner and may not terminate itself, however often it restarts', async (test) => {
    const { node, pod, container } = await rentPod(test, { podKeyMay: 'stop' }, { orphan_timeout: 4 });
    node.override = [502, 'Bad Gateway'];
    container.startAsPod();
    // Each life ends at its first wait, which is a second of the four.
    while (pod.status !== 'EXITED') {
      const waited = container.read('state/waited');
      await until(() => pod.status === 'EXITED' || ![waited, ''].includes(container.read('state/waited')));
      container.terminate();
    }
    test.expect([pod.destroyedAtMs, container.starts > 1]).toEqual([null, true]);
  });

  it("keeps the pod up after the fleet's own onstart has left a worker, and restarts one that failed", async (test) => {
    const onstart =
      '[[ -e state/tried ]] || { mkdir -p state; touch state/tried; exit 3; }; (sleep 1; echo up >worker) &';
    const { container } = await rentPod(test, {}, { onstart });
    container.startAsPod();
    await until(() => container.read('worker') === 'up\n');
    test.expect(container.starts).toBe(2);
  });
});

const selfDestruct = selfDestructScript('http://127.0.0.1:9');

it.skipIf(spawnSync('shellcheck', ['--version']).status !== 0).for([
  ['first process', `#!/bin/sh\n${startCommand('').cmd[0]}`],
  ['bootstrap', bootstrapScript(defaultSettings, selfDestruct)],
  ['runner', assembleRunner('runner', `${selfDestruct}\n${identityScript}`)],
])("passes shellcheck, if that is installed: a pod's %s", ([, input], { expect }) => {
  expect(spawnSync('shellcheck', ['-'], { input, encoding: 'utf8' })).toMatchObject({ status: 0, stdout: '' });
});
