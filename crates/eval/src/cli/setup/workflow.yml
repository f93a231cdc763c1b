name: convene

# Never use pull_request_target here: checks run the pull request's code.
on:
  pull_request:
  merge_group:
  push:
    tags: ["*"]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - name: Say where convene comes from
        if: vars.CONVENE_REPOSITORY == ''
        run: |
          echo "::error::Set the repository variable CONVENE_REPOSITORY to the OWNER/NAME of convene's repository."
          exit 1
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the base of the review must be in the clone
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.CONVENE_REPOSITORY }}
          ref: ${{ vars.CONVENE_REF }} # a tag or a commit; its default branch if unset
          path: .convene/tool
          persist-credentials: false
      - uses: ./.convene/tool/.github/actions/convene
        with:
          # A pull request from a fork has no key, so only the checks run.
          session: ${{ github.event.pull_request.head.repo.fork && 'sessions/release-checks' || 'sessions/release-review' }}
          args: |
            --max-cost=2
            --sandbox=require
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
