# shellcheck shell=bash
# Talking to drover, and giving up on it. Keys reach curl through a pipe, never on its command line.

HTTP_CODE=000
REPLY_BODY=''
IN_TOUCH=''
LAST_PROBLEM=''
WATCHED_AT=0
DESTROY_AT=0

# Succeeds on a 2xx from drover, and leaves the answer in HTTP_CODE and REPLY_BODY. It works on a full disk.
call() { # PATH [CURL_OPTION...]
  local path=$1 answer
  shift
  answer=$(curl -qs -K <(node_credentials) --connect-timeout 10 -m 30 -w '%{http_code}' "$@" \
    "${DROVER_NODE_URL%/}$path") || answer="$(curl_trouble $?)000"
  HTTP_CODE=${answer: -3}
  REPLY_BODY=${answer%???}
  IN_TOUCH=''
  if is_contact; then
    IN_TOUCH=true
    save SILENT_SECONDS 0
  fi
  [[ $HTTP_CODE == 2* && -n $IN_TOUCH ]] && LAST_PROBLEM='' && return
  [[ $LAST_PROBLEM == "$HTTP_CODE" ]] || say "$path answered ${HTTP_CODE/000/nothing}. ${REPLY_BODY:0:200}"
  LAST_PROBLEM=$HTTP_CODE
  return 1
}

curl_trouble() { # CURL_EXIT
  case $1 in
    5 | 6) echo 'The name does not resolve.' ;;
    7) echo 'No connection could be made.' ;;
    28) echo 'It timed out.' ;;
    60 | 77) printf 'The certificate is not trusted. The clock says %(%F %T)T.' -1 ;;
    90) echo 'The key is not the one in DROVER_NODE_PIN.' ;;
    *) echo "curl exited with $1." ;;
  esac
}

node_credentials() {
  printf 'header = "Authorization: Bearer %s"\n' "${DROVER_NODE_TOKEN-}"
  [[ -z ${DROVER_NODE_PIN-} ]] || printf 'insecure\npinnedpubkey = "%s"\n' "$DROVER_NODE_PIN"
}

# Whether drover itself answered, and not a proxy in front of a dead one. A drover that refuses the token may have been
# restored from an old backup: it shows the machine to the operator, so a working machine stays. One that is still
# starting can get no further.
is_contact() {
  case $HTTP_CODE in
    204) true ;;
    200) [[ $REPLY_BODY == '{'* || $REPLY_BODY == '#!'* ]] ;;
    400 | 409 | 413 | 429) [[ $REPLY_BODY == *'"error"'* ]] ;;
    401 | 404) [[ $REPLY_BODY == *'"error"'* && -n $IN_SERVICE ]] ;;
    *) false ;;
  esac
}

post() { # PATH JSON_FIELDS
  local fields=${UUID:+\"uuid\":\"$UUID\"}
  fields+=${fields:+${2:+,}}$2
  call "$1" -H 'Content-Type: application/json' --data-binary @- < <(printf '{%s}' "$fields")
}

# A word or number of the last reply. Empty when it is absent or null.
field() { # NAME
  local pattern="\"$1\": *\"?([A-Za-z0-9._-]+)"
  [[ $REPLY_BODY =~ $pattern && ${BASH_REMATCH[1]} != null ]] && printf %s "${BASH_REMATCH[1]}"
}

json_text() { # TEXT
  local text=${1//\\/\\\\}
  text=${text//\"/\\\"}
  text=${text//$'\n'/\\n}
  printf '"%s"' "${text//[[:cntrl:]]/ }"
}

# An empty file stands for a command that is not set.
fetch_command() { # STEP
  local trouble
  call "/runner/commands/$1" || return
  trouble=$({ printf %s "$REPLY_BODY" >"$DIR/command.part" && mv "$DIR/command.part" "$DIR/$1.command"; } 2>&1) ||
    fail disk "$DIR cannot be written: ${trouble##*: }"
}

# Silence is added up while the runner runs, so a container that was stopped or frozen gets its full time to call.
watch_for_orphaning() {
  local passed=$((NOW - WATCHED_AT)) limit=$ORPHAN_TIMEOUT
  ((passed != 0)) || return 0
  WATCHED_AT=$NOW
  [[ -z $IN_TOUCH ]] || return 0
  save SILENT_SECONDS $((SILENT_SECONDS + (passed < 0 || passed > 120 ? 1 : passed)))
  [[ -z $IN_SERVICE ]] || limit=$RUNNING_ORPHAN_TIMEOUT
  [[ -n $limit ]] && ((SILENT_SECONDS > limit && NOW >= DESTROY_AT)) || return 0
  # The market may refuse, or accept and do nothing. For as long as this runs, the machine is not gone.
  DESTROY_AT=$((NOW + 10))
  say "No word from drover for $SILENT_SECONDS s, so this machine destroys itself."
  destroy_self >&2
}
