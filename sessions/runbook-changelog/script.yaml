# Fixed replies, to walk through this session with no key:
#   convene runbook sessions/runbook-changelog --model script:sessions/runbook-changelog/script.yaml
task/1:
  - Report: {status: completed, summary: A script cannot read the history.}
task/2:
  - Report: {status: completed, summary: A script knows of nothing that breaks.}
task/3:
  - - Read: {file_path: CHANGELOG.md}
    - Write:
        file_path: CHANGELOG.md
        content: |
          # Changelog

          ## Unreleased

          - A script wrote this file, to show how a change reaches the branch.
    - Report: {status: completed, summary: Wrote a stand-in section., files_changed: [CHANGELOG.md]}
