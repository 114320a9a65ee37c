name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  nightly:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        shard: [1, 2, 3, 4, 5, 6]
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: ci/nightly --hours 2 --shard "${{ matrix.shard }}/6"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: nightly-${{ matrix.runner }}-${{ matrix.shard }}
          path: |
            build/nightly
            build-fuzz/*.log
            build-fuzz/*-crash-*
            build-fuzz/*-timeout-*
