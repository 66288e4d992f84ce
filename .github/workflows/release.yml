# Builds the `runbook` command for a tag such as v0.1.0, and attaches the archives to a GitHub release.
# Their names must fit `[package.metadata.binstall]` in runbook-cli/Cargo.toml.
name: release
on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  manifest:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Check that cargo-binstall will find this release
        run: |
          cargo metadata --no-deps --format-version 1 |
            jq '.packages[] | select(.name == "runbook-cli")' > package.json
          version=$(jq -r .version package.json)
          if [ "v$version" != "$GITHUB_REF_NAME" ]; then
            echo "::error::runbook-cli has the version $version, so the tag must be v$version"
            exit 1
          fi
          url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          if [ "$(jq -r .repository package.json)" != "$url" ]; then
            echo "::warning::cargo-binstall needs --pkg-url until runbook-cli/Cargo.toml has repository = \"$url\""
          fi

  build:
    needs: manifest
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Ubuntu on offer, since a binary needs at least the glibc that built it.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: ${{ matrix.target }}
      - name: Do without the Visual C++ runtime, which a machine with no compiler may lack
        if: runner.os == 'Windows'
        run: echo "RUSTFLAGS=-C target-feature=+crt-static" >> "$GITHUB_ENV"
      - run: cargo build --locked --release --package runbook-cli --target "$TARGET"
      - name: Try the command, and pack it
        run: |
          name="runbook-cli-$TARGET-$GITHUB_REF_NAME"
          program=runbook
          if [ "$RUNNER_OS" = Windows ]; then program=runbook.exe; fi
          mkdir archives "$name"
          cp "target/$TARGET/release/$program" README.md LICENSE-APACHE LICENSE-MIT "$name"
          "$name/$program" --root examples/kinto list
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "archives/$name.zip" "$name"
          else
            tar -czf "archives/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: archives
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum runbook-cli-* > SHA256SUMS
      - name: Create the release
        run: |
          flags=(--verify-tag --notes "See $GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md")
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" runbook-cli-* SHA256SUMS
