import { amount, choice, count, days, duration, hours, minutes } from './kinds.js';

export const healthSettings = {
  heartbeat_timeout: duration(minutes(10), 'How long a machine may stay silent, once it has sent a heartbeat.'),
  heartbeat_interval: duration(30, 'How often the runner reports, up to a quarter of heartbeat_timeout.', {
    max: minutes(10),
  }),
  download_grace: duration(minutes(30), 'Time beyond params_timeout for a download that will finish within it.', {
    min: 0,
  }),
  hardware_check: choice(
    ['enforce', 'warn'],
    'Whether a machine that falls short of its offer, or loses a GPU, is killed or only reported.',
  ),
  slow_share: amount(0.3, 'A machine below this share of its benchmark while work waits is killed. 0 never kills.', {
    max: 1,
  }),
  slow_window: duration(hours(1), 'The least time with work waiting over which a machine is judged slow.', {
    max: days(1),
  }),
  fleet_fault_grace: duration(hours(1), 'How long nothing is killed when most of the fleet fails at once.', { min: 0 }),
  orphan_timeout: duration(minutes(30), 'A starting machine that cannot reach drover for this long destroys itself.', {
    min: 1,
  }),
  running_orphan_timeout: duration(null, 'The same for a running machine. Unset, it keeps working.', { min: 1 }),
  max_log_lines: count(10_000, 'The log lines kept for each instance.', { min: 100, max: 100_000 }),
  cordon_settle: duration(35, 'How long a Curio node may take to notice its cordon.', { min: 0, max: minutes(10) }),
  demand_interval: duration(minutes(1), 'How often the source of demand is read.', { max: minutes(5) }),
};
