import type { Settings } from '../schemas/settings/index.js';

// The scripts here are POSIX shell. Their comments are outside them, because a market limits the length of `onstart`.

/** The first folder that holds the runner already or takes a write. The last is in memory, for a disk that is full. */
const chooseFolder = `for DROVER_STATE_DIR in "\${DROVER_STATE_DIR:-/var/lib/drover}" "\${HOME:-/tmp}/.drover" /tmp/drover /dev/shm/drover; do
  [ -s "$DROVER_STATE_DIR/runner.sh" ] && break
  mkdir -p "$DROVER_STATE_DIR" && echo >"$DROVER_STATE_DIR/runner.part" && break
done
export DROVER_STATE_DIR`;

/**
 * A curl that is too old for pins, or built without them, only warns and goes on with `insecure`. So it must first refuse
 * a wrong pin (90), in a request without the token. `deaf` marks one that got through, or refused the option.
 */
const checkPinning = `pins() {
  deaf=
  [ "$DROVER_NODE_PIN" ] && [ "\${url#http:}" = "$url" ] || return 0
  curl -qsk -m 9 --pinnedpubkey sha256//x "$url/runner-id" >/dev/null 2>&1
  case $? in 90) return 0;; 0|2|4) deaf=1;; esac
  false
}`;

/** The token goes to curl on standard input. */
const callNode = `call() {
  pins && {
    printf 'header = "Authorization: Bearer %s"\\n' "$DROVER_NODE_TOKEN"
    [ -z "$DROVER_NODE_PIN" ] || printf 'insecure\\npinnedpubkey = "%s"\\n' "$DROVER_NODE_PIN"
  } | curl -qfsS -K - -m 30 "$@"
}`;

/** A proxy in the way may answer 200 with a page of its own. */
const fetchRunner = `fetch_runner() {
  call -o "$dir/runner.part" "$url/runner" && read -r first <"$dir/runner.part" &&
    [ "$first" = '#!/usr/bin/env bash' ] && mv "$dir/runner.part" "$dir/runner.sh"
}`;

/** curl is run, not just looked for, since an image can hold one whose libraries are gone. */
const findTools = `has() { command -v "$1" >/dev/null; }
has_tools() {
  lacks=
  for tool in bash cat cp grep head mkdir mv sleep tail wc; do has $tool || lacks="$lacks $tool"; done
  curl -V >/dev/null 2>&1 || lacks="$lacks curl"
  pins || [ ! "$deaf" ] || lacks="$lacks a curl that can pin a key"
  [ -z "$lacks" ]
}`;

/** Prints what the package manager says. A mirror can hang. */
const installTools = `install_tools() {
  set -- bash curl grep ca-certificates
  limit=
  ! has timeout || limit='timeout 120'
  if has apt-get; then $limit apt-get update; DEBIAN_FRONTEND=noninteractive $limit apt-get install -y "$@"
  elif has apk; then $limit apk add "$@"
  else
    for tool in dnf microdnf yum zypper; do has $tool && { $limit $tool install -y "$@"; return; }; done
    echo no package manager
  fi
}`;

/**
 * Tries each client that the image may have. None gets the token on its command line or takes it through a redirect.
 * wget reads its settings only from a plain file. Python cannot check a pin, and bash cannot speak TLS, so each is
 * left out where it would have to.
 */
const reportImage = `report() {
  words=$(printf '%s\\n' "$said" | tail -n 1 | tr -cd 'A-Za-z0-9 .,:/_-')
  body='{"step":"image","message":"it lacks'"$lacks, which could not be installed: $words"'"}'
  echo "drover: $body" >&2
  call -d "$body" "$url/failed" && return
  has wget && (umask 077; echo "header=Authorization: Bearer $DROVER_NODE_TOKEN" >"$dir/wgetrc") &&
    wget --config="$dir/wgetrc" -qO- -t1 -T30 --max-redirect=0 --post-data="$body" \\
      \${DROVER_NODE_PIN:+--no-check-certificate "--pinnedpubkey=$DROVER_NODE_PIN"} "$url/failed" && return
  [ -z "$DROVER_NODE_PIN" ] || { echo 'drover: not sent: only curl and GNU wget can check DROVER_NODE_PIN' >&2; return 1; }
  for tool in python3 python; do
    $tool -c 'import os,sys,urllib.request as u
r=u.Request(sys.argv[1],sys.argv[2].encode())
r.add_unredirected_header("Authorization","Bearer "+os.environ["DROVER_NODE_TOKEN"])
u.urlopen(r,timeout=30)' "$url/failed" "$body" && return
  done
  bash -c '[[ $0 =~ ^http://(([^/:]+):?([0-9]*))(.*) ]] && m=("\${BASH_REMATCH[@]}") &&
    exec 3<>"/dev/tcp/\${m[2]}/\${m[3]:-80}" &&
    printf "%s\\r\\n" "POST \${m[4]} HTTP/1.0" "Host: \${m[1]}" "Authorization: Bearer $DROVER_NODE_TOKEN" \\
      "Content-Length: \${#1}" "" >&3 && printf %s "$1" >&3 && read -rt 30 _ code _ <&3 && [ "$code" = 200 ]' "$url/failed" "$body"
}`;

/**
 * An install is tried twice, since the market's own may still hold the package manager's lock. The wait is added up on
 * disk, so that a container that keeps restarting still gives up, and by the uptime, which a clock being set leaves alone.
 */
const waitForRunner = `uptime() { read -r now _ </proc/uptime; now=\${now%.*}; }
dir=$DROVER_STATE_DIR url=\${DROVER_NODE_URL%/} waited=0 pause=1 told=
for _ in 1 2; do has_tools || { said=$(install_tools 2>&1 </dev/null); has_tools || sleep 3; }; done
[ ! -s "$dir/waited" ] || read -r waited <"$dir/waited"
until uptime; began=$now; has_tools && { [ -s "$dir/runner.sh" ] || fetch_runner; }; do
  [ -z "$lacks" ] || [ "$told" ] || { report && told=1; }
  if [ ! "$told" ] && [ "$waited" -ge "$DROVER_ORPHAN_TIMEOUT" ]; then
    echo "drover: no runner after $waited s, so this machine destroys itself" >&2
    destroy_self
  fi
  sleep $pause
  [ $pause -ge 10 ] || pause=$((pause + 1))
  uptime
  waited=$((waited + now - began))
  echo $waited >"$dir/waited"
done`;

/**
 * The `onstart` text, which gets the image its tools, fetches the runner from the node API and keeps it alive. It runs
 * again at every start of the container, and holds no secret. The subshell keeps its variables from the fleet's.
 */
export function bootstrapScript(settings: Settings, selfDestructScript: string): string {
  const preparation = [checkPinning, callNode, fetchRunner, findTools, installTools, reportImage, waitForRunner].join(
    '\n',
  );
  return `#!/bin/sh
${selfDestructScript}
export DROVER_ORPHAN_TIMEOUT=${Math.ceil(settings.orphan_timeout)}
trap : HUP PIPE
${chooseFolder}
(
trap '' HUP PIPE
${preparation.replace(/^ +/gm, '')}
)
until bash "$DROVER_STATE_DIR/runner.sh"; do sleep 2; done
`;
}
