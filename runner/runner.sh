#!/usr/bin/env bash
# Walks a rented machine from registering to drained: see docs/runner.md. It needs bash, curl and the basic file tools.
# The node API serves it as one script, with each `source` line replaced by its file.
#
# It is one process. Whatever waits calls `tick`, which sends what is due and so keeps drover informed.
set -u

# The market's own destroy_self goes here.
source "${BASH_SOURCE[0]%/*}/state.sh"
source "${BASH_SOURCE[0]%/*}/api.sh"
source "${BASH_SOURCE[0]%/*}/logs.sh"
source "${BASH_SOURCE[0]%/*}/processes.sh"
source "${BASH_SOURCE[0]%/*}/rate.sh"
source "${BASH_SOURCE[0]%/*}/reports.sh"

# run_command counts as started once it has lasted this long, and as stable after a minute.
START_SECONDS=${DROVER_START_SECONDS:-5}
STABLE_SECONDS=60
MAX_FAILED_STARTS=3

tick() {
  send_reports
  send_heartbeat
  ship_logs
  watch_for_orphaning
  sleep 0.25 2>/dev/null || sleep 1
}

# The machine stays up and in touch: drover destroys it, unless the operator holds it for debugging.
halt() {
  while :; do tick; done
}

fail() { # STEP MESSAGE
  say "$2"
  ship_logs now
  FAILURE="\"step\":\"$1\",\"message\":$(json_text "$2")"
  halt
}

fetch_commands() {
  local step
  for step in params bench run; do
    until [[ -e $DIR/$step.command ]] || fetch_command "$step"; do pause 2; done
  done
  [[ -s $DIR/run.command ]] || fail run 'run_command is not set. Set it with: drover config set run_command=...'
}

pause() { # SECONDS
  local end=$((SECONDS + $1))
  while ((SECONDS < end)); do tick; done
}

run_step() { # STEP STDOUT_LOG STDERR_LOG
  say "Starting $1_command."
  start_command "$@"
  while command_is_alive; do tick; done
  reap_command || fail "$1" "$1_command exited with $?: $(last_words "$3" "$2")"
}

download_params() {
  [[ ! -s $DIR/params.command ]] || run_step params setup setup
  save REACHED params_done
}

benchmark() {
  local result=${MIN_RATE:-0}
  if [[ -s $DIR/bench.command ]]; then
    printf '\n%s\n' "$BENCH_MARK" >>"$LOGS/benchout.log"
    run_step bench benchout benchdaemon
    result=$(recent_log benchout | read_rate) ||
      fail bench "bench_command printed neither a number on a line of its own nor cuzk-bench's summary: $(last_words benchout)"
  fi
  say "The benchmark gives $result proofs an hour."
  save RATE "$result"
  save REACHED bench_done
}

# Runs run_command until it exits, or until a drain has let all of its processes finish.
run_once() {
  local began=$SECONDS
  say 'Starting run_command.'
  start_command run run run
  while command_is_alive && [[ $DRAIN != stop ]]; do
    ((SECONDS - began <= START_SECONDS)) || has_reached "$REACHED" running || save REACHED running
    ((SECONDS - began < STABLE_SECONDS)) || CRASHES=0
    tick
  done
  if [[ $DRAIN == stop ]]; then
    say 'Draining: asking run_command to finish.'
    signal_group TERM "$COMMAND_PID"
    while group_is_alive "$COMMAND_PID"; do tick; done
  fi
  reap_command
}

# Once the machine has been running, a crash may be the whole fleet's, so it is drover that judges it.
supervise() {
  local code delay
  while [[ -z $DRAIN ]]; do
    run_once
    code=$?
    [[ -z $DRAIN ]] || break
    CRASHES=$((CRASHES + 1))
    has_reached "$REACHED" running || ((CRASHES < MAX_FAILED_STARTS)) ||
      fail run "run_command exited $CRASHES times at its start, last with $code: $(last_words run)"
    delay=$((CRASHES > 6 ? 60 : 1 << (CRASHES - 1)))
    say "run_command exited with $code. It starts again in $delay s."
    while ((delay-- > 0)) && [[ -z $DRAIN ]]; do pause 1; done
  done
}

# Returns only if drover takes the drain back, as one restored from a backup may.
report_drained() {
  say 'Drained.'
  ship_logs now
  while [[ -n $DRAIN ]]; do
    post /drained '' && exit 0
    pause 2
  done
}

main() {
  open_state
  take_over
  trap 'stop_group "$COMMAND_PID"; exit 0' TERM INT
  say "The runner starts at $REACHED."
  until [[ -n $UUID ]]; do tick; done
  fetch_commands
  has_reached "$REACHED" params_done || download_params
  has_reached "$REACHED" bench_done || benchmark
  until [[ -n $PASSED ]]; do tick; done
  [[ $PASSED == true ]] || halt
  while :; do
    supervise
    report_drained
  done
}

main
