# shellcheck shell=bash
# What every script starts with: strict mode, the checkout's path, messages.

set -euo pipefail
shopt -s inherit_errexit

# shellcheck disable=SC2034  # For the scripts that source this file.
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")

# Standard output is left to p11bench and the test runners.
say() { printf '==> %s\n' "$*" >&2; }

die() {
  say "error: $*"
  exit 1
}

failed_steps=()

# step TITLE COMMAND...: runs a check and notes a failure for `finish`, so that
# one run shows every problem. Bash turns `set -e` off inside COMMAND if it is
# a function, so pass programs.
step() {
  local title=$1 start=$SECONDS verdict=ok
  shift
  say "$title"
  if ! "$@"; then
    verdict=FAILED
    failed_steps+=("[$title]")
  fi
  say "$title: $verdict after $((SECONDS - start)) s"
}

finish() {
  ((${#failed_steps[@]} == 0)) || die "failed: ${failed_steps[*]}"
}

# conceal_arguments "$@": puts them in the array `arguments`. If one holds a
# secret, the script first starts anew and reads them from a pipe, since `ps`
# would otherwise show it for as long as the script runs.
conceal_arguments() {
  local pipe
  arguments=("$@")
  if [[ ${1-} =~ ^--arguments-from=([0-9]+)$ ]]; then
    pipe=${BASH_REMATCH[1]}
    # shellcheck disable=SC2034  # For the sourcing script.
    mapfile -d '' -u "$pipe" arguments
    exec {pipe}<&-
  elif [[ ${*,,} == *[-_]value* || $* == *\?*=* ]]; then
    exec {pipe}< <(printf '%s\0' "$@")
    exec "$BASH" "$0" "--arguments-from=$pipe"
  fi
}
