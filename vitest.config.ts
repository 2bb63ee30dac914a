import { defineConfig } from 'vitest/config';

const onServers = { globalSetup: 'test/support/global-setup.ts', testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    // System tests mostly wait for timers, so even two cores carry four files at a time.
    maxWorkers: 4,
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 60_000 } },
      { test: { name: 'system', include: ['test/system/**/*.test.ts'], ...onServers } },
      { test: { name: 'slow', include: ['test/slow/**/*.test.ts'], ...onServers, testTimeout: 300_000 } },
    ],
  },
});
