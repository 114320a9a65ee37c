# shellcheck shell=bash
# Debian's arm64 packages, unpacked into the cache, for the scripts that source this after common.sh.

# Pointer authentication with the architecture's own cipher is ten times slower to emulate.
ARM64_PROCESSOR=max,pauth-impdef=on

# unpack_packages FOLDER SUITE PACKAGE... does nothing if the folder exists. The machine's own package lists
# stay as they are.
unpack_packages() {
  local root=$1 suite=$2 work package link mirror
  shift 2
  [[ -d $root ]] && return
  mkdir -p "$JDK_CACHE"
  work=$(mktemp -d "$root.XXXXXX")
  mkdir -p "$work"/{lists/partial,root}
  # shellcheck disable=SC2016  # The variable is apt's.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$') ||
    fail "Found no Debian mirror among apt's sources."
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$work/sources.list"
  local apt=(apt-get -qq -o Acquire::Retries=3 -o Acquire::Languages=none -o APT::Architecture=arm64
    -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$work/lists"
    -o Dir::State::Status=/dev/null -o Dir::Cache="$work" -o Dir::Etc::SourceList="$work/sources.list"
    -o Dir::Etc::SourceParts=/dev/null)
  "${apt[@]}" update
  (cd "$work" && "${apt[@]}" download "$@")
  for package in "$work"/*.deb; do dpkg-deb --extract "$package" "$work/root"; done
  [[ -e $work/root/lib ]] || ln -s usr/lib "$work/root/lib"
  # An absolute link would lead to this machine's own file.
  find "$work/root" -type l -lname '/*' | while read -r link; do
    ln --symbolic --relative --force --no-dereference "$work/root$(readlink "$link")" "$link"
  done
  mv "$work/root" "$root"
  rm -rf "$work"
}

# emulate_jdk ROOT RELEASE makes $JDK_CACHE/arm64-jdk-RELEASE, a JDK whose programs run under qemu-user.
emulate_jdk() {
  local root=$1 real=$1/usr/lib/jvm/java-$2-openjdk-arm64 home=$JDK_CACHE/arm64-jdk-$2 program
  mkdir -p "$home/bin"
  find "$real" -mindepth 1 -maxdepth 1 ! -name bin -exec ln -sfn -t "$home" {} +
  for program in "$real"/bin/*; do
    printf '#!/bin/bash\nexec qemu-aarch64-static -cpu %s -L %q %q "$@"\n' "$ARM64_PROCESSOR" "$root" "$program" \
      >"$home/bin/${program##*/}"
  done
  chmod +x "$home"/bin/*
}
