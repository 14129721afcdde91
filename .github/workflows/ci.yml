name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian 12 has the oldest Clang and the older lavapipe that the tests expect.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: rustup component add clippy rustfmt
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run

  # The README's two commands, with each distribution's own Clang and lavapipe.
  readme:
    strategy:
      fail-fast: false
      matrix:
        release: ["13", testing]
    runs-on: ubuntu-latest
    container: debian:${{ matrix.release }}
    timeout-minutes: 60
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates make rustup
      - run: rustup default 1.95
      - uses: actions/checkout@v4
      - run: make demo
      - run: make test

  package:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: make deb wheel
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            target/release/*.deb
            target/release/*.whl

  # A machine with neither the checkout nor its build tools shows that the package declares all that it needs.
  install:
    needs: package
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: apt-get update && apt-get install -y --no-install-recommends ./clvk-rs_*.deb clinfo
      - run: clvk doctor && clinfo -l | grep clvk-rs

  # This machine has no Clang, so the wheel's extra must supply one.
  wheel:
    needs: package
    runs-on: ubuntu-latest
    container: debian:13
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: apt-get update && apt-get install -y --no-install-recommends python3-venv libvulkan1 mesa-vulkan-drivers
      - run: python3 -m venv venv && venv/bin/pip install pyopencl "$(echo clvk_rs-*.whl)[clang]"
      - run: venv/bin/clvk doctor
      - run: venv/bin/python -c 'import pyopencl; assert "clvk-rs" in [each.name for each in pyopencl.get_platforms()]'
