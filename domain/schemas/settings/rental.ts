import { marketNames } from '../../market/markets.js';
import { machineEnv, textUpTo } from '../values.js';
import { amount, choices, object, script, text } from './kinds.js';

export const diskGbRange = { min: 8, max: 100_000 };

/** Its grammar is the markets' to check. */
export const offerFilter = textUpTo(2000);

export const imageName = textUpTo(1024).refine(
  (name) => !/\s/.test(name),
  'must be an image name without spaces, such as "example/prover:1"',
);

export const rentalSettings = {
  markets: choices(
    marketNames,
    ['vast'],
    'Where to rent: any of vast and runpod. Machines on a market that is taken off the list are still watched and destroyed.',
  ),
  offer_filter: text(
    'disk_space>=250 dph<=0.9 gpu_ram>12.5 cpu_ram>=240 cpu_cores>25 inet_down>100 cuda_vers>=13.0',
    'Which offers to consider, in the syntax of "vastai search offers".',
    offerFilter,
  ),
  image: text(null, 'The Docker image that machines run. Without one nothing is rented.', imageName),
  disk_gb: amount(250, 'The disk to rent, in GB.', diskGbRange),
  params_gb: amount(144, 'What a new machine downloads, in GB. It prices a start and rules out slow links.', {
    max: 100_000,
  }),
  env: object(machineEnv, {}, 'Variables for every machine. Give secrets as DROVER_NODE_ENV_<NAME> instead.'),
  params_command: script('The runner downloads the parameters with this.', 16_000),
  bench_command: script('The runner benchmarks with this, and reads proofs an hour from its output.', 16_000),
  run_command: script('The runner keeps this running in production.', 16_000),
  onstart: script('Replaces the runner, for an image that speaks the node API itself.', 4048),
};
