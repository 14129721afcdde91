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

  # No runner has a GPU, so Windows gets Mesa's lavapipe.
  windows:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: windows-latest, system: clang64, prefix: mingw-w64-clang-x86_64 }
          - { runner: windows-11-arm, system: clangarm64, prefix: mingw-w64-clang-aarch64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      CLVK_TEST_VALIDATE: "0"
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95.0
      - uses: msys2/setup-msys2@v2
        id: msys
        with:
          msystem: ${{ matrix.system }}
          install: ${{ matrix.prefix }}-mesa ${{ matrix.prefix }}-vulkan-loader ${{ matrix.prefix }}-clang
      # The Vulkan loader ignores its variables for an administrator, so the driver goes in the registry.
      - shell: pwsh
        run: |
          $root = "${{ steps.msys.outputs.msys2-location }}\${{ matrix.system }}"
          $manifest = (Get-ChildItem $root -Recurse -Filter "lvp_icd*.json")[0].FullName
          reg add HKLM\SOFTWARE\Khronos\Vulkan\Drivers /v $manifest /t REG_DWORD /d 0 /f
          "$root\bin" >> $env:GITHUB_PATH
      - run: cargo build --locked --workspace --lib --bins --examples
      - run: target/debug/clvk run -- target/debug/demo
      - run: cargo test --locked --workspace --test kernels
      - run: 'cargo test --locked --workspace --test driver -- runtime:: programs:: windows::'
      - run: scripts/dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*

  macos:
    runs-on: macos-latest
    timeout-minutes: 90
    env:
      CLVK_TEST_VALIDATE: "0"
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95.0
      - run: make demo test-programs
      - run: cargo test --locked --workspace --test kernels
      - run: 'cargo test --locked --workspace --test driver -- runtime:: programs::'
      - run: make dist
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: target/dist/*

  # The emulator has Vulkan and no Clang, so the demo runs a binary, with the driver in place of libOpenCL.so.
  android:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          targets: aarch64-linux-android,x86_64-linux-android
      - run: make build && scripts/dist aarch64-linux-android
      - run: scripts/cross x86_64-linux-android build --release -p clvk -p tools --lib --bin demo
      - run: |
          mkdir device && cp target/cross/x86_64-linux-android/release/demo device
          cp target/cross/x86_64-linux-android/release/libclvk.so device/libOpenCL.so
          target/release/clvk compile tools/src/bin/mandelbrot.cl -o device/mandelbrot.bin
          sudo chmod a+rw /dev/kvm
      - uses: reactivecircus/android-emulator-runner@v2
        with:
          api-level: 35
          arch: x86_64
          script: |
            adb push device /data/local/tmp/
            adb shell 'cd /data/local/tmp/device && LD_LIBRARY_PATH=. ./demo out.png mandelbrot.bin'
      - uses: actions/upload-artifact@v4
        with:
          name: android
          path: target/dist/*

  # Wine, a 32-bit host and pages of 16 KiB, and the archives for all that can be linked on Linux.
  cross:
    strategy:
      fail-fast: false
      matrix:
        goal: [windows, cross, dist]
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: make ${{ matrix.goal }}
      - uses: actions/upload-artifact@v4
        if: matrix.goal == 'dist'
        with:
          name: archives
          path: target/dist/*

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
