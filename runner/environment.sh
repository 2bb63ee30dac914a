# shellcheck shell=bash
# The variables that the machine was given, for its commands and for people who log in.

print_exports() { # NAME...
  local quote="'\\''"
  while (($#)); do
    case $1 in
      DROVER_NODE_TOKEN | "$DROVER_OWN_KEY_NAME" | _ | PWD | OLDPWD | SHLVL | SHELLOPTS | BASHOPTS | HOME | TERM | SSH_*) ;;
      *) printf "export %s='%s'\n" "$1" "${!1//\'/$quote}" ;;
    esac
    shift
  done
}

# Python holds back its output when that goes to a file.
export PYTHONUNBUFFERED=${PYTHONUNBUFFERED-1}

# Taken before the runner sets a variable of its own, since a fleet may use the same name, such as RATE or DIR.
# shellcheck disable=SC2046
DROVER_EXPORTS=$(print_exports $(compgen -e))

command_exports() { # STEP
  local -x DROVER_UUID=$UUID DROVER_LABEL=$LABEL DROVER_RUNNER_ID=$RUNNER_ID DROVER_LOG_DIR=$LOGS
  # What a benchmark tells of is not work.
  local -x DROVER_TASKS=/dev/null
  [[ $1 != run ]] || DROVER_TASKS=$TASKS_FILE
  printf '%s\n' "$DROVER_EXPORTS"
  print_exports DROVER_UUID DROVER_LABEL DROVER_RUNNER_ID DROVER_LOG_DIR DROVER_TASKS
}

# sshd gives a session none of the container's variables. The line goes first, because a .bashrc often returns early.
share_with_logins() {
  local line file login=.profile
  (umask 077 && command_exports run >"$DIR/env") && [[ -d ${HOME-} ]] || return 0
  printf -v line '[ ! -r %q ] || . %q' "$DIR/env" "$DIR/env"
  for file in .bash_login .bash_profile; do [[ ! -e $HOME/$file ]] || login=$file; done
  for file in "$HOME/.bashrc" "$HOME/$login"; do
    grep -qsxF "$line" "$file" && continue
    { echo "$line" && { [[ ! -e $file ]] || cat "$file"; }; } >"$file.part" && mv "$file.part" "$file"
  done
}
