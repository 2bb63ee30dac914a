# A fleet of Curio nodes that prove with cuzk.
#
# DANGER: a rented node is a full member of its cluster. It can unindex sectors that it cannot reach, and its host can
# use the cluster's wallets and database. Give the fleet a cluster of its own, and read docs/curio.md first.
#
# Written from Curio's source at e0294b0f, and run only with stand-ins for Curio, cuzk and Lotus. Try one machine first.
# Fill in the marked blanks, check it with "drover doctor FILE", and send it with "drover config apply FILE".

target_proofs_hr: # FILL IN: the capacity to hold, in proofs an hour
max_dph: # FILL IN: the most that all machines may cost together, in dollars an hour
min_rate: 30
# A cordoned node still computes every proof that it has claimed. Curio's default of 10 takes 20 minutes at min_rate.
drain_timeout: 30m

# The image needs the cluster's own version of curio, and cuzk, cuzk-bench, aria2c, psql, curl and BENCH_INPUT.
image: # FILL IN: your Docker image, such as registry.example.com/curio-cuzk:1
offer_filter: disk_space>=250 dph<=0.9 gpu_ram>12.5 cpu_ram>=240 cpu_cores>25 inet_down>100 cuda_vers>=13.0
disk_gb: 250
params_gb: 144

# Hosts can read all of this, and the two secrets as well. Give those as DROVER_NODE_ENV_CURIO_DB_PASSWORD and
# DROVER_NODE_ENV_FULLNODE_API_INFO, which keeps them out of the settings.
env:
  CURIO_DB_HOST: "" # FILL IN: the host at which machines reach Curio's database
  CURIO_DB_USER: prover
  CURIO_DB_LOAD_BALANCE: "false"
  # A layer that enables the proof tasks and sets Cuzk.Address to 127.0.0.1:9820.
  PROVER_LAYER: rented-prover
  # Machines refuse to join a cluster that holds sectors, unless this is "yes".
  JOIN_CLUSTER_WITH_SECTORS: "no"
  # Only checked, since Curio has the address built in. Remove it if the layer does not enable the proof market.
  PROOF_MARKET_URL: https://mainnet.snass.fsp.sh
  # 32GiB, and any other size that a miner of the cluster has, with commas between.
  SECTOR_SIZES: 32GiB
  BENCH_INPUT: /opt/c1.json
  PROVER_DIR: /var/lib/prover
  FIL_PROOFS_PARAMETER_CACHE: /var/tmp/filecoin-proof-parameters
  # The runner reports this folder's size as the download's progress, and sends this status with each heartbeat.
  DROVER_PARAMS_DIR: /var/tmp/filecoin-proof-parameters
  DROVER_STATUS_URL: http://127.0.0.1:9821/status

params_command: |
  # All three commands use these functions.
  mkdir -p "$PROVER_DIR"
  cat >"$PROVER_DIR/functions.sh" <<'END'
  start_tunnel() {
    : # Start your tunnel here, as a program that does not fork: background tunnel ssh -N -L ...
  }

  # A command's last line becomes the reason that drover shows.
  fail() { echo "$*" >&2; exit 1; }

  # Each program logs to the source of its name. None may end before the command does.
  declare -A programs
  check_programs() {
    local name
    for name in "${!programs[@]}"; do
      kill -0 "${programs[$name]}" 2>/dev/null || fail "$name exited: $(tail -n 1 "$DROVER_LOG_DIR/$name.log")"
    done
  }
  # background NAME PROGRAM... ignores the SIGTERM of a drain, so that it outlasts Curio.
  background() {
    (trap '' TERM; exec "${@:2}") >>"$DROVER_LOG_DIR/$1.log" 2>&1 &
    programs[$1]=$!
  }
  # Curio stops first: without cuzk it would go on claiming proofs, and use up their attempts. SIGINT stops cuzk's
  # engine but not its process, so the rest get SIGKILL.
  stop_programs() {
    set +e
    trap '' TERM
    kill "${programs[curio]}" && timeout 60 tail --pid="${programs[curio]}" -s 0.1 -f /dev/null
    kill -KILL "${programs[@]}"
    wait
  }
  trap 'stop_programs 2>/dev/null' EXIT
  trap 'exit 143' TERM

  # need PROBLEM COMMAND... sets $reply to the command's output, or fails with the problem and the command's own words.
  tries=5 pause=4
  need() {
    local try
    for ((try = 1; ; try++)); do
      reply=$("${@:2}" 2>"$PROVER_DIR/error") && return
      check_programs
      ((try < tries)) || fail "$1: $(tr -s '[:space:]' ' ' <"$PROVER_DIR/error")"
      sleep "$pause"
    done
  }
  within_6s() { timeout 6 "$@" || { (($? != 124)) || echo 'no answer in 6 s' >&2; return 1; }; }
  http() { curl -sS --max-time 6 "$@"; }

  export PGHOST=${CURIO_DB_HOST%%,*} PGPORT=${CURIO_DB_PORT:-5433} PGDATABASE=${CURIO_DB_NAME:-yugabyte}
  export PGUSER=${CURIO_DB_USER:-yugabyte}
  psql_query() { PGPASSWORD=$CURIO_DB_PASSWORD within_6s psql -XAtw -v ON_ERROR_STOP=1 -v layer="$PROVER_LAYER" <<<"$1"; }
  sql() { need "Cannot read Curio's database at $PGHOST:$PGPORT" psql_query "$1"; }

  check_layer() {
    sql "SELECT config FROM curio.harmony_config WHERE title = :'layer'"
    grep -Eq '^\s*(Cuzk\.)?Address\s*=\s*.127\.0\.0\.1:9820' <<<"$reply" ||
      fail "Curio has no layer $PROVER_LAYER that sets Cuzk.Address to 127.0.0.1:9820. See docs/curio.md."
  }

  # A tunnel accepts a connection even when nothing is behind it, so this sends CQL's OPTIONS and waits for a reply.
  check_cassandra() {
    local hosts=${CURIO_DB_HOST_CQL:-$CURIO_DB_HOST} port=${CURIO_DB_CASSANDRA_PORT:-9042}
    need "Cannot reach the database's Cassandra port at ${hosts%%,*}:$port, without which Curio exits" \
      within_6s bash -ec 'exec 3<>"/dev/tcp/$0/$1"; printf "\4\0\0\0\5\0\0\0\0" >&3
        [ "$(head -c1 <&3 | wc -c)" = 1 ] || { echo "it closed the connection" >&2; exit 1; }' "${hosts%%,*}" "$port"
  }

  # The token goes to curl on its standard input, since anybody can read a command line.
  token_permissions() {
    local token=${FULLNODE_API_INFO%%:*} address=${FULLNODE_API_INFO#*:} host port
    if [[ $address == /* ]]; then
      IFS=/ read -r _ _ host _ port _ <<<"$address"
      [[ $host != *:* ]] || host=[$host]
      address=http://$host:$port
    fi
    printf '%s\n' "url = ${address/#ws/http}/rpc/v1" "header = \"Authorization: Bearer $token\"" \
      'data = {"jsonrpc":"2.0","id":1,"method":"Filecoin.AuthVerify","params":["'"$token"'"]}' |
      http -fg -H 'Content-Type: application/json' -K -
  }
  check_chain() {
    [[ $FULLNODE_API_INFO == *.*.*:* ]] || fail 'Set DROVER_NODE_ENV_FULLNODE_API_INFO to TOKEN:ADDRESS of the chain node.'
    need 'Cannot use the chain node of FULLNODE_API_INFO' token_permissions
    [[ $reply == *'"sign"'* ]] || fail 'The token of FULLNODE_API_INFO cannot sign, which every Curio node must. See docs/curio.md.'
  }

  # Curio deletes the index of storage that it cannot ping. Without a token, a storage node answers with these words.
  ping_storage() {
    local answer
    answer=$(http "$1") || return
    [[ $answer == *'missing admin permission'* ]] || { echo 'what answers is not Curio' >&2; return 1; }
  }
  check_storage() {
    local url
    sql 'SELECT EXISTS (SELECT 1 FROM curio.sector_location) OR EXISTS (SELECT 1 FROM curio.sectors_meta)'
    [[ $reply == f || $JOIN_CLUSTER_WITH_SECTORS == yes ]] ||
      fail 'This cluster holds sectors, which a rented node puts at risk. Read about JOIN_CLUSTER_WITH_SECTORS in docs/curio.md.'
    sql "SELECT DISTINCT unnest(string_to_array(urls, ',')) FROM curio.storage_path"
    for url in $reply; do
      need "Cannot reach the storage at $url, so this node could unindex its sectors" ping_storage "$url/stat/check"
    done
  }

  check_cluster() {
    check_layer
    check_storage
    check_cassandra
    check_chain
    [[ -z $PROOF_MARKET_URL ]] || need "Cannot reach the proof market at $PROOF_MARKET_URL" http -o /dev/null "$PROOF_MARKET_URL"
  }

  start_cuzk() {
    background cuzk cuzk --config "$PROVER_DIR/cuzk.toml"
    until http -fo /dev/null "$DROVER_STATUS_URL" 2>/dev/null; do check_programs; sleep 2; done
  }
  END
  . "$PROVER_DIR/functions.sh"

  # Without aria2c, Curio gives up on a file of 57 GiB at the first broken connection.
  for tool in curio cuzk cuzk-bench aria2c psql curl timeout; do
    command -v "$tool" >/dev/null || fail "The image lacks $tool."
  done
  [[ -s $BENCH_INPUT ]] || fail "The image lacks the benchmark's input, $BENCH_INPUT."
  start_tunnel
  check_cluster

  # cuzk's automatic budget sees the whole host's memory, and would overrun this container's share.
  bytes=$(awk '/MemTotal/ { printf "%.0f", $2 * 1024 }' /proc/meminfo)
  for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    limit=$(cat "$file" 2>/dev/null) || continue
    if [ "$limit" != max ] && [ "$limit" -lt "$bytes" ]; then bytes=$limit; fi
  done
  cat >"$PROVER_DIR/cuzk.toml" <<END
  [daemon]
  listen = "127.0.0.1:9820"
  status_listen = "127.0.0.1:9821"
  [srs]
  param_cache = "$FIL_PROOFS_PARAMETER_CACHE"
  [memory]
  total_budget = "$((bytes / 1073741824 * 9 / 10))GiB"
  END

  # Another try keeps the files that are whole.
  for size in ${SECTOR_SIZES//,/ }; do
    curio fetch-params "$size" || curio fetch-params "$size" || curio fetch-params "$size"
  done

bench_command: |
  . "$PROVER_DIR/functions.sh"
  start_cuzk
  # The first proof loads the parameters, so it stays out of the measurement.
  cuzk-bench --addr http://127.0.0.1:9820 batch --type porep --c1 "$BENCH_INPUT" --count 1 >&2
  cuzk-bench --addr http://127.0.0.1:9820 batch --type porep --c1 "$BENCH_INPUT" --count 12 --concurrency 3

run_command: |
  . "$PROVER_DIR/functions.sh"
  start_tunnel
  check_cluster
  start_cuzk
  # Curio knows a node by its listen address, and nodes that share one take each other's tasks.
  export CURIO_LISTEN="127.0.0.1:$((20000 + DROVER_RUNNER_ID % 10000))"
  # drover finds the node by this name, to count its proofs and to cordon it.
  export CURIO_NODE_NAME="$DROVER_LABEL"
  curio run --layers "$PROVER_LAYER" >>"$DROVER_LOG_DIR/curio.log" 2>&1 &
  programs[curio]=$!
  # Storage that stays out of reach for 10 minutes stops the node, long before Curio's 126 have passed.
  (tries=20 pause=30; while sleep 300; do check_storage; done) >>"$DROVER_LOG_DIR/storage-check.log" 2>&1 &
  programs[storage-check]=$!
  while sleep 1; do check_programs; done
