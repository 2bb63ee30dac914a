// Bundles the workflows ahead of time, which spares every worker a webpack run at its start.
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import writeFileAtomic from 'write-file-atomic';

const { code } = await bundleWorkflowCode({
  workflowsPath: resolve('workflows/index.ts'),
  workflowInterceptorModules: [resolve('workflows/interceptors.ts')],
  // These hold no state of a workflow, and each of a thousand workflows would otherwise load its own copy.
  preloadModules: ['@temporalio/common', '@temporalio/workflow'],
  logger: new DefaultLogger('ERROR'),
});
await writeFileAtomic('dist/workflow-bundle.js', code);
