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

  package:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: make deb
      - uses: actions/upload-artifact@v4
        with:
          name: clvk-rs-deb
          path: target/release/*.deb

  # A machine with neither the checkout nor its build tools shows that the package declares all that it needs.
  install:
    needs: package
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: clvk-rs-deb
      - run: apt-get update && apt-get install -y --no-install-recommends ./clvk-rs_*.deb clinfo
      - run: clvk doctor && clinfo -l | grep clvk-rs
