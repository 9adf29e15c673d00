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

# Installs those of the named packages that aren't installed, and needs no root if all are.
install_missing() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  refresh_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -q install -y --no-install-recommends "${missing[@]}" ||
    fail "couldn't install ${missing[*]} (Debian 12 has LLVM 22 in bookworm-security: is that among apt's sources?)"
}
