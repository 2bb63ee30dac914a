# shellcheck shell=bash
# What must outlive a restart of the container: a variable each, saved in a file of its name.

DIR=${DROVER_STATE_DIR:-/var/lib/drover}
LOGS=$DIR/logs

open_state() {
  mkdir -p "$DIR/saved" "$LOGS" || exit 1
  load UUID ''
  load LABEL ''
  load RUNNER_ID ''
  # How far the machine has come, whatever drover has heard of it.
  load REACHED registered
  load RATE 0
  load PASSED ''
  # Set once drover has acknowledged `running`.
  load IN_SERVICE ''
  load DRAIN ''
  load DOWNLOADED_BYTES 0
  load DOWNLOAD_MARK ''
  load SILENT_SECONDS 0
  load ORPHAN_TIMEOUT "${DROVER_ORPHAN_TIMEOUT:-1800}"
  load RUNNING_ORPHAN_TIMEOUT ''
}

load() { # NAME DEFAULT
  local value=$2
  [[ ! -s $DIR/saved/$1 ]] || read -r value <"$DIR/saved/$1"
  printf -v "$1" %s "$value"
}

# On a full disk the variable is still set, so the runner can go on to report the failure.
save() { # NAME VALUE
  [[ ${!1-} != "$2" ]] || return 0
  printf -v "$1" %s "$2"
  printf '%s\n' "$2" >"$DIR/saved/$1.part" && mv "$DIR/saved/$1.part" "$DIR/saved/$1"
  return 0
}

has_reached() { # STATE MILESTONE
  [[ ' loading registered params_done bench_done running draining killed ' =~ \ $2\ (.*\ )?$1\  || $1 == "$2" ]]
}
