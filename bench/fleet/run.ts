import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { privateTemporal } from '../../test/support/private-temporal.js';
import { privatePostgres } from '../../test/support/real-postgres.js';
import { Closers } from '../../workers/closers.js';
import { measureFloods, measureHistory } from './crowding.js';
import { type DroverSubject, startSubject } from './drover.js';
import { startFloor } from './floor.js';
import { commandSeconds, cpuSeconds, peakMemoryMb, startDrover, stopDrover } from './processes.js';
import { latencyMs, percentile, type Subject, show, transitionsPerSecond } from './subject.js';

const { values } = parseArgs({
  options: {
    instances: { type: 'string', default: '1000' },
    only: { type: 'string', default: 'floor,fleet,start,flood,history' },
  },
});
const size = Number(values.instances);
const heartbeatSeconds = 30;

async function using<T>(work: (closers: Closers) => Promise<T>): Promise<T> {
  const closers = new Closers();
  return work(closers).finally(() => closers.closeAll());
}

async function measureTransitions(name: string, subject: Subject) {
  const latency = await latencyMs(subject);
  show(`${name}: report to agent, median`, latency, 'ms');
  const few = await subject.grow(size / 10);
  const rateOfFew = await transitionsPerSecond(subject, few, 3);
  show(`${name}: transitions over ${few.length} instances`, rateOfFew, '/s');
  await subject.retire(few);
  const instances = await subject.grow(size);
  const rate = await transitionsPerSecond(subject, instances, 3);
  show(`${name}: transitions over ${size} instances`, rate, '/s');
  show(`${name}: time per transition, ${size} against ${few.length}`, rateOfFew / rate, 'x');
  return { latency, rate, instances };
}

/** One round of heartbeats, evenly spread. */
async function beatOnce(drover: DroverSubject, instances: number[]): Promise<void> {
  const beats = instances.map((instance, index) =>
    sleep((index * heartbeatSeconds * 1000) / instances.length).then(() => drover.heartbeat(instance)),
  );
  await Promise.all(beats);
}

async function measureRest(drover: DroverSubject, instances: number[]): Promise<void> {
  await transitionsPerSecond(drover, instances, 1);
  show('drover: notifications lost', await drover.lostReports(), '');
  await drover.api.setConfig({ target_proofs_hr: size * 100 });
  await beatOnce(drover, instances);

  const cpu = (): number => drover.processes.reduce((sum, child) => sum + cpuSeconds(child.pid), 0);
  const [cpuBefore, startMs] = [cpu(), performance.now()];
  for (const _round of [1, 2]) await beatOnce(drover, instances);
  show(
    `drover: API and worker with ${size} running and heartbeats`,
    (100_000 * (cpu() - cpuBefore)) / (performance.now() - startMs),
    '% of a core',
  );

  const beating = beatOnce(drover, instances);
  const times: number[] = [];
  while (times.length < 60) {
    const askedMs = performance.now();
    await drover.api.request('GET', '/api/dashboard');
    times.push(performance.now() - askedMs);
    await sleep(400);
  }
  await beating;
  show('drover: /api/dashboard, p95', percentile(times, 0.95), 'ms');
  show("drover: the worker's peak memory", peakMemoryMb(drover.processes[0]?.pid), 'MB');
}

async function measureFleet(closers: Closers): Promise<void> {
  const [temporal, postgres] = [await privateTemporal(), await privatePostgres()];
  closers.add(temporal.remove);
  closers.add(postgres.remove);
  const floor = !values.only.includes('floor')
    ? null
    : await using(async (own) => {
        const subject = await startFloor(temporal.address, own);
        const figures = await measureTransitions('floor', subject);
        await subject.retire(figures.instances);
        return figures;
      });
  if (!values.only.includes('fleet')) return;
  const drover = await startSubject({ TEMPORAL_ADDRESS: temporal.address, DATABASE_URL: postgres.url }, closers);
  const { latency, rate, instances } = await measureTransitions('drover', drover);
  if (floor !== null) {
    show('drover against the floor: latency', latency / floor.latency, 'x');
    show('drover against the floor: transitions a second', rate / floor.rate, 'x');
  }
  await measureRest(drover, instances);
}

async function measureStart(closers: Closers): Promise<void> {
  const drover = await startSubject(null, closers);
  await transitionsPerSecond(drover, await drover.grow(20), 4);
  const statusSeconds = Array.from({ length: 9 }, () => commandSeconds(['status'], drover.env));
  show('drover status, median', percentile(statusSeconds, 0.5), 's');
  await Promise.all(drover.processes.map(stopDrover));
  const startSeconds: number[] = [];
  while (startSeconds.length < 3) {
    const startMs = performance.now();
    const child = await startDrover('up', drover.env);
    await drover.api.request('GET', '/readyz');
    startSeconds.push((performance.now() - startMs) / 1000);
    await stopDrover(child);
  }
  show('drover up on embedded data with 20 instances, until ready, median', percentile(startSeconds, 0.5), 's');
}

console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}`);
if (/floor|fleet/.test(values.only)) await using(measureFleet);
if (values.only.includes('start')) await using(measureStart);
if (values.only.includes('flood')) await using(measureFloods);
if (values.only.includes('history')) await using(measureHistory);
