manager:
  - Decide:
      action: assign
      reason: Nothing exists yet.
      plan: One script, then check both of its cases.
      todos: [Write the script, Check it with and without a name]
      handoff: The script has been assigned.
      task:
        title: Add the greeting script
        acceptance:
          - "`sh scripts/greet.sh Ada` prints `Hello, Ada!`"
          - With no argument it prints `Hello, world!`
  - Decide:
      action: fix
      reason: Give the argument a default.
      todos: [Check it with and without a name]
      handoff: The first version had no default; a fix has been ordered.
  - Decide:
      action: stop
      success: true
      reason: The script greets by name, and the world by default.
      todos: []

worker:
  - Write:
      file_path: scripts/greet.sh
      content: |
        #!/bin/sh
        printf 'Hello, %s!\n' "$1"
  - Report: {status: completed, summary: Added the script., files_changed: [scripts/greet.sh]}
  - Edit: {file_path: scripts/greet.sh, old_string: $1, new_string: "${1:-world}"}
  - Report: {status: completed, summary: The name defaults to world., files_changed: [scripts/greet.sh]}

reviewer:
  - Bash: {command: sh scripts/greet.sh}
  - Review:
      result: fail
      summary: It greets nobody when it has no argument.
      findings:
        - kind: bug
          severity: high
          description: The argument has no default.
          evidence: "`sh scripts/greet.sh` prints `Hello, !`"
  - Bash: {command: sh scripts/greet.sh; sh scripts/greet.sh Ada}
  - Review: {result: pass, summary: Both criteria are met.}
