# shellcheck shell=bash
# Telling drover how far the machine has come. Reports are owed, not queued: whenever drover's state is behind REACHED,
# after an outage or a restore from a backup, the missing ones are sent in order.

# The state as drover last gave it. Repeating a report is harmless, so a new runner assumes nothing.
ACKNOWLEDGED=loading
FAILURE=''
CRASHES=0
REPORT_AT=0
REPORT_DELAY=0
HEARTBEAT_AT=0
HEARTBEAT_SECONDS=5
RECEIVED_BYTES=''
HARDWARE=''

send_reports() {
  ((NOW >= REPORT_AT)) || return 0
  while [[ -n $FAILURE ]] || { [[ $PASSED != false ]] && ! has_reached "$ACKNOWLEDGED" "$REACHED"; }; do
    send_next_report && REPORT_DELAY=0 && continue
    [[ $HTTP_CODE != 409 ]] || ACKNOWLEDGED=loading
    REPORT_DELAY=$((REPORT_DELAY < 10 ? REPORT_DELAY + 1 : 10))
    REPORT_AT=$((NOW + REPORT_DELAY))
    return
  done
}

send_next_report() {
  if [[ -n $FAILURE ]]; then
    post /failed "$FAILURE" && FAILURE=''
    return
  fi
  case $ACKNOWLEDGED in
    loading) register && ACKNOWLEDGED=registered ;;
    registered) post /param-done '' && ACKNOWLEDGED=params_done ;;
    params_done) report_benchmark && ACKNOWLEDGED=bench_done ;;
    *) post /running '' && ACKNOWLEDGED=running && save IN_SERVICE true ;;
  esac
}

# The hardware is judged once, before the download has used any of the disk.
register() {
  local name uuid
  name=$(machine_name)
  [[ -n $UUID$HARDWARE ]] || read_hardware
  post /register "\"label\":$(json_text "$name")${HARDWARE:+,\"hardware\":$HARDWARE}" && uuid=$(field uuid) || return
  HARDWARE=''
  [[ $(field passed) != false ]] || save PASSED false
  save LABEL "$name"
  save RUNNER_ID "$(field runner_id)"
  save UUID "$uuid"
}

# The first verdict stands: a machine at work is not stopped by the answer to a repeated report.
report_benchmark() {
  local measured=true
  [[ -s $DIR/bench.command ]] || measured=false
  post /bench-done "\"rate\":$RATE,\"measured\":$measured" || return
  [[ -n $PASSED ]] || save PASSED "$(field passed)"
  [[ $PASSED != false ]] || say 'The benchmark is below the pass mark.'
  [[ -n $PASSED ]]
}

send_heartbeat() {
  [[ -n $UUID ]] && ((NOW >= HEARTBEAT_AT)) || return 0
  read_gpus 2
  count_tasks
  local fields status
  fields="\"crashes\":$CRASHES,\"gpus\":$GPUS,$(task_fields)"
  if [[ $REACHED == registered ]]; then
    measure_download
    fields+=",\"progress_bytes\":$DOWNLOADED_BYTES"
  fi
  status=$(worker_status)
  # The status is passed on unread. If drover cannot take it, the heartbeat must still arrive.
  if post /heartbeat "$fields${status:+,\"status\":$status}" ||
    { [[ -n $status && $HTTP_CODE =~ 400|413 ]] && post /heartbeat "$fields"; }; then
    obey_heartbeat
  fi
  HEARTBEAT_AT=$((NOW + HEARTBEAT_SECONDS))
}

obey_heartbeat() {
  local state drain='' value
  state=$(field state) || return 0
  ACKNOWLEDGED=$state
  # drover may be ahead, if it adopted the machine as running. The benchmark is still owed, for its verdict.
  [[ -n $PASSED ]] || ! has_reached "$state" bench_done || ACKNOWLEDGED=params_done
  [[ $state != running ]] || save IN_SERVICE true
  [[ $state != draining ]] || drain=$(field drain) || drain=stop
  save DRAIN "$drain"
  value=$(field interval) && HEARTBEAT_SECONDS=$value
  value=$(field orphan_timeout) && save ORPHAN_TIMEOUT "$value"
  save RUNNING_ORPHAN_TIMEOUT "$(field running_orphan_timeout)"
}

worker_status() {
  [[ -z ${DROVER_STATUS_URL-} ]] || curl -qfs -m 2 --noproxy '*' "$DROVER_STATUS_URL" | head -c 200000
}

# The size of DROVER_PARAMS_DIR if that is set, and otherwise what the container has received.
measure_download() {
  local size=$'(^|\n)([0-9]+)\t' counter bytes total=0
  if [[ -n ${DROVER_PARAMS_DIR-} ]]; then
    probe 2 du -sk "$DROVER_PARAMS_DIR/" && [[ $PROBE_OUTPUT =~ $size ]] &&
      save DOWNLOADED_BYTES $((BASH_REMATCH[2] * 1024))
    return
  fi
  for counter in /sys/class/net/*/statistics/rx_bytes; do
    [[ $counter != */lo/* && -r $counter ]] && read -r bytes <"$counter" && total=$((total + bytes))
  done
  ((total < ${RECEIVED_BYTES:-$total})) || save DOWNLOADED_BYTES $((DOWNLOADED_BYTES + total - ${RECEIVED_BYTES:-$total}))
  RECEIVED_BYTES=$total
}
