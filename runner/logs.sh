# shellcheck shell=bash
# Every NAME.log in the log folder goes to drover as the source NAME, at least once.

CHUNK_BYTES=200000
# drover counts pushes of up to 8 KiB apart, so one gets through while it refuses larger ones.
ENDING_BYTES=8000
ROTATE_BYTES=16000000
SHIP_AT=0

say() { # MESSAGE
  printf 'drover: %s\n' "$1" >&2
  printf 'runner: %s\n' "$1" >>"$LOGS/setup.log"
}

recent_log() { # SOURCE
  cat "$LOGS/$1.old" "$LOGS/$1.log" 2>/dev/null | tail -c "$CHUNK_BYTES"
}

# The last line that a command wrote to the first of these logs that has one.
last_words() { # SOURCE...
  local name line last=''
  for name in "$@"; do
    while IFS= read -r line || [[ -n $line ]]; do
      case $line in
        'runner: Starting '* | "$BENCH_MARK") last='' ;;
        'runner: '*) ;;
        *[![:space:]]*) last=$line ;;
      esac
    done < <(recent_log "$name" | tail -n 20)
    [[ -z $last ]] || break
  done
  last=${last:-it printed nothing}
  printf %s "${last:0:300}"
}

ship_logs() { # [now]
  [[ -n ${1-} ]] || ((NOW >= SHIP_AT)) || return 0
  SHIP_AT=$((NOW + (HEARTBEAT_SECONDS < 5 ? HEARTBEAT_SECONDS : 5)))
  local file
  for file in "$LOGS"/*.log; do
    [[ -f $file ]] && ship_log "$file" "${1-}"
  done
}

ship_log() { # FILE [now]
  local file=$1 name=${1##*/} size sent length
  name=${name%.log}
  name=${name//[^A-Za-z0-9]/_}
  local mark=SENT_$name
  [[ -n ${!mark-} ]] || load "$mark" 0
  size=$(($(wc -c <"$file")))
  sent=$((${!mark} > size ? 0 : ${!mark}))
  if ((size - sent > 5 * CHUNK_BYTES)) && [[ -n $IN_TOUCH ]]; then
    say "Skipped $((size - sent - CHUNK_BYTES)) bytes of the log $name: it grew faster than it could be sent."
    sent=$((size - CHUNK_BYTES))
  fi
  length=$((size - sent > CHUNK_BYTES ? CHUNK_BYTES : size - sent))
  ((length == 0)) || [[ -n $2 ]] || length=$(whole_lines "$file" "$sent" "$length")
  if ((length > 0)) && [[ -n $UUID && -n $IN_TOUCH ]]; then
    push_log "$name" "$file" "$sent" "$length" && sent=$((sent + length))
    # The machine may be destroyed next, so the end of the log goes ahead of whatever is still owed.
    if [[ -n $2 && -n $IN_TOUCH ]] && ((size - sent > ENDING_BYTES)) &&
      push_log "$name" "$file" $((size - ENDING_BYTES)) "$ENDING_BYTES"; then
      say "Skipped $((size - sent - ENDING_BYTES)) bytes of the log $name, to send its end at once."
      sent=$size
    fi
  fi
  if ((size > ROTATE_BYTES)); then
    # The command keeps the file open, so it is emptied in place. What was not sent yet goes back in.
    cp "$file" "${file%.log}.old"
    : >"$file"
    tail -c "+$((sent + 1))" "${file%.log}.old" | tail -c "$CHUNK_BYTES" >>"$file"
    sent=0
  fi
  save "$mark" "$sent"
}

push_log() { # SOURCE FILE OFFSET LENGTH
  call /api/log-push -H "X-Instance-UUID: $UUID" -H "X-Log-Source: $1" -H 'Content-Type: text/plain' \
    --data-binary @- < <(slice "${@:2}")
}

slice() { # FILE OFFSET LENGTH
  tail -c "+$(($2 + 1))" "$1" 2>/dev/null | head -c "$3"
}

# The length without a last line that is still being written. A progress bar never ends its line, so a long one goes.
whole_lines() { # FILE OFFSET LENGTH
  local unfinished=$(($({ slice "$@" && echo; } | tail -n 1 | wc -c) - 1))
  echo $((unfinished > 2000 ? $3 : $3 - unfinished))
}
