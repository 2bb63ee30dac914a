#!/usr/bin/env bash
# Walks a rented machine from registering to drained: see docs/runner.md. It needs bash, curl, grep and coreutils.
# The node API serves it as one script, with each `source` line replaced by its file.
#
# It is one process. Whatever waits calls `tick`, which sends what is due and so keeps drover informed.
set -u +ae

# The market's own destroy_self, machine_name, check_own_key and DROVER_OWN_KEY_NAME go here.
source "${BASH_SOURCE[0]%/*}/environment.sh"
source "${BASH_SOURCE[0]%/*}/state.sh"
source "${BASH_SOURCE[0]%/*}/host.sh"
source "${BASH_SOURCE[0]%/*}/api.sh"
source "${BASH_SOURCE[0]%/*}/logs.sh"
source "${BASH_SOURCE[0]%/*}/processes.sh"
source "${BASH_SOURCE[0]%/*}/rate.sh"
source "${BASH_SOURCE[0]%/*}/tasks.sh"
source "${BASH_SOURCE[0]%/*}/reports.sh"
source "${BASH_SOURCE[0]%/*}/trial.sh"

# run_command counts as started once it has lasted this long, and as stable after a minute.
START_SECONDS=${DROVER_START_SECONDS:-5}
STABLE_SECONDS=60
START_SCRIPT_SECONDS=900
MAX_FAILED_STARTS=3

tick() {
  send_reports
  send_heartbeat
  ship_logs
  watch_for_orphaning
  nap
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
  local end=$((NOW + $1))
  while ((NOW < end)); do tick; done
}

run_step() { # STEP STDOUT_LOG STDERR_LOG
  local code
  say "Starting $1_command."
  start_command "$@"
  while command_is_alive; do tick; done
  wait "$COMMAND_PID" 2>/dev/null
  code=$?
  explain_exit "$code"
  spare_detached
  stop_command
  ((code == 0)) || fail "$1" "$1_command exited with $ENDING: $(last_words "$3" "$2")"
}

download_params() {
  if [[ -s $DIR/params.command ]]; then
    run_step params setup setup
    mark_download
  fi
  has_reached "$REACHED" params_done || save REACHED params_done
}

# A restart may wipe the container's disk and keep the runner's state. A file on that disk shows whether it has.
mark_download() {
  local folder
  for folder in "${HOME:-/var/tmp}" /var/tmp; do
    true 2>/dev/null >"$folder/.drover-downloaded" && save DOWNLOAD_MARK "$folder/.drover-downloaded" && return
  done
}

needs_download() {
  has_reached "$REACHED" params_done || return 0
  [[ -n $DOWNLOAD_MARK && ! -e $DOWNLOAD_MARK && -z $DRAIN ]] || return 1
  say 'The disk was wiped, so the download starts again.'
  return 0
}

benchmark() {
  local result=${MIN_RATE:-0}
  if [[ -s $DIR/bench.command ]]; then
    printf '\n%s\n' "$BENCH_MARK" >>"$LOGS/benchout.log"
    run_step bench benchout benchdaemon
    result=$(recent_log benchout | read_rate) ||
      fail bench "bench_command printed neither a number on a line of its own nor cuzk-bench's summary: $(last_words benchout)"
  fi
  say "The benchmark gives $result an hour."
  save RATE "$result"
  save REACHED bench_done
}

# Stays while the test holds, or until a drain asks the worker to stop.
serve_while() { # TEST
  while "$1" && [[ $DRAIN != stop ]]; do
    ((NOW - BEGAN_AT <= START_SECONDS)) || has_reached "$REACHED" running || save REACHED running
    ((NOW - BEGAN_AT < STABLE_SECONDS)) || CRASHES=0
    tick
  done
}

drain() { # SIGNALLER TEST
  say 'Draining: asking run_command to finish.'
  "$1" TERM
  while "$2"; do tick; done
}

# A start script detaches its worker and exits with 0. One that says `exec PROGRAM` has become the worker itself.
# The pause lets a worker that was only just started detach.
was_start_script() { # CODE
  (($1 == 0 && NOW - BEGAN_AT < START_SCRIPT_SECONDS)) &&
    ! grep -Eq '(^|[;&])[[:space:]]*exec[[:space:]]+[^<>&{0-9[:space:]]' "$DIR/run.command" &&
    anything_is_alive && pause 2 && find_detached
}

# Runs the worker until it exits, or until a drain has let it finish. It leaves no process, and its exit in ENDING.
run_once() {
  local code
  say 'Starting run_command.'
  start_command run run run
  BEGAN_AT=$NOW
  serve_while command_is_alive
  [[ $DRAIN != stop ]] || drain signal_group group_is_alive
  wait "$COMMAND_PID" 2>/dev/null
  code=$?
  # For `drover try`.
  save RUN_STATUS "$code"
  explain_exit "$code"
  if was_start_script "$code"; then
    say 'run_command has ended, so the processes that it detached count as the worker.'
    serve_while find_detached
    ENDING='0 (and then what it had detached ended)'
  elif ((code == 0)) && anything_is_alive; then
    ENDING='0 (what it left in the background is stopped, so keep the worker in the foreground)'
  fi
  # What was detached goes last, since the worker may need it to finish.
  [[ $DRAIN != stop ]] || ! anything_is_alive || drain signal_all anything_is_alive
  stop_command
}

# Once the machine has been running, a crash may be the whole fleet's, so it is drover that judges it.
supervise() {
  local delay
  while [[ -z $DRAIN ]]; do
    run_once
    [[ -z $DRAIN ]] || break
    CRASHES=$((CRASHES + 1))
    has_reached "$REACHED" running || ((CRASHES < MAX_FAILED_STARTS)) ||
      fail run "run_command exited $CRASHES times at its start, last with $ENDING: $(last_words run)"
    delay=$((CRASHES > 6 ? 60 : 1 << (CRASHES - 1)))
    say "run_command exited with $ENDING. It starts again in $delay s."
    while ((delay-- > 0)) && [[ -z $DRAIN ]]; do pause 1; done
  done
}

# Returns only if drover takes the drain back, as one restored from a backup may.
report_drained() {
  say 'Drained.'
  ship_logs now
  # For the last tasks' counts.
  HEARTBEAT_AT=0
  send_heartbeat
  while [[ -n $DRAIN ]]; do
    post /drained '' && exit 0
    pause 2
  done
}

main() {
  read_clock
  WATCHED_AT=$NOW
  open_state
  open_tasks
  take_over
  # The bootstrap starts the runner again, unless the whole container is stopping.
  trap 'stop_command; exit 1' TERM INT
  trap : HUP PIPE
  say "The runner starts at $REACHED."
  until [[ -n $UUID ]]; do tick; done
  share_with_logins
  [[ $PASSED != false ]] || halt
  report_trial
  fetch_commands
  if needs_download; then download_params; fi
  has_reached "$REACHED" bench_done || benchmark
  until [[ -n $PASSED ]]; do tick; done
  [[ $PASSED == true ]] || halt
  while :; do
    supervise
    report_drained
  done
}

main
