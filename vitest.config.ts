import { defineConfig } from 'vitest/config';

const onServers = { globalSetup: 'test/support/global-setup.ts', testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    // An idle fleet still costs CPU, so on two cores more files at a time only slow each other down.
    maxWorkers: 3,
    // Loading drover's modules takes seconds, so the files of the quick tiers share them.
    projects: [
      { test: { name: 'unit', isolate: false, include: ['test/unit/**/*.test.ts'], testTimeout: 60_000 } },
      { test: { name: 'system', isolate: false, include: ['test/system/**/*.test.ts'], ...onServers } },
      { test: { name: 'slow', include: ['test/slow/**/*.test.ts'], ...onServers, testTimeout: 300_000 } },
    ],
  },
});
