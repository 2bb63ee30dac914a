import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Vitest starts the largest files first. The chaos test is the smallest and takes the longest, mostly waiting. */
class ChaosFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isChaos = ({ moduleId }: TestSpecification): number => Number(moduleId.endsWith('/chaos.test.ts'));
    return (await super.sort(files)).sort((a, b) => isChaos(b) - isChaos(a));
  }
}

const onServers = { globalSetup: 'test/support/global-setup.ts', testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    // An idle fleet still costs CPU, so on two cores more files at a time only slow each other down.
    maxWorkers: 3,
    sequence: { sequencer: ChaosFirst },
    // Loading drover's modules takes seconds, so the files of the quick tiers share them.
    projects: [
      { test: { name: 'unit', isolate: false, include: ['test/unit/**/*.test.ts'], testTimeout: 60_000 } },
      { test: { name: 'system', isolate: false, include: ['test/system/**/*.test.ts'], ...onServers } },
      { test: { name: 'slow', include: ['test/slow/**/*.test.ts'], ...onServers, testTimeout: 300_000 } },
      // What does not fit into CI's 25 minutes.
      { test: { name: 'long', include: ['test/long/**/*.test.ts'], ...onServers, testTimeout: 300_000 } },
    ],
  },
});
