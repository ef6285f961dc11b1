# shellcheck shell=bash
# Libraries newer than the system's, and programs that it lacks, from conda-forge.

# The oldest releases that the post-quantum tests can use.
# shellcheck disable=SC2034  # For the sourcing script.
pqc_specs=('openssl=3.6' 'nss>=3.118')

# conda_prefix NAME SPEC...: prints the path of a prefix with those packages,
# made anew only when the list has changed.
conda_prefix() {
  # shellcheck disable=SC2154  # common.sh sets root.
  local prefix=$root/build-conda/$1
  shift
  if [[ $(cat "$prefix/specs" 2>/dev/null) != "$*" ]]; then
    say "Installing from conda-forge into $prefix: $*"
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" \
      --override-channels --channel conda-forge "$@" >&2
    echo "$*" >"$prefix/specs"
  fi
  echo "$prefix"
}
