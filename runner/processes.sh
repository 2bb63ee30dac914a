# shellcheck shell=bash
# Each command runs in a process group of its own, so that whatever it starts ends with it. A process that has left
# the group, as with setsid, is "detached". It is found by a mark that it inherits: its limit on file locks, which Linux
# does not enforce. Unlike a variable, that outlasts `env -i` and can be read for a process of another user.

COMMAND_PID=''
STAT=()

# Fills STAT from /proc: 0 is the state, 2 the group and 19 the start time. Fails for a process that has ended.
read_stat() { # PID
  local line
  { read -r line <"/proc/$1/stat"; } 2>/dev/null || return
  read -ra STAT <<<"${line##*) }"
  [[ ${STAT[0]} != Z ]]
}

# Process ids start again with the container, so one that is remembered also needs its start time.
identity_of() { # PID
  read_stat "$1" && echo "$1 ${STAT[19]}"
}

is_still_there() { # IDENTITY
  [[ -n $1 && $(identity_of "${1% *}") == "$1" ]]
}

# Leaves if another runner is at work, and otherwise ends the command of one that was killed.
take_over() {
  load RUNNER_IDENTITY ''
  load COMMAND_IDENTITY ''
  load COMMAND_MARK ''
  if is_still_there "$RUNNER_IDENTITY"; then
    echo 'drover: the runner is already running.' >&2
    exit 0
  fi
  save RUNNER_IDENTITY "$(identity_of $$)"
  ! is_still_there "$COMMAND_IDENTITY" || COMMAND_PID=${COMMAND_IDENTITY% *}
  stop_command
}

start_command() { # STEP STDOUT_LOG STDERR_LOG
  local launch=(bash -e "$DIR/$1.command")
  # A signal that the host had ignored would stay ignored, and bash cannot undo that.
  ! env --default-signal true 2>/dev/null || launch=(env --default-signal "${launch[@]}")
  save COMMAND_MARK $((1000000000 + RANDOM * 32768 + RANDOM))
  count_oom_kills
  set -m
  (
    ulimit -S -x "$COMMAND_MARK"
    set -- "$(command_exports "$1")" "${launch[@]}"
    eval "$1"
    shift
    unset DROVER_NODE_TOKEN "$DROVER_OWN_KEY_NAME"
    exec "$@"
  ) </dev/null >>"$LOGS/$2.log" 2>>"$LOGS/$3.log" &
  COMMAND_PID=$!
  set +m
  save COMMAND_IDENTITY "$(identity_of "$COMMAND_PID")"
}

command_is_alive() {
  kill -0 "$COMMAND_PID" 2>/dev/null
}

signal_group() { # SIGNAL
  [[ -n $COMMAND_PID ]] && kill "-$1" -- "-$COMMAND_PID" 2>/dev/null
}

# A container often has nobody to collect ended processes, and `kill -0` still finds those.
group_is_alive() {
  local process
  signal_group 0 || return
  for process in /proc/[0-9]*; do
    read_stat "${process##*/}" && [[ ${STAT[2]} == "$COMMAND_PID" ]] && return
  done
  return 1
}

# Fills DETACHED_PIDS with process ids, and fails when there are none.
find_detached() {
  local file
  DETACHED_PIDS=()
  [[ -n $COMMAND_MARK ]] || return
  while read -r file; do
    read_stat "${file//[^0-9]/}" && [[ ${STAT[2]} != "$COMMAND_PID" ]] && DETACHED_PIDS+=("${file//[^0-9]/}")
  done < <(grep -ls "^Max file locks  *$COMMAND_MARK " /proc/[0-9]*/limits)
  ((${#DETACHED_PIDS[@]} > 0))
}

anything_is_alive() {
  find_detached || group_is_alive
}

signal_all() { # SIGNAL
  signal_group "$1"
  ! find_detached || kill "-$1" "${DETACHED_PIDS[@]}" 2>/dev/null
}

spare_detached() {
  save COMMAND_MARK ''
}

stop_command() {
  read_clock
  local end=$((NOW + 10))
  signal_all TERM
  while anything_is_alive && ((NOW < end)); do nap; done
  signal_all KILL
  COMMAND_PID=''
}

nap() {
  sleep 0.25 2>/dev/null || sleep 1
  read_clock
}
