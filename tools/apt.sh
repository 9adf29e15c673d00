# shellcheck shell=bash
# Installs and unpacks Debian packages, for the other scripts.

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

# private_apt FOLDER SUITE...: sets `apt` to an apt-get that knows only these suites of the system's Debian mirror, and
# keeps its state in the folder.
private_apt() {
  local mirror suite
  refresh_package_lists
  # shellcheck disable=SC2016 # apt expands this
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  [[ $mirror ]] || fail "apt's sources name no mirror of Debian, where ${*:2} would be"

  mkdir -p "$1"/{lists/partial,sources.d}
  chmod 755 "$1"
  for suite in "${@:2}"; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >"$1/sources.list"
  apt=(apt-get -q -o "Dir::Etc::SourceList=$1/sources.list" -o "Dir::Etc::SourceParts=$1/sources.d"
    -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update --error-on=any
}

# take_driver ROOT NAME MANIFEST: copies a Vulkan driver out of the Mesa that is extracted in ROOT, and writes its
# manifest beside it.
take_driver() {
  install -D -m 644 -t "$(dirname "$3")" "$1"/usr/lib/*/"libvulkan_$2.so"
  # The manifest comes last, since it marks the driver as complete.
  sed -E "s|(\"library_path\": *)\"[^\"]*\"|\1\"./libvulkan_$2.so\"|" "$1/usr/share/vulkan/icd.d/$2"_icd*.json >"$3.new"
  mv "$3.new" "$3"
}
