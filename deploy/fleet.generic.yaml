# A fleet for any GPU worker on a queue. docs/other-workloads.md explains each step, and docs/settings.md each setting.
# Fill in the marked blanks, run the commands with "drover try FILE", and check the rest with "drover doctor FILE".

# The planner takes the GPUs to set the rate, until it has measured some machines.
workload: generic
# The word that you see for a task, such as clip or image. Keys keep the word "proof".
unit: task
# What a completed task earns, in dollars. With it, "drover spend" shows the margin.
# revenue_per_proof: 0.002

target_proofs_hr: # FILL IN: the capacity to hold, in tasks an hour
max_dph: # FILL IN: the most that all machines may cost together, in dollars an hour
# A machine that benchmarks below this many tasks an hour is destroyed.
min_rate: 30
# About what one mid-range GPU does in an hour. Without it, only four machines are rented before the first benchmarks.
# expected_rate: 400

# To follow your queue, give .env a source of demand and use these. The target is then the ceiling.
# scaling: demand
# min_proofs_hr: 0

# Where to rent: vast, runpod or both. Each needs its key.
markets: [vast]
offer_filter: num_gpus=1 gpu_ram>=20 dph<=0.6 inet_down>200 reliability>0.98
# Base it on Debian or Ubuntu: Vast may not be able to start others.
image: # FILL IN: your Docker image, such as registry.example.com/worker:1
disk_gb: 60
# What a new machine downloads. It prices a start and rules out slow links.
params_gb: 15
params_timeout: 20m
bench_timeout: 10m
# More than your longest task takes.
drain_timeout: 15m

# Hosts can read all of this. Give a secret as DROVER_NODE_ENV_QUEUE_TOKEN in .env, which keeps it out of the settings.
# env:
#   QUEUE_URL: https://queue.example.com

# Runs once. It runs again only if the container restarts in the middle, so let it resume.
# params_command: curl -fsSL --retry 5 -C - -o model.bin https://models.example.com/model.bin

# For example: worker bench --tasks 20 >&2; echo $((20 * 3600 / (SECONDS + 1)))
bench_command: # FILL IN: a command that prints tasks an hour, on a line of its own

# On SIGTERM the worker should take no new task, finish its own, and exit. It is started again whenever it exits.
# Have it add a line, done or failed, to the file $DROVER_TASKS for each task: drover then judges machines by their work.
# For example: exec worker serve --queue "$QUEUE_URL" --name "$DROVER_LABEL"
run_command: # FILL IN: the command that runs your worker
