# shellcheck shell=bash
# Meson build folders, and the Python that tests them.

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

# The first python3 on PATH is often pyenv's or a virtual environment's, which
# cannot see the system's modules.
find_python() {
  local modules='hypothesis, jinja2, jsonschema, kmip, matplotlib, pytest, scipy, xdist'
  local python on_path
  mapfile -t on_path < <(type -ap python3)
  for python in ${P11BENCH_PYTHON:+"$P11BENCH_PYTHON"} "${on_path[@]}" /usr/bin/python3; do
    if "$python" -c "import $modules" 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  die "no python3 has all of $modules; name one in P11BENCH_PYTHON."
}
