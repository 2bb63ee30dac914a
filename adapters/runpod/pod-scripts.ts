import { shellWord } from '../market/shell-word.js';

/**
 * RunPod gives each pod its id and a key of its own. Reports differ on whether that key may terminate the pod, so a stop
 * follows, which at least frees the GPUs. The key goes to curl on standard input, and the reply, which holds the pod's
 * variables, goes nowhere.
 */
export const selfDestructScript = (origin: string): string => `export DROVER_RUNPOD_URL=${shellWord(origin)}
call_own_pod() {
  printf 'header = "Authorization: Bearer %s"\\n' "\${RUNPOD_API_KEY-}" | curl -qsS -K - -m 30 -o /dev/null "$@"
}
destroy_self() {
  set -- "$DROVER_RUNPOD_URL/v2/pods/\${RUNPOD_POD_ID:-none}"
  call_own_pod -w 'terminate: HTTP %{http_code}\\n' -X DELETE "$1"
  call_own_pod -w 'stop: HTTP %{http_code}\\n' -H 'Content-Type: application/json' -d '{"action":"stop"}' "$1/action"
}`;

export const identityScript = `DROVER_OWN_KEY_NAME=RUNPOD_API_KEY
machine_name() { printf %s "R.\${RUNPOD_POD_ID:-none}"; }
check_own_key() { call_own_pod -w '%{http_code}' "$DROVER_RUNPOD_URL/v2/pods/\${RUNPOD_POD_ID:-none}"; }`;

/**
 * The pod's first process. RunPod starts a container again when that exits, so it stays once `onstart` has ended well:
 * a drained machine must not start over, and a script may have left its worker in the background. After a failure the
 * restart is wanted. A first process gets only the signals that it traps.
 */
const firstProcess = `trap 'exit 143' TERM INT
shell=$(command -v bash) || shell=/bin/sh
"$shell" -c "$1" &
wait $! || exit
while :; do sleep 3600 & wait $!; done`;

/** Replaces the image's own entrypoint and command. */
export const startCommand = (onstart: string): { entrypoint: string[]; cmd: string[] } => ({
  entrypoint: ['/bin/sh', '-c'],
  cmd: [firstProcess, 'drover', onstart],
});
