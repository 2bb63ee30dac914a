# shellcheck shell=bash
# A worker tells of each task by adding a line to the file that DROVER_TASKS names: `done` or `failed`, then anything.

TASKS_FILE=$DIR/tasks
TASK_BYTES=1000000

open_tasks() {
  # The bytes that have been read, and the counts so far. They are saved as one, so that no line counts twice.
  load TASKS '0 0 0'
  # The worker may run as another user.
  : >>"$TASKS_FILE" && chmod 666 "$TASKS_FILE"
}

count_tasks() {
  local read_bytes completed failed size length lines
  read -r read_bytes completed failed <<<"$TASKS"
  size=$(($(wc -c 2>/dev/null <"$TASKS_FILE")))
  ((read_bytes <= size)) || read_bytes=0
  length=$((size - read_bytes > TASK_BYTES ? TASK_BYTES : size - read_bytes))
  if ((length > 0)); then
    length=$(whole_lines "$TASKS_FILE" "$read_bytes" "$length")
    lines=$(slice "$TASKS_FILE" "$read_bytes" "$length" | tr -d '\0')
    completed=$((completed + $(grep -aciE '^[^[:alnum:]]*(done|completed|ok)([^[:alnum:]]|$)' <<<"$lines")))
    failed=$((failed + $(grep -aciE '^[^[:alnum:]]*(failed|fail|error)([^[:alnum:]]|$)' <<<"$lines")))
  fi
  save TASKS "$((read_bytes + length)) $completed $failed"
}

task_fields() {
  local counts=${TASKS#* }
  printf '"tasks":{"completed":%s,"failed":%s}' "${counts% *}" "${counts#* }"
}
