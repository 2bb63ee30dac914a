import type { Settings } from '../schemas/settings/index.js';

/**
 * The `onstart` text: POSIX shell that fetches the runner from the node API and keeps it alive. It runs again at every
 * start of the container. It holds no secret, and hands those of its environment to curl on standard input.
 */
export function bootstrapScript(settings: Settings, selfDestructScript: string): string {
  return `#!/bin/sh
${selfDestructScript}
export DROVER_ORPHAN_TIMEOUT=${Math.ceil(settings.orphan_timeout)}
for dir in "\${DROVER_STATE_DIR:-/var/lib/drover}" "\${HOME:-/tmp}/.drover" /tmp/drover; do
  mkdir -p "$dir" 2>/dev/null && [ -w "$dir" ] && break
done
export DROVER_STATE_DIR="$dir"

fetch_runner() {
  {
    printf 'header = "Authorization: Bearer %s"\\n' "$DROVER_NODE_TOKEN"
    [ -z "$DROVER_NODE_PIN" ] || printf 'insecure\\npinnedpubkey = "%s"\\n' "$DROVER_NODE_PIN"
  } | curl -qfsS -K - -m 30 -o "$dir/runner.part" "\${DROVER_NODE_URL%/}/runner" || return
  # A proxy in the way may answer 200 with a page of its own.
  read -r first <"$dir/runner.part" && [ "$first" = '#!/usr/bin/env bash' ] && mv "$dir/runner.part" "$dir/runner.sh"
}

# The wait is added up on disk, so that a container that keeps restarting still gives up.
waited=0
[ ! -s "$dir/waited" ] || read -r waited <"$dir/waited"
pause=1
while began=$(date +%s) && [ ! -s "$dir/runner.sh" ] && ! fetch_runner; do
  if [ "$waited" -ge "$DROVER_ORPHAN_TIMEOUT" ]; then
    echo "drover: no runner after $waited s, so this machine destroys itself" >&2
    destroy_self
  fi
  sleep "$pause"
  [ "$pause" -ge 10 ] || pause=$((pause + 1))
  waited=$((waited + $(date +%s) - began))
  echo "$waited" >"$dir/waited"
done

until bash "$dir/runner.sh"; do sleep 2; done
`;
}
