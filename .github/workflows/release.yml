name: Release builds

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUST: "1.95"

jobs:
  swift:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v5
      - run: rustup default "$RUST"
      - name: Test the package, and build the SwiftUI example
        run: tests/checks/swift
      - name: Build the universal XCFramework
        run: |
          bindings-swift/build
          lipo bindings-swift/Library/VeyyonFFI.xcframework/*/libveyyon_swift.a -verify_arch arm64 x86_64
          mkdir -p dist/Veyyon
          cp -R LICENSE-* bindings-swift/{Package.swift,Library,Sources,Tests} dist/Veyyon
      - uses: actions/upload-artifact@v4
        with:
          name: swift-package
          path: dist
          if-no-files-found: error

  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: macos-15, target: universal2-apple-darwin }
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: ${{ env.RUST }}
          target: ${{ matrix.target }}
          manylinux: auto
          args: --locked --out dist
      - name: Try the wheel
        shell: bash
        run: |
          python -m pip install dist/*.whl
          python -I -c 'import veyyon; assert veyyon.Session({}).user_input("/goal set Try the wheel")'
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist
          if-no-files-found: error
