import { amount, choice, count, days, duration, hours, minutes } from './kinds.js';

export const goalSettings = {
  target_proofs_hr: amount(0, 'The capacity to hold, in proofs an hour. The ceiling when scaling is demand.', {
    max: 1_000_000_000,
  }),
  scaling: choice(['target', 'demand'], 'Hold the target, or follow demand between min_proofs_hr and the target.'),
  min_proofs_hr: amount(0, 'The floor when scaling is demand.', { max: 1_000_000_000 }),
  outside_proofs_hr: amount(
    null,
    "The capacity of workers that take from the same queue but are not the fleet's. Unset, it is measured.",
    { max: 1_000_000_000 },
  ),
  shortfall_patience: duration(
    hours(2),
    'Alert when running capacity, or the work done while work waits, has been under 80% of the goal for this long.',
  ),
  scale_down_delay: duration(minutes(10), 'How long a lower target, limit or demand must stand before machines go.', {
    min: 0,
  }),
  workload: choice(['cuzk', 'generic'], 'What the planner assumes about hardware before it has measured any.'),
  expected_rate: amount(null, 'A first guess of the proofs an hour of one mid-range GPU, when workload is generic.', {
    min: 0.001,
    max: 1_000_000_000,
  }),
  min_rate: amount(30, 'The benchmark that a machine must reach, in proofs an hour.', { max: 1_000_000_000 }),
  max_usd_per_proof: amount(null, 'Raises the pass mark of a costly machine to its price divided by this.', {
    min: 1e-12,
  }),
};

export const limitSettings = {
  max_dph: amount(0, 'Dollars an hour for all machines not yet confirmed gone. At 0 nothing is rented.'),
  max_usd_per_day: amount(null, 'Dollars in any 24 hours, downloads and draining included.', { max: 100_000_000 }),
  max_instances: count(20, 'The most machines at one time, those on their way out included.'),
  max_bid_instances: count(0, 'The most machines rented by bid, outbid ones included. At 0 drover never bids.'),
  max_parked: count(0, 'The most machines kept stopped, with their disks. At 0 drover never parks.'),
  max_launches_per_hour: count(20, 'The most rentals in any hour. A refused create does not count.'),
  max_stops_per_hour: count(3, 'The most stops by the agent, in any hour, that leave less than the goal.'),
  max_failed_launches: count(5, 'This many rentals in a row that die young pause launching.', { min: 1 }),
  min_runway: duration(hours(12), "Alert when the market's credit will run out sooner than this.", { min: 0 }),
};

export const timeoutSettings = {
  load_timeout: duration(minutes(30), 'Time from the rental until the machine registers.'),
  params_timeout: duration(minutes(90), 'Time for the parameter download.'),
  bench_timeout: duration(minutes(45), 'Time for the benchmark.'),
  start_timeout: duration(minutes(15), 'Time from the benchmark until the machine is running.'),
  drain_timeout: duration(minutes(15), 'Time for a stopped machine to finish its proofs.', { min: 0 }),
  park_timeout: duration(hours(24), 'How long a machine may stay parked or outbid before it is destroyed.'),
  resume_timeout: duration(minutes(15), 'Time for a parked or outbid machine to return to work once it starts again.'),
};

export const recoverySettings = {
  monitor_interval: duration(20, 'The pause between two passes of the monitor.', { max: hours(1) }),
  settle_time: duration(minutes(3), 'How long a create with no clear answer holds its budget and is watched for.'),
  offline_grace: duration(
    minutes(5),
    'How long the market may show a machine that has registered as stopped or offline.',
    {
      min: 0,
    },
  ),
  destroy_patience: duration(minutes(5), 'Alert when a machine is still there this long after its kill.'),
  probation: duration(minutes(15), 'A machine that dies this soon after reaching running is a failed launch.', {
    min: 0,
  }),
  probe_delay: duration(minutes(30), 'The wait before one machine is tried after max_failed_launches. It doubles.'),
  shun_time: duration(hours(6), 'How long a host is avoided after a failure. It doubles with each further one.', {
    min: 0,
  }),
  retention: duration(
    days(90),
    'How long ended instances, runs, notifications and alerts are kept. The ledger stays.',
    {
      min: days(1),
      max: days(3650),
    },
  ),
};
