name: convene

# Never use pull_request_target here: checks run the pull request's code.
on:
  pull_request:
  merge_group:
  push:
    tags: ["**"]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

# Where convene comes from. A fork's pull request gets no variables, and uses what is in quotes.
env:
  CONVENE_REPOSITORY: ${{ vars.CONVENE_REPOSITORY || 'OWNER/NAME' }}
  CONVENE_REF: ${{ vars.CONVENE_REF || 'vVERSION' }}

jobs:
  # Make this job a required check.
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      pull-requests: read # for waivers in comments
    outputs:
      artifact-id: ${{ steps.review.outputs.artifact-id }}
    env:
      # Forks and Dependabot get no secrets, and so no model.
      CHECKS_ONLY: >-
        ${{ github.event_name == 'pull_request' &&
        (github.event.pull_request.head.repo.full_name != github.repository ||
        github.actor == 'dependabot[bot]' && github.event.pull_request.user.login == github.actor) }}
    steps:
      - name: Say where convene comes from
        if: env.CONVENE_REPOSITORY == ''
        run: |
          echo "::error::In this workflow, write the OWNER/NAME of convene's repository in CONVENE_REPOSITORY's quotes."
          exit 1
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }} # the lines that comments go on
          fetch-depth: 0 # the base of the review must be in the clone
          path: project
          persist-credentials: false
      - uses: actions/checkout@v7
        with:
          repository: ${{ env.CONVENE_REPOSITORY }}
          ref: ${{ env.CONVENE_REF }}
          token: ${{ secrets.CONVENE_TOKEN || github.token }}
          path: convene
          persist-credentials: false
      - id: review
        uses: ./convene/.github/actions/convene
        with:
          working-directory: project
          session: >-
            ${{ github.ref_type == 'tag' && 'sessions/release-review' ||
            env.CHECKS_ONLY == 'true' && 'sessions/release-checks' ||
            'sessions/pull-request' }}
          args: |
            --base=auto
            --max-cost=2
            --sandbox=require
          previous-key: ${{ github.event.pull_request.number }}
          comment-waivers: true
          token: ${{ secrets.CONVENE_TOKEN || github.token }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

  # The only job that can write. It has no model's key, and none of the pull request's code.
  publish:
    needs: gate
    if: >-
      !cancelled() && needs.gate.outputs.artifact-id != '' &&
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      pull-requests: write
      contents: write # only to resolve threads; with `read` they get a reply and stay open
    steps:
      - uses: actions/checkout@v7
        with:
          repository: ${{ env.CONVENE_REPOSITORY }}
          ref: ${{ env.CONVENE_REF }}
          token: ${{ secrets.CONVENE_TOKEN || github.token }}
          path: convene
          persist-credentials: false
      - uses: ./convene/.github/actions/publish
        with:
          artifact-id: ${{ needs.gate.outputs.artifact-id }}
          args: --comment-waivers
          token: ${{ secrets.CONVENE_TOKEN || github.token }}
