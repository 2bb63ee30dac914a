// What the operator API answers. Times are RFC 3339 in UTC.

export type * from './replies/fleet.js';
export type * from './replies/instances.js';
export type * from './replies/market.js';
export type * from './replies/settings.js';

export interface Page {
  limit?: number;
  /** The id, or an instance's uuid, of the row before which to list. */
  before?: string | number;
}
