name: Test and release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  DENO_NO_UPDATE_CHECK: "1"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.11
      - run: deno task check
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y pgbouncer
      - run: deno task test ${{ runner.os == 'Linux' && '--no-skips' || '--engine sqlite' }}
      - name: Install, and run a query through the launcher
        run: |
          deno task install --root "$RUNNER_TEMP/installed"
          "$RUNNER_TEMP/installed/bin/kardex${{ runner.os == 'Windows' && '.cmd' || '' }}" sql "SELECT 1" --db "$RUNNER_TEMP/new.db"

  # Each target is compiled on a runner that can execute it, and the whole suite then runs against that file.
  compile:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: linux-x64, os: ubuntu-24.04, file: kardex-linux-x64 }
          - { target: linux-arm64, os: ubuntu-24.04-arm, file: kardex-linux-arm64 }
          - { target: macos-x64, os: macos-15-intel, file: kardex-macos-x64 }
          - { target: macos-arm64, os: macos-15, file: kardex-macos-arm64 }
          - { target: windows-x64, os: windows-2025, file: kardex-windows-x64.exe }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.11
      - run: deno task compile --target ${{ matrix.target }}
      - run: deno task test --engine sqlite
        env:
          KARDEX_TEST_COMMAND: ${{ github.workspace }}/.build/release/${{ matrix.file }}
      - uses: actions/upload-artifact@v7
        with:
          name: kardex-${{ matrix.target }}
          path: .build/release/*
          include-hidden-files: true
          if-no-files-found: error

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, compile]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.11
      - uses: actions/download-artifact@v8
        with:
          path: release
          merge-multiple: true
      - name: Add the archive, the npm tarball and the checksums
        run: |
          deno task build
          cp ".build/kardex-${GITHUB_REF_NAME#v}".{zip,tgz} release/
          cd release
          sha256sum --check ./*.sha256
          rm ./*.sha256
          sha256sum kardex-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" release/* --verify-tag --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
