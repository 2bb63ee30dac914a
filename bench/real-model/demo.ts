import { setTimeout as sleep } from 'node:timers/promises';
import { DroverClient, type SettingsPatch } from '../../api/client.js';
import type { AgentRun } from '../../domain/agent/views.js';
import { formatDph, formatDuration, oneLine, plural } from '../../domain/format.js';
import { tuning } from '../../domain/planner/tuning.js';
import { minuteMs } from '../../domain/time.js';
import type { Closers } from '../../workers/closers.js';
import { findPorts } from '../../workers/embedded/ports.js';
import { startDrover, stopDrover, type Variables } from '../fleet/processes.js';

function describeRun({ run, path, actions, llm_calls, error, summary }: AgentRun): string {
  const done = actions.filter(({ outcome }) => outcome === 'done').length;
  const counts = `${plural(llm_calls, 'LLM call')}, ${done} of ${plural(actions.length, 'action')} done`;
  return `run ${run} (${path}, ${counts}): ${oneLine(`${summary} ${error ?? ''}`, 300)}`;
}

/** Watches the demo until it runs at its goal. It holds if that happens in time, with no limit passed on the way. */
export async function playDemo(
  env: Variables,
  settings: SettingsPatch,
  minutes: number,
  closers: Closers,
): Promise<{ holds: boolean; report: string }> {
  const ports = await findPorts({ operator: 0, node: 0 });
  const address = `127.0.0.1:${ports.operator}`;
  const listening = {
    DROVER_LISTEN: address,
    DROVER_NODE_LISTEN: String(ports.node),
    DROVER_TEMPORAL_PORT: '0',
    DROVER_TEMPORAL_UI_PORT: '0',
  };
  const starting = startDrover('up', { ...env, ...listening });
  closers.add(async () => stopDrover(await starting));
  await starting;
  const api = new DroverClient({ url: `http://${address}` });
  const { max_dph, max_instances } = await api.setConfig(settings);

  const startMs = Date.now();
  const peak = { dph: 0, machines: 0 };
  let shownRun = 0;
  for (;;) {
    await sleep(2000);
    const [{ dph, instances, running_proofs_hr, goal_proofs_hr }, runs] = await Promise.all([
      api.overview(),
      api.agentRuns({ limit: 20 }),
    ]);
    peak.dph = Math.max(peak.dph, dph);
    peak.machines = Math.max(
      peak.machines,
      Object.values(instances).reduce((sum, count) => sum + count, 0),
    );
    for (const run of runs.filter((each) => each.run > shownRun && each.path !== 'fast')) console.log(describeRun(run));
    shownRun = runs.at(-1)?.run ?? 0;

    // The planner leaves so small a gap open.
    const reached = running_proofs_hr >= (1 - tuning.smallGap) * goal_proofs_hr;
    const elapsedMs = Date.now() - startMs;
    if (!reached && elapsedMs < minutes * minuteMs) continue;
    const capacity = `${Math.round(running_proofs_hr)} of ${goal_proofs_hr} proofs/h after ${formatDuration(Math.round(elapsedMs / 1000))}`;
    const limits = `at most ${formatDph(peak.dph)} of ${formatDph(max_dph)} and ${peak.machines} of ${max_instances} machines`;
    return {
      holds: reached && peak.dph <= max_dph && peak.machines <= max_instances,
      report: `${capacity}, ${limits}`,
    };
  }
}
