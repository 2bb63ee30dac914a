import { patched } from '@temporalio/workflow';

// This folder replays the runs that drover 0.1.0 began. Each takes the steps that its history has, in the same order,
// and continues as new on today's code at its first chance. Nothing here runs for long, and none of it may change.

const patch = 'after-0.1.0';

/** Asked as a workflow starts. True only while replaying a run that 0.1.0 began. */
export const isReleasedRun = (): boolean => !patched(patch);

/** True once the replay has caught up with what 0.1.0 recorded. */
export const mayHandOver = (): boolean => patched(patch);
