# A fleet of Curio nodes that prove with cuzk. docs/curio.md explains each step.
# Apply it with: drover config apply deploy/fleet.curio.yaml
#
# Written from Curio's source and docs, and not yet run on a GPU. Try it on one machine first.

# Nothing is rented until you raise these two.
target_proofs_hr: 0
max_dph: 0
min_rate: 30

# Your image, with curio, cuzk, cuzk-bench, curl, and a PoRep input for the benchmark at /opt/c1.json.
image: registry.example.com/curio-cuzk:1
offer_filter: disk_space>=250 dph<=0.9 gpu_ram>12.5 cpu_ram>=240 cpu_cores>25 inet_down>100 cuda_vers>=13.0
disk_gb: 250
params_gb: 144

# Hosts can read all of this. Give the password as DROVER_NODE_ENV_CURIO_DB_PASSWORD, which keeps it out of the settings.
env:
  CURIO_DB_HOST: db.example.com
  CURIO_DB_USER: prover
  CURIO_DB_LOAD_BALANCE: "false"
  # A layer that enables the proof tasks and sets Cuzk.Address to 127.0.0.1:9820.
  PROVER_LAYER: rented-prover
  FIL_PROOFS_PARAMETER_CACHE: /var/tmp/filecoin-proof-parameters
  # The runner reports this folder's size as the download's progress, and sends this status with each heartbeat.
  DROVER_PARAMS_DIR: /var/tmp/filecoin-proof-parameters
  DROVER_STATUS_URL: http://127.0.0.1:9821/status

params_command: |
  # cuzk's automatic budget sees the whole host's memory, and would overrun this container's share.
  bytes=$(awk '/MemTotal/ { printf "%.0f", $2 * 1024 }' /proc/meminfo)
  for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    limit=$(cat "$file" 2>/dev/null) || continue
    if [ "$limit" != max ] && [ "$limit" -lt "$bytes" ]; then bytes=$limit; fi
  done
  cat >/etc/cuzk.toml <<END
  [daemon]
  listen = "127.0.0.1:9820"
  status_listen = "127.0.0.1:9821"
  [srs]
  param_cache = "$FIL_PROOFS_PARAMETER_CACHE"
  [memory]
  total_budget = "$((bytes / 1073741824 * 9 / 10))GiB"
  END
  curio fetch-params 32GiB

# The runner ends the daemon when the command ends, and reads the last summary.
bench_command: |
  cuzk --config /etc/cuzk.toml >&2 &
  until curl -fs -o /dev/null "$DROVER_STATUS_URL"; do
    kill -0 $!
    sleep 2
  done
  # The first proof loads the parameters, so it stays out of the measurement.
  cuzk-bench --addr http://127.0.0.1:9820 batch --type porep --c1 /opt/c1.json --count 1 >&2
  cuzk-bench --addr http://127.0.0.1:9820 batch --type porep --c1 /opt/c1.json --count 12 --concurrency 3

run_command: |
  # If the database and the chain node are behind a tunnel, start it here, in the background.
  cuzk --config /etc/cuzk.toml >>"$DROVER_LOG_DIR/cuzk.log" 2>&1 &
  until curl -fs -o /dev/null "$DROVER_STATUS_URL"; do
    kill -0 $!
    sleep 2
  done
  # Curio knows a node by its listen address, and nodes that share one take each other's tasks.
  export CURIO_LISTEN="127.0.0.1:$((20000 + DROVER_RUNNER_ID % 10000))"
  # drover finds the node by this name, to count its proofs and to cordon it.
  export CURIO_NODE_NAME="$DROVER_LABEL"
  curio run --layers "$PROVER_LAYER" >>"$DROVER_LOG_DIR/curio.log" 2>&1 &
  # Curio keeps claiming proofs, and failing them, when cuzk is dead. So when either exits, both start again.
  wait -n
