# shellcheck shell=bash
# Installs Debian packages, for tools/setup and .ci/run.

fail() {
  echo "$0: $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || fail "this needs root or sudo: $*"
    sudo "$@"
  fi
}

refresh_package_lists() {
  [[ ${lists_refreshed:-} ]] && return
  # One broken third-party source mustn't stop us; the install fails if a list that it needs is missing.
  as_root apt-get -q update || true
  lists_refreshed=yes
}

is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

is_offered() {
  refresh_package_lists
  [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ [0-9] ]]
}

# Sets `llvm` to the best version that is installed, or else to the best that apt has. spirv/build.rs has the same list.
choose_llvm() {
  local has
  for has in is_installed is_offered; do
    for llvm in 22 19; do
      "$has" "clang-$llvm" && "$has" "llvm-$llvm-dev" && return
    done
  done
  fail "apt has neither LLVM 22 nor 19 (Debian 12 has 22 in bookworm-security: is that among apt's sources?)"
}

# Installs those of the named packages that aren't installed, and needs no root if all are.
install_missing() {
  local package missing=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  refresh_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -q install -y --no-install-recommends "${missing[@]}" ||
    fail "couldn't install ${missing[*]}"
}
