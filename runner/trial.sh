# shellcheck shell=bash
# What `drover doctor --rent` asks of a machine. A variable is logged only as a digest that the node token keys.

report_trial() {
  [[ -n ${DROVER_TRIAL-} ]] || return 0
  local name digest
  while read -r name; do
    read -r digest _ < <(printf %s "${DROVER_NODE_TOKEN-}${!name-}" | sha256sum 2>/dev/null) || break
    say "trial: variable $name ${digest:0:16}"
  done < <(compgen -e)
  say "trial: own-key $(check_own_key 2>/dev/null)"
}
