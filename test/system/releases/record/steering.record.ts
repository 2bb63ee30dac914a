import { expect, it } from 'vitest';
import { standIn } from '../../../../sim/llm/index.js';
import { fleetForTest, type TestFleet } from '../../../support/fleet.js';
import {
  agentOf,
  allRead,
  files,
  handleOf,
  historiesOf,
  recording,
  replacementOf,
  saveJson,
  untilContinued,
} from './recording.js';

async function steerInstance(fleet: TestFleet) {
  const instance = await fleet.walk(await fleet.launch());
  const handle = handleOf(fleet, instance.workflow_id);
  await handle.signal('hold', '4h');
  await handle.signal('hold', 'nonsense');
  await handle.signal('release');
  await handle.signal('misspelt');
  await handle.signal('drain', 'too slow');
  await fleet.until(instance, 'draining');
  await fleet.report(instance, '/drained');
  await handle.result();
}

async function steerAgent(fleet: TestFleet) {
  const agent = agentOf(fleet);
  await agent.executeUpdate('applyConfig', { args: [{ min_rate: 31 }] });
  await expect(agent.executeUpdate('applyConfig', { args: [{ min_rat: 31 }] })).rejects.toThrow();
  await agent.signal('pause', { for: '2h', reason: 'maintenance' });
  await agent.signal('resume');
  await agent.signal('misspelt');
  await handleOf(fleet, fleet.ctx.temporal.names.monitor).signal('misspelt');
  await agent.executeUpdate('ask', { args: ['How is the fleet?'] });
  await allRead(fleet);
}

it("records people's signals and updates, good and bad", async () => {
  recording(files.histories('steering'));
  const fleet = await fleetForTest({ llm: standIn, market: { machines: 'manual' } });
  await steerInstance(fleet);
  await steerAgent(fleet);
  saveJson(files.histories('steering'), await historiesOf(fleet));
});

async function beginRollout(fleet: TestFleet, old) {
  const { id } = await fleet.api.replace({ instance: old.uuid });
  const replacement = await replacementOf(fleet, old);
  return { replacement, handle: handleOf(fleet, fleet.ctx.temporal.names.rollout(id)) };
}

it('records rollouts that halt, are cancelled in both ways, and continue as new', async () => {
  recording(files.histories('rollouts'));
  const fleet = await fleetForTest({ market: { machines: 'manual' } });
  const old = await fleet.walk(await fleet.launch());
  const endings = [
    ({ replacement }) => fleet.walk(replacement, 'bench_done', 5),
    () => fleet.api.cancelRollout(),
    ({ handle }) => handle.cancel(),
  ];
  for (const end of endings) {
    const begun = await beginRollout(fleet, old);
    await end(begun);
    await begun.handle.result();
    await fleet.until(begun.replacement, 'destroyed');
  }
  const { handle } = await beginRollout(fleet, old);
  await untilContinued(handle, async () => {
    await Promise.all(Array.from({ length: 20 }, () => handle.signal('misspelt')));
    await handle.query('__temporal_workflow_metadata');
  });
  await handle.query('__temporal_workflow_metadata');
  saveJson(files.histories('rollouts'), await historiesOf(fleet, 'rollout'));
});
