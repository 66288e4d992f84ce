# Copy this to .github/workflows/runbooks.yml. Set the repository variable RUNBOOK_GIT to the git URL
# that your Cargo.toml takes runbook-harness from.
name: runbooks
on: [push, pull_request]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: taiki-e/install-action@nextest
      - run: cargo nextest archive --test runbooks --archive-file runbooks.tar.zst
      - uses: actions/upload-artifact@v4
        with:
          name: archive
          path: runbooks.tar.zst

  shard:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        # SHARDS, in the job `merge`, must name the same.
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - uses: taiki-e/install-action@nextest
      - uses: actions/download-artifact@v4
        with:
          name: archive
      # With no Rust project: runbook run --shard "$SHARD"
      - run: >-
          cargo nextest run --no-fail-fast --no-tests=pass --archive-file runbooks.tar.zst
          --workspace-remap . --partition "count:$SHARD"
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      # A partition with no test starts no process. An empty file tells it from one that is missing.
      - run: mkdir -p .runbooks/runs && touch .runbooks/runs/empty.jsonl
      # The results, and the screenshots.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: .runbooks
          if-no-files-found: error
          include-hidden-files: true

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    env:
      # By name and not by a glob, so that a missing one is an error.
      SHARDS: shards/shard-1 shards/shard-2 shards/shard-3
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --git "$RUNBOOK_GIT" runbook-cli
        env:
          RUNBOOK_GIT: ${{ vars.RUNBOOK_GIT }}
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: echo "$SHARDS" | xargs runbook record
      - run: echo "$SHARDS" | xargs runbook report
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results
          path: |
            .runbooks/junit
            .runbooks/report.html
            docs/runbooks
          include-hidden-files: true
