import { defineConfig } from 'vitest/config';

// `npm run record-release` takes fleets down every path of every workflow, and stores what that leaves behind.

export default defineConfig({
  test: {
    include: ['test/system/releases/record/*.record.ts'],
    globalSetup: 'test/support/global-setup.ts',
    testTimeout: 600_000,
  },
});
