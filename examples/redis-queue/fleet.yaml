# A complete fleet: a small worker on a Redis queue, which grows with the queue and shrinks to nothing.
# docs/other-workloads.md runs it on your own computer. It needs Redis 6.2 or later.
#
#   add a task:        redis-cli -p 6390 xadd tasks '*' text hello
#   read the results:  redis-cli -p 6390 lrange results 0 -1
#   tell drover:       DEMAND_COMMAND="redis-cli -p 6390 xlen tasks"

workload: generic
unit: task
revenue_per_proof: 0.002

scaling: demand
min_proofs_hr: 0
target_proofs_hr: 5000
expected_rate: 3500
min_rate: 500
max_dph: 2
max_instances: 3

# The worker is all in this file, so any Debian image with redis-cli should do. No image has been tried.
image: redis:7-bookworm
offer_filter: num_gpus=1 dph<=0.6
disk_gb: 10
params_gb: 0

# Short, so that you can watch it. On a real market, where a start takes minutes and costs money, delete these five.
scale_down_delay: 20s
monitor_interval: 2s
demand_interval: 2s
heartbeat_interval: 2s
agent_interval: 5s

# Rented machines must be able to reach this address. Give its password as DROVER_NODE_ENV_REDISCLI_AUTH in .env.
env:
  REDIS_URL: redis://127.0.0.1:6390
  # A task that is not finished in this time goes to another machine. Keep it above your longest task.
  LEASE_SECONDS: 60

# A real workload downloads its model here. This one writes the program that does one task: text in, result out.
params_command: |
  cat >process <<'END'
  sleep 1 # Stands for the work on the GPU.
  sha256sum | cut -c 1-16
  END

bench_command: |
  began=$(date +%s%3N)
  for text in one two; do printf %s "$text" | bash -e process >&2; done
  echo $((2 * 3600 * 1000 / ($(date +%s%3N) - began)))

run_command: |
  redis() { redis-cli -e -u "$REDIS_URL" --raw "$@"; }

  # Prints a task's id and its text. The task stays in the stream, so one whose machine has died is taken again.
  take() {
    redis eval "
      redis.pcall('XGROUP', 'CREATE', KEYS[1], 'workers', '0', 'MKSTREAM')
      local task = redis.call('XAUTOCLAIM', KEYS[1], 'workers', ARGV[1], ARGV[2], '0', 'COUNT', 1)[2][1]
      if not task then
        local fresh = redis.call('XREADGROUP', 'GROUP', 'workers', ARGV[1], 'COUNT', 1, 'STREAMS', KEYS[1], '>')
        task = fresh and fresh[1][2][1]
      end
      return task and task[1] .. ' ' .. task[2][2]" 1 tasks "$DROVER_LABEL" $((LEASE_SECONDS * 1000))
  }

  # finish ID LIST ENTRY removes the task and stores its outcome in one step. Only the first to finish it gets a 1.
  finish() {
    redis eval "
      if redis.call('XACK', KEYS[1], 'workers', ARGV[1]) == 0 then return 0 end
      redis.call('XDEL', KEYS[1], ARGV[1])
      redis.call('RPUSH', KEYS[2], ARGV[1] .. ' ' .. ARGV[2])
      return 1" 2 tasks "$2" "$1" "$3"
  }

  work() {
    until [[ -e stop ]]; do
      task=$(take)
      [[ -n $task ]] || { sleep 0.5; continue; }
      id=${task%% *} text=${task#* } outcome=done list=results
      entry=$(printf %s "$text" | bash -e process) || outcome=failed list=failures entry=$text
      first=$(finish "$id" "$list" "$entry")
      [[ $first == 0 ]] || echo "$outcome $id" | tee -a "$DROVER_TASKS"
    done
  }

  # A drain sends SIGTERM to every process of this command. The work ignores it, and stops before its next task.
  rm -f stop
  trap ': >stop' TERM
  (trap '' TERM; work) &
  wait $! || wait $!
