import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import type { Closers } from '../../workers/closers.js';
import { inParallel, type Subject, until } from './subject.js';

export async function startFloor(address: string, closers: Closers): Promise<Subject> {
  const worker = fork(fileURLToPath(new URL('floor-worker.ts', import.meta.url)), [address], {
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  closers.add(() => worker.kill('SIGKILL'));
  await once(worker, 'message');
  const connection = await Connection.connect({ address });
  closers.add(() => connection.close());
  const { workflow } = new Client({ connection });

  let [started, sent, reacted, reactedAtMs] = [0, 0, 0, 0];
  let agentId = '';
  worker.on('message', () => {
    reacted += 1;
    reactedAtMs = performance.now();
  });
  const handle = (instance: number) => workflow.getHandle(`floor-${instance}`);

  return {
    async grow(count) {
      // A new agent for each batch, since this one never continues as new.
      agentId = `floor-agent-${started}`;
      await workflow.start('bareAgent', { workflowId: agentId, taskQueue: 'floor' });
      const instances = Array.from({ length: count }, () => started++);
      await inParallel(instances, (n) =>
        workflow.start('bareInstance', { workflowId: `floor-${n}`, taskQueue: 'floor', args: [agentId] }),
      );
      await inParallel(instances, (n) => handle(n).query('__stack_trace'));
      return instances;
    },
    async report(instance) {
      sent += 1;
      await handle(instance).executeUpdate('report');
    },
    async heard() {
      await until(() => reacted >= sent, "the floor's signals");
      return reactedAtMs;
    },
    async retire(instances) {
      await inParallel(instances, (instance) => handle(instance).terminate());
      await workflow.getHandle(agentId).terminate();
    },
  };
}
