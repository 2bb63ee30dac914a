import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/system/releases/record.ts'],
    globalSetup: 'test/support/global-setup.ts',
    testTimeout: 300_000,
  },
});
