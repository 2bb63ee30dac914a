# shellcheck shell=bash

# Written before each benchmark, so that the output of an interrupted one is not read.
BENCH_MARK='--- benchmark ---'

# Prints the tasks an hour in the benchmark's output on stdin: cuzk-bench's last summary, or else the last number on
# a line of its own. Fails if there is neither.
read_rate() {
  local LC_ALL=C line summary='' plain=''
  local colour=$'\e''\[[0-9;]*[A-Za-z]'
  local throughput='^ *throughput: *([0-9]{1,9})(\.([0-9]+))? *proofs/min'
  local number='^ *([0-9]{1,9})(\.([0-9]*)|,([0-9]{1,2}))? *(proofs/(h|hr|hour))? *$'
  while IFS= read -r line || [[ -n $line ]]; do
    line=${line%$'\r'}
    line=${line##*$'\r'}
    ((${#line} < 500)) || continue
    while [[ $line =~ $colour ]]; do line=${line/"${BASH_REMATCH[0]}"/}; done
    line=${line//$'\t'/ }
    if [[ $line == "$BENCH_MARK" ]]; then
      summary='' plain=''
    elif [[ $line == *'=== Batch Summary ==='* ]]; then
      # A summary has no throughput when no proof completed.
      summary=0
    elif [[ $line =~ $throughput ]]; then
      summary=$((60 * $(millionths "${BASH_REMATCH[1]}" "${BASH_REMATCH[3]}")))
    elif [[ $line =~ $number ]]; then
      plain="${BASH_REMATCH[1]}.${BASH_REMATCH[3]}${BASH_REMATCH[4]}"
    fi
  done
  [[ -n $summary$plain ]] || return
  local found=${summary:-$(millionths "${plain%.*}" "${plain#*.}")}
  printf '%d.%03d\n' $((found / 1000000)) $((found % 1000000 / 1000))
}

millionths() { # WHOLE FRACTION
  local fraction=${2}000000
  echo $((10#$1 * 1000000 + 10#${fraction:0:6}))
}
