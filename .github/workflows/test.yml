name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-latest, ripgrep: brew install ripgrep }
          - { os: windows-latest, ripgrep: choco install --yes ripgrep }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      # The tests compare the bytes of files in the repository.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: ${{ matrix.ripgrep }}
      - run: go install golang.org/x/tools/gopls@v0.20.0
      - name: Install the npm programs
        run: |
          mkdir -p .ci/tools/npm
          cp tests/node/package.json .ci/tools/npm/
          (cd .ci/tools/npm && npm install --no-package-lock --no-audit --no-fund)
          echo "$GITHUB_WORKSPACE/.ci/tools/npm/node_modules/.bin" >> "$GITHUB_PATH"
      - run: python -m pip install -e ".[dev]"
      - run: python -m pytest -n auto

  # Where a dependency has no wheel, grepmux must install without it and still answer.
  install:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, macos-15-intel, windows-latest]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --only-binary ":all:" ".[full]"
      - run: grepmux search 'how is an order paid for' && grepmux doctor
        working-directory: examples/shop

  install-on-alpine:
    runs-on: ubuntu-latest
    container: python:3.13-alpine
    timeout-minutes: 15
    defaults:
      run:
        shell: sh
    steps:
      - run: apk add git ripgrep
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: python -m pip install --only-binary ":all:" .
      - run: grepmux search 'how is an order paid for' && grepmux doctor
        working-directory: examples/shop
