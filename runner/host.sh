# shellcheck shell=bash
# Reading the host: its clock, GPUs, memory and disk. Any of its tools may be missing, fail or hang.

# Tests stand another folder in for the root of /proc/meminfo and the cgroups.
HOST_ROOT=${DROVER_HOST_ROOT-}
PROBE_SECONDS=${DROVER_PROBE_SECONDS:-30}
PROBE_EXIT=''
PROBE_OUTPUT=''
declare -A PENDING_PROBES=() PROBED_AT=()
NO_ANSWER='{"exit":null,"output":""}'
GPUS=$NO_ANSWER
OOM_KILLS=''
NOW=0

# NOW is the host's uptime, which does not jump when its clock is set.
read_clock() {
  { read -r NOW _ </proc/uptime; } 2>/dev/null || NOW=$SECONDS
  NOW=${NOW%.*}
}

# Runs a tool, and fails if it has not ended in time. A hung one often cannot be killed, so it is left alone, and the
# next probe with that tool looks for its answer instead of starting another. It works on a full disk.
probe() { # SECONDS TOOL [ARGUMENT...]
  local patience=0.2 tool=$2 pipe=${PENDING_PROBES[$2]-}
  if [[ -z $pipe ]]; then
    patience=$1
    shift
    exec {pipe}< <(
      output=$("$@" 2>&1 </dev/null)
      printf '\n\n%d %s\0' $? "${output:0:8000}"
    )
    PENDING_PROBES[$tool]=$pipe
    PROBED_AT[$tool]=$NOW
  fi
  read -r -n 1 -t "$patience" -u "$pipe" _ || (($? <= 128)) || return
  PENDING_PROBES[$tool]=''
  read -r -d '' -u "$pipe" PROBE_EXIT PROBE_OUTPUT
  exec {pipe}<&-
  [[ -n $PROBE_EXIT ]]
}

# drover reads the tool's words itself, so that a mistake in reading them can be mended for machines that exist.
read_gpus() { # SECONDS
  if probe "$1" nvidia-smi --format=csv,noheader,nounits \
    --query-gpu=index,utilization.gpu,memory.used,memory.total,temperature.gpu,power.draw,name; then
    GPUS="{\"exit\":$PROBE_EXIT,\"output\":$(json_text "$PROBE_OUTPUT")}"
  elif ((NOW - ${PROBED_AT[nvidia-smi]} > PROBE_SECONDS)); then
    GPUS=$NO_ANSWER
  fi
}

read_disk() { # FOLDER
  local figures=' ([0-9]{1,15}) +[0-9]+ +([0-9]{1,15}) +[0-9]+%'
  DISK_BYTES=null DISK_FREE_BYTES=null
  probe "$PROBE_SECONDS" df -Pk "$1" && [[ $PROBE_OUTPUT =~ $figures ]] || return
  DISK_BYTES=$((BASH_REMATCH[1] * 1024)) DISK_FREE_BYTES=$((BASH_REMATCH[2] * 1024))
}

# The first word of the line that starts so.
word_after() { # START FILE...
  local word
  read -r _ word _ < <(grep -hs "^$1" "${@:2}") && echo "$word"
}

host_memory() {
  local kilobytes
  kilobytes=$(word_after MemTotal: "$HOST_ROOT/proc/meminfo") && echo $((kilobytes * 1024))
}

# The files of this name in the container's memory cgroup and in those above it, under either version of cgroups.
cgroup_files() { # V2_NAME V1_NAME
  local controllers path file
  while IFS=: read -r _ controllers path; do
    [[ -z $controllers || ,$controllers, == *,memory,* ]] || continue
    while :; do
      for file in "$HOST_ROOT/sys/fs/cgroup"{"$path/$1","/memory$path/$2"}; do [[ ! -r $file ]] || echo "$file"; done
      [[ $path == */* ]] || break
      path=${path%/*}
    done
  done 2>/dev/null <"$HOST_ROOT/proc/self/cgroup"
}

# The most memory that the container can use. Fails when no cgroup can be read: /proc/meminfo is the whole host's.
memory_limit() {
  local file limit least=''
  while read -r file; do
    read -r limit <"$file"
    [[ -n $least ]] || least=$(host_memory)
    [[ $limit =~ ^[0-9]{1,15}$ ]] && ((limit < ${least:-limit + 1})) && least=$limit
  done < <(cgroup_files memory.max memory.limit_in_bytes)
  [[ -n $least ]] && echo "$least"
}

count_oom_kills() {
  local file
  read -r file < <(cgroup_files memory.events memory.oom_control) && OOM_KILLS=$(word_after 'oom_kill ' "$file")
}

read_hardware() {
  read_gpus "$PROBE_SECONDS"
  read_disk /
  HARDWARE="{\"gpus\":$GPUS,\"disk_bytes\":$DISK_BYTES,\"disk_free_bytes\":$DISK_FREE_BYTES"
  HARDWARE+=",\"memory_bytes\":$(memory_limit || echo null),\"host_memory_bytes\":$(host_memory || echo null)}"
}

# What the host did to a command that has failed. The command cannot say: the kernel kills without a word, and a full
# disk takes no log.
explain_exit() { # CODE
  local signal limit earlier=$OOM_KILLS
  ENDING=$1
  ((ENDING != 0)) || return 0
  count_oom_kills
  if [[ $OOM_KILLS != "$earlier" ]]; then
    ENDING+=" (out of memory"
    limit=$(memory_limit) && ENDING+=" at the container's limit of $((limit / 1000000000)) GB"
    ENDING+=')'
  elif (($1 > 128)) && signal=$(kill -l "$1" 2>/dev/null); then
    ENDING+=" (SIG$signal)"
  fi
  read_disk / && ((DISK_FREE_BYTES < 10000000)) && ENDING+=' (the disk is full)'
}
