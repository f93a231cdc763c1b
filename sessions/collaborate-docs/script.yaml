# Fixed replies, to walk through this session with no key:
#   convene collaborate sessions/collaborate-docs --model script:sessions/collaborate-docs/script.yaml
plan/maintainer:
  - Propose:
      plan: The writer drafts the guide, and I check each command in it.
      tasks:
        - {id: draft, title: Draft CONTRIBUTING.md, owner: writer}
        - {id: verify, title: Check the guide's commands, owner: maintainer, depends_on: [draft]}
plan/writer:
  - Vote: {version: 1, agree: true}
recap/plan:
  - The writer drafts the guide and the maintainer checks it. Nothing was disputed.
task/draft:
  - - Read: {file_path: CONTRIBUTING.md}
    - Write:
        file_path: CONTRIBUTING.md
        content: |
          # Contributing

          A script wrote this file, to show how a change reaches the branch.
    - Report: {status: completed, summary: Wrote a stand-in guide., files_changed: [CONTRIBUTING.md]}
task/verify:
  - Report: {status: completed, summary: The stand-in names no commands.}
