name: Packages

on: [push, pull_request]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 45
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: ci/package
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            build-package/*.tar.gz
            build-package/*.deb
            build-package/*.jar
            build-package/SHA256SUMS

  try:
    needs: build
    runs-on: ${{ matrix.machine.runner }}
    timeout-minutes: 10
    strategy:
      fail-fast: false
      matrix:
        machine:
          - {runner: ubuntu-24.04, platform: x64}
          - {runner: ubuntu-24.04-arm, platform: arm64}
        image: ["eclipse-temurin:21-jdk-alpine", "eclipse-temurin:25-jdk-alpine", "amazoncorretto:8", "eclipse-temurin:25-jdk"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: mkdir tree && tar --extract --strip-components=1 --directory tree --file belay-*-linux-${{ matrix.machine.platform }}.tar.gz
      # Not as the job's container: actions cannot run inside Alpine on arm64.
      - run: docker run --rm --user 4321 --volume "$PWD:/src:ro" ${{ matrix.image }} /src/ci/try-package /src/tree
