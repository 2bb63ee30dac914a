// The shapes of drover 0.1.0's replies, written out so that they stay as they were.
export type * from './agent.js';
export type * from './fleet.js';
export type * from './instances.js';
export type * from './market.js';
export type * from './settings.js';
