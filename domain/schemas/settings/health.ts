import { duration, minutes } from './kinds.js';

export const healthSettings = {
  heartbeat_timeout: duration(minutes(10), 'How long a machine may stay silent, once it has sent a heartbeat.'),
};
