name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      EASEL_EDITOR: desktop
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - if: runner.os == 'macOS'
        run: brew install imagemagick exiftool
      - if: runner.os == 'Windows'
        run: choco install --yes imagemagick exiftool
      - if: runner.os == 'Linux'
        run: xvfb-run --auto-servernum npm test
      - if: runner.os != 'Linux'
        run: npm test
      - if: runner.os == 'Linux'
        run: npm run format:check
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: ui-failures-${{ matrix.os }}
          path: out/ui-failures
          if-no-files-found: ignore
