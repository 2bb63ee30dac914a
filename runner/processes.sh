# shellcheck shell=bash
# Each command runs in a process group of its own, so that whatever it starts ends with it.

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
  if is_still_there "$RUNNER_IDENTITY"; then
    echo 'drover: the runner is already running.' >&2
    exit 0
  fi
  save RUNNER_IDENTITY "$(identity_of $$)"
  ! is_still_there "$COMMAND_IDENTITY" || stop_group "${COMMAND_IDENTITY% *}"
}

start_command() { # STEP STDOUT_LOG STDERR_LOG
  set -m
  (
    export DROVER_UUID=$UUID DROVER_LABEL=$LABEL DROVER_RUNNER_ID=$RUNNER_ID DROVER_LOG_DIR=$LOGS
    unset DROVER_NODE_TOKEN CONTAINER_API_KEY
    exec bash -e "$DIR/$1.command"
  ) </dev/null >>"$LOGS/$2.log" 2>>"$LOGS/$3.log" &
  COMMAND_PID=$!
  set +m
  save COMMAND_IDENTITY "$(identity_of "$COMMAND_PID")"
}

command_is_alive() {
  kill -0 "$COMMAND_PID" 2>/dev/null
}

signal_group() { # SIGNAL GROUP
  kill "-$1" -- "-$2" 2>/dev/null
}

# A container often has nobody to collect ended processes, and `kill -0` still finds those.
group_is_alive() { # GROUP
  local process
  signal_group 0 "$1" || return
  for process in /proc/[0-9]*; do
    read_stat "${process##*/}" && [[ ${STAT[2]} == "$1" ]] && return
  done
  return 1
}

stop_group() { # GROUP
  [[ -n $1 ]] && signal_group TERM "$1" || return 0
  local end=$((SECONDS + 10))
  while group_is_alive "$1" && ((SECONDS < end)); do sleep 0.1 2>/dev/null || sleep 1; done
  signal_group KILL "$1"
}

# Returns the command's exit code.
reap_command() {
  wait "$COMMAND_PID" 2>/dev/null
  local code=$?
  stop_group "$COMMAND_PID"
  COMMAND_PID=''
  return "$code"
}
