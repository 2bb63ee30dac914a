import { shellWord } from '../market/shell-word.js';

/** Vast gives each container its id, and a key that can destroy only that one. The key goes to curl on standard input. */
export const selfDestructScript = (origin: string): string => `export DROVER_VAST_URL=${shellWord(origin)}
destroy_self() {
  printf 'header = "Authorization: Bearer %s"\\n' "\${CONTAINER_API_KEY-}" |
    curl -qsS -K - -m 30 -X DELETE -H 'Content-Type: application/json' -d '{}' \\
      "$DROVER_VAST_URL/api/v0/instances/\${CONTAINER_ID-}/"
}`;

export const identityScript = `DROVER_OWN_KEY_NAME=CONTAINER_API_KEY
machine_name() { printf %s "\${VAST_CONTAINERLABEL:-C.\${CONTAINER_ID:-0}}"; }
check_own_key() {
  printf 'header = "Authorization: Bearer %s"\\n' "\${CONTAINER_API_KEY-}" |
    curl -qs -K - -m 30 -o /dev/null -w '%{http_code}' "$DROVER_VAST_URL/api/v0/instances/\${CONTAINER_ID-}/"
}`;
