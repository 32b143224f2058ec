name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4

      - name: Keep the caches in one folder
        run: |
          echo "CCACHE_DIR=$RUNNER_TEMP/cache/ccache" >>"$GITHUB_ENV"
          echo "TRAINCTL_DEV_CACHE=$RUNNER_TEMP/cache/dev" >>"$GITHUB_ENV"
      - uses: actions/cache@v4
        with:
          path: |
            ${{ runner.temp }}/cache/ccache
            ${{ runner.temp }}/cache/dev/tidy
          key: ${{ matrix.os }}-${{ github.sha }}
          restore-keys: ${{ matrix.os }}-

      # With it, ./dev takes PyTorch's small CPU build from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none

      # The tests make cgroups and namespaces, and start systemd and Slurm.
      - name: Test, lint and package, as root
        if: runner.os == 'Linux'
        run: |
          sudo git config --system --add safe.directory "$PWD"
          sudo --preserve-env=CCACHE_DIR,TRAINCTL_DEV_CACHE env "PATH=$PATH" bash -ec '.ci/run; ./dev package'
      - name: Take the files back from root
        if: always() && runner.os == 'Linux'
        run: sudo chown -R "$USER" . "$RUNNER_TEMP"

      - name: Test and package
        if: runner.os == 'macOS'
        run: |
          ./dev test
          ./dev package
      - name: Install the Homebrew formula, and test it
        if: runner.os == 'macOS'
        run: |
          brew tap-new --no-git local/trainctl
          packaging/homebrew/prepare.sh "$(brew --repository local/trainctl)/Formula"
          brew install --build-from-source local/trainctl/trainctl
          brew test local/trainctl/trainctl

      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.os }}
          path: build/packages/trainctl*
          if-no-files-found: error
