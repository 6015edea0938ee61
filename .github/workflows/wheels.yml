# Build all wheels on one machine, and test each on its own system. It publishes nothing.
name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod # which then fetches the pinned toolchain
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: make test-install test-reproducible
      - run: .venv/bin/python tests/platforms/exchange.py write exchange
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
      - uses: actions/upload-artifact@v4
        with:
          name: exchange
          path: exchange

  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, tag: manylinux_2_17_x86_64 }
          - { os: ubuntu-24.04-arm, tag: manylinux_2_17_aarch64 }
          - { os: windows-2025, tag: win_amd64 }
          - { os: macos-15, tag: macosx_12_0_arm64 }
          - { os: macos-15-intel, tag: macosx_12_0_x86_64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
      - run: python -m pip install "$(ls dist/*-${{ matrix.tag }}.whl)[test]"
      - run: python tests/platforms/exchange.py check exchange
      - run: python -m pytest -q -n 2 --dist worksteal
        env:
          OPENBLAS_NUM_THREADS: "1"
