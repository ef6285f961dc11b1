# shellcheck shell=bash
# Meson build folders.

# The folder that scripts/test and scripts/lint share.
# shellcheck disable=SC2034,SC2154  # For the sourcing script; common.sh sets root.
test_build=$(realpath -m "${P11BENCH_BUILD_DIR:-$root/build}")

# configure FOLDER [OPTION...]: sets a build folder up, or brings it in line
# with the options. Quiet unless it fails.
configure() {
  local folder=$1 again=() log
  shift
  [[ -f $folder/build.ninja ]] && again=(--reconfigure)
  log=$(meson setup "${again[@]}" "$@" "$folder" "$root" 2>&1) || {
    printf '%s\n' "$log" >&2
    die "could not configure $folder"
  }
}

# compile FOLDER [TARGET...]
compile() {
  ninja -C "$@" >&2
}
