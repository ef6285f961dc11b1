# shellcheck shell=bash disable=SC2034  # The lists are for the sourcing script.
# The Debian packages that each job needs, and their installation.

build_packages=(
  meson ninja-build pkg-config g++ libbenchmark-dev libssl-dev libp11-kit-dev
  libabsl-dev nlohmann-json3-dev libtomlplusplus-dev libboost-math-dev libcli11-dev
  libre2-dev libcurl4-openssl-dev
)
# Also the .deb's dependencies, beside its shared libraries.
runtime_packages=(softhsm2 python3 python3-jinja2 python3-matplotlib)
mpi_packages=(libopenmpi-dev openmpi-bin)
gtest_packages=(libgtest-dev libgmock-dev)
test_packages=(
  "${build_packages[@]}" "${runtime_packages[@]}" "${mpi_packages[@]}"
  "${gtest_packages[@]}" libbenchmark-tools p11-kit p11-kit-modules libnss3
  libnss3-tools opensc python3-hypothesis python3-jsonschema python3-pytest
  python3-pytest-xdist python3-cryptography python3-pykmip jq python3-pandas
  python3-scipy # For Google Benchmark's compare.py, which does not depend on it.
)
# clang-tidy needs every header, and mypy every module.
lint_packages=(
  "${build_packages[@]}" "${runtime_packages[@]}" "${mpi_packages[@]}"
  "${gtest_packages[@]}" clang-format clang-tidy flake8 mypy python3-typeshed shellcheck
)
# Ubuntu has Chromium only as a snap.
grep -qsx 'ID=ubuntu' /etc/os-release || test_packages+=(chromium)

is_installed() {
  # One line for each architecture of the package.
  [[ $(dpkg-query -W -f='<${db:Status-Status}>' "$1" 2>/dev/null) == *'<installed>'* ]]
}

apt_get() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 "$@" </dev/null >&2
}

# require_packages NAME...: installs those that are missing. Without apt it
# names them and carries on, as the build will say what it cannot find.
require_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This needs your system's equivalents of these Debian packages: $*"
    return
  fi
  local name missing=()
  for name; do
    is_installed "$name" || missing+=("$name")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    die "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
  fi
  say "Installing ${missing[*]}"
  apt_get update || say "Could not refresh every package list; trying with those at hand."
  apt_get install -y --no-install-recommends "${missing[@]}" ||
    die "could not install ${missing[*]}; docs/install.md has other ways to build."
}
