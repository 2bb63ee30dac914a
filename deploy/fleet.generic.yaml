# A fleet for any GPU queue. docs/other-workloads.md explains each step.
# Apply it with: drover config apply deploy/fleet.generic.yaml
#
# Wherever drover says "proof", read "task".

# Nothing is rented until you raise these two.
target_proofs_hr: 0
max_dph: 0
# A machine that benchmarks below this many tasks an hour is destroyed.
min_rate: 100
# The planner takes the GPUs to set the rate, until it has measured some machines.
workload: generic
# About what one mid-range GPU does in an hour. Without it, only four machines are rented before the first benchmarks.
# expected_rate: 400

# To follow your queue, set DEMAND_URL and use these. The target is then the ceiling.
# scaling: demand
# min_proofs_hr: 0

# Where to rent: vast, runpod or both. Each needs its key.
# markets: [vast, runpod]

# Base it on Debian or Ubuntu: Vast may not be able to start others.
image: registry.example.com/worker:1
offer_filter: num_gpus=1 gpu_ram>=24 dph<=0.6 inet_down>200 reliability>0.98
disk_gb: 60
# What params_command downloads. It prices a start and rules out slow links.
params_gb: 15
params_timeout: 20m
bench_timeout: 10m

# Hosts can read all of this. Give a secret as DROVER_NODE_ENV_QUEUE_TOKEN, which keeps it out of the settings.
env:
  QUEUE_URL: https://queue.example.com
  DROVER_PARAMS_DIR: /models

# Runs once. It runs again only if the container restarts in the middle, so let it resume.
params_command: |
  mkdir -p /models
  curl -fsSL --retry 5 -C - -o /models/model.bin https://models.example.com/model.bin

# Prints tasks an hour, on a line of its own.
bench_command: |
  worker bench --model /models/model.bin --tasks 20 >&2
  echo $((20 * 3600 / (SECONDS + 1)))

# Started again whenever it exits. On SIGTERM it should take no new task, finish its own, and exit.
# Have it add a line, done or failed, to the file $DROVER_TASKS for each task: drover then judges machines by their work.
run_command: |
  exec worker serve --model /models/model.bin --queue "$QUEUE_URL" --name "$DROVER_LABEL"
