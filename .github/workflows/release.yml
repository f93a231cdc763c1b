name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: .ci/run
      - run: scripts/check-install

  build:
    needs: check
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest]
    runs-on: ${{ matrix.os }}
    # An old Debian, so that the binaries need no newer C library than most systems have.
    container: ${{ startsWith(matrix.os, 'ubuntu') && 'rust:1.95-bullseye' || '' }}
    steps:
      - uses: actions/checkout@v7
      - run: cargo build --release --locked
      - name: Pack
        run: |
          test "$(target/release/convene --version)" = "convene ${GITHUB_REF_NAME#v}"
          archive=convene-$(uname -s)-$(uname -m).tar.gz
          mkdir dist
          tar -czf "dist/$archive" LICENSE -C target/release convene
          cd dist
          shasum -a 256 "$archive" > "$archive.sha256"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.os }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
