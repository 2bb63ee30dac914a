import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';

// A process of its own, as drover's worker is. It tells its parent of each signal that reached the second activity.

Runtime.install({ logger: new DefaultLogger('ERROR') });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.argv[2] }),
  taskQueue: 'floor',
  workflowsPath: fileURLToPath(new URL('floor-workflows.ts', import.meta.url)),
  activities: { record: async () => {}, react: async () => void process.send?.('reacted') },
  maxCachedWorkflows: 1200,
});
process.on('disconnect', () => process.exit());
process.send?.('ready');
await worker.run();
