# shellcheck shell=bash
# Bash completion for p11bench. Flags, sources, suites and algorithms come from
# the program itself, so they cannot fall behind it.

_p11bench() {
  # shellcheck disable=SC2034  # _init_completion sets them all.
  local cur prev words cword split
  _init_completion -s -n : || return
  local program=${1/#\~/$HOME} choices listed='' help=(--help-all)
  case ${words[1]} in
    summary | report | compare) ((cword > 1)) && help=("${words[1]}" --help) ;;
  esac

  if [[ $prev == --suite ]]; then
    choices=$("$program" --list_suites 2>/dev/null | awk '/^[^ ]/ { print $1 }')
  elif [[ $prev == --algorithms ]]; then
    [[ $cur == *,* ]] && listed=${cur%,*},
    choices=$("$program" --list_algorithms 2>/dev/null |
      awk 'NR > 1 && /^[^ ]/ && !seen[$1]++ { print $1 }')
  elif [[ $prev == --format && ${help[0]} == compare ]]; then
    choices='text json markdown junit'
  elif [[ $prev == --fail[_-]on && ${help[0]} == compare ]]; then
    [[ $cur == *,* ]] && listed=${cur%,*},
    choices='missing inconclusive'
  elif [[ $prev == --fail[_-]on && ${#help[@]} -gt 1 ]]; then
    choices=creep
  elif [[ $prev == --fail[_-]on ]]; then
    choices=required-rate
  elif [[ $split == true ]]; then
    _filedir
    return
  elif [[ $cur == -* ]]; then
    choices=$("$program" "${help[@]}" 2>/dev/null |
      sed -nE 's/^  (--[A-Za-z0-9_-]+)(=| [A-Za-z{])?.*/\1\2/p' | sed 's/ .$/=/')
  elif ((${#help[@]} > 1)); then
    _filedir json
    return
  else
    choices=$("$program" --help-all 2>/dev/null |
      sed -nE '/^Sources/,/^$/ s/^  ([a-z][a-z0-9]*:?).*/\1/p')
    ((cword == 1)) && choices+=' run profile probe clean summary report compare'
  fi

  mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$choices" -- "${cur#"$listed"}")
  [[ ${COMPREPLY[0]-} == *[=:] ]] && compopt -o nospace
  __ltrim_colon_completions "$cur"
}

complete -F _p11bench p11bench
