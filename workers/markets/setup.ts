import { type Setup, type SetupProblem, setupProblems } from '../../adapters/runpod/setup.js';

/** For `drover doctor`. A market that takes whatever the settings allow has no entry. */
export const setupChecks: Partial<Record<string, (setup: Setup) => SetupProblem[]>> = { runpod: setupProblems };
