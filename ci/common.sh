# shellcheck shell=bash
# What the scripts in ci/ share. They run from the top of the repository.

step() { printf '\n== %s (%d:%02d)\n' "$1" $((SECONDS / 60)) $((SECONDS % 60)); }

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

under_ci() { [[ ${CI:-} == true ]]; }

# Outside CI, names what was left out and carries on.
skip() {
  if under_ci; then fail "CI may not skip $1"; fi
  echo "SKIP $1"
}

has() { command -v "$1" >/dev/null; }

installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() {
  if ((EUID == 0)); then "$@"; else has sudo && sudo "$@"; fi
}

apt_get() {
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300 "$@"
}

# Installs those of the Debian packages that are missing; when it cannot, names them and fails.
install_packages() {
  if ! has apt-get; then
    echo "This is not Debian or Ubuntu. Trusting that it has the equivalents of: $*"
    return
  fi
  local package missing=()
  for package; do installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  if as_root true; then
    # One unreachable source fails the update, though the others may have all that we need.
    apt_get update || true
    apt_get install --yes --no-install-recommends "${missing[@]}" >/dev/null && return
  fi
  printf 'Could not install the missing packages. As root, run:\n  apt-get install %s\n' "${missing[*]}" >&2
  return 1
}

# Prints the feature release of the JDK at a home, such as 8 or 21; nothing if it is no JDK.
jdk_release() {
  [[ -n $1 && -x $1/bin/javac ]] || return 0
  if [[ -f $1/release ]]; then
    sed -nE 's/^JAVA_VERSION="(1\.)?([0-9]+).*/\2/p' "$1/release"
  else
    "$1/bin/javac" -version 2>&1 | sed -nE 's/^javac (1\.)?([0-9]+).*/\2/p'
  fi
}

JDK_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/belay

# Prints the home of a JDK of the given release: $BELAY_JDK_N, one that ci/install-jdks left, or the system's.
find_jdk() {
  local release=$1 chosen=BELAY_JDK_$1 home
  local homes=("$JDK_CACHE/jdk-$release"{/lib/jvm,} "${JAVA_HOME:-}" /usr/lib/jvm/java-"$release"-* /usr/lib/jvm/*)
  if [[ -n ${!chosen:-} ]]; then homes=("${!chosen}"); fi
  for home in "${homes[@]}"; do
    if [[ $(jdk_release "$home") == "$release" ]]; then
      echo "$home"
      return
    fi
  done
  if [[ -n ${!chosen:-} ]]; then echo "$chosen is ${!chosen}, which is not a JDK $release" >&2; fi
  return 1
}

# The build needs the headers of JDK 17 or later.
find_build_jdk() { find_jdk 17 || find_jdk 21 || find_jdk 25; }

# Installs what building the product needs, and any packages given, and exports JAVA_HOME.
prepare_build() {
  local packages=(cmake ninja-build g++ libfmt-dev libcli11-dev nlohmann-json3-dev libprotozero-dev libdeflate-dev)
  packages+=(libunwind-dev liblzma-dev libiberty-dev libarchive-dev)
  # What libarchive needs, to be linked statically.
  packages+=(zlib1g-dev libbz2-dev liblz4-dev libzstd-dev nettle-dev)
  # Only its headers are used, and its flavours exclude each other.
  installed libcurl4-gnutls-dev || installed libcurl4-nss-dev || packages+=(libcurl4-openssl-dev)
  if ! find_build_jdk >/dev/null; then
    # Debian 13 has no JDK 17, and Ubuntu 22.04's default is older.
    if grep -qsE '^VERSION_CODENAME=(bookworm|jammy|noble)' /etc/os-release; then
      packages+=(openjdk-17-jdk-headless)
    else
      packages+=(default-jdk-headless)
    fi
  fi
  install_packages "${packages[@]}" "$@"
  JAVA_HOME=$(find_build_jdk) || fail "Found no JDK 17, 21 or 25. Set JAVA_HOME to one."
  export JAVA_HOME
}

OLDEST_GLIBC=2.17

# Exports BELAY_OLD_GLIBC, so that the library is linked as in the packages. They are built on Debian 12.
use_old_glibc() {
  local folder=$JDK_CACHE/glibc-$OLDEST_GLIBC processor
  grep -qsx VERSION_CODENAME=bookworm /etc/os-release || return
  if [[ ! -e $folder/x86_64 ]]; then
    has micromamba || return
    rm -rf "$folder"
    micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge \
      sysroot_linux-{64,aarch64}="$OLDEST_GLIBC" >/dev/null || return
    for processor in aarch64 x86_64; do ln -s "$processor-conda-linux-gnu/sysroot" "$folder/$processor"; done
  fi
  export BELAY_OLD_GLIBC=$folder
}

# Prepares as prepare_build does, for the tests too.
prepare_test_build() {
  local packages=(libgtest-dev libgmock-dev protobuf-compiler libjemalloc2 procps relacy-dev)
  # The package with libtcmalloc.so.4 has had several names; this one depends on it everywhere.
  packages+=(libgoogle-perftools-dev)
  # The same goes for libdebuginfod.so.1.
  packages+=(libdebuginfod-dev xz-utils)
  packages+=(musl patchelf)
  has go || packages+=(golang-go)
  has mvn || packages+=(maven)
  prepare_build "${packages[@]}" "$@"
  use_old_glibc || echo "The library is linked against this system's glibc, unlike that of the packages."
}

build() { cmake --build "$@" --parallel "$(nproc)"; }

# The failures of ctest's last run in a folder, in brief: each trial of the lab, and each assertion with its values.
list_failed() {
  local logs=$1/Testing/Temporary
  { grep -aE -A4 '^FAIL [^ ]+ on JDK|: Failure$' "$logs/LastTest.log" || true; } | cut -c1-400 | sed -n 1,30p
  sed -E 's/^[0-9]+:/FAILED /' "$logs/LastTestsFailed.log"
}

# ctest shows nothing of a test that passed, whatever it left out. This lists that, for its last run in a folder.
list_skipped() {
  sed -nE '/: Skipped$/{n;h}; /^\[  SKIPPED \].*ms\)$/{G;s/^.{13}(.*) \(.*ms\)\n/SKIP \1: /}; /^SKIP/p' \
    "$1/Testing/Temporary/LastTest.log"
}
