# shellcheck shell=bash
# What `drover doctor --rent` asks of a machine. A variable is logged only as a digest that the node token keys.

# The token, and then the variable as it arrived: the runner may since have used its name.
given_value() ( # NAME
  eval "$DROVER_EXPORTS"
  printf %s "${DROVER_NODE_TOKEN-}${!1-}"
)

report_trial() {
  [[ -n ${DROVER_TRIAL-} ]] || return 0
  local name digest
  while read -r name; do
    read -r digest _ < <(given_value "$name" | sha256sum 2>/dev/null) || break
    say "trial: variable $name ${digest:0:16}"
  done < <(compgen -e)
  say "trial: own-key $(check_own_key 2>/dev/null)"
}
