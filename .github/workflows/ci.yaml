name: CI
on:
  push: {branches: [main]}
  pull_request:
  workflow_call:
permissions: {contents: read}
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The upgrade test builds the last release from the history.
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.10
            3.14
            3.13
      - uses: azure/setup-helm@v4
      - uses: helm/kind-action@v1
        with: {install_only: true}
      - run: .ci/run

  # As a user would: the SDK alone first, and then the command beside it. Neither system has a cluster here.
  laptops:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install ./runner-image pytest
      - run: python -m pytest --noconftest tests/laptops/test_the_sdk.py
      - run: python -m pip install --require-hashes -r requirements/runtime.txt
      - run: python -m pip install --no-deps .
      - run: batchline --help
      - run: python -m pytest --noconftest tests/laptops/test_the_command.py
      - if: runner.os == 'macOS'
        run: python -m pytest --noconftest tests/laptops/test_listing_processes.py tests/laptops/test_run_on_macos.py
