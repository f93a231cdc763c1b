name: convene waive

# Runs the gate again after a `/convene waive` comment. The gate reads the comment itself.
# This is a file of its own because a job that an event skips counts as a passed check.
on:
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]

permissions: {}

jobs:
  rerun:
    if: >-
      (github.event.issue.pull_request || github.event.pull_request) &&
      startsWith(github.event.comment.body, '/convene waive ')
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      actions: write
      pull-requests: read
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      NUMBER: ${{ github.event.issue.number || github.event.pull_request.number }}
      AUTHOR: ${{ github.event.comment.user.login }}
    steps:
      - run: |
          access=$(gh api "repos/$GH_REPO/collaborators/$AUTHOR/permission" --jq .permission)
          if [ "$access" != admin ] && [ "$access" != write ]; then
            echo "::notice::$AUTHOR has no write access, so this waiver does not count."
            exit 0
          fi
          head=$(gh api "repos/$GH_REPO/pulls/$NUMBER" --jq .head.sha)
          runs="repos/$GH_REPO/actions/workflows/convene.yml/runs?event=pull_request&head_sha=$head"
          run=repos/$GH_REPO/actions/runs/$(gh api "$runs" --jq '.workflow_runs[0].id')
          while status=$(gh api "$run" --jq .status) && [ "$status" != completed ]; do sleep 15; done
          gh api --method POST "$run/rerun"
