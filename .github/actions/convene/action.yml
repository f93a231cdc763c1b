name: convene
description: Run a convene session as a gate, and keep its trace.

inputs:
  session:
    description: The session's folder or task file.
    default: sessions/release-review
  command:
    description: The mode to run.
    default: facilitate
  config-ref:
    description: >-
      The revision that the session, the profiles and their scripts are read from, so that a pull
      request cannot rewrite its own gate. `auto` is the commit that the pull request or the merge
      queue's entry was merged into. `none` reads them from the working tree.
    default: auto
  args:
    description: More flags, one argument a line, such as `--max-cost=2`.
    default: ""
  working-directory:
    description: Where to run.
    default: .
  artifact-name:
    description: The artifact that holds the trace and its page. Empty uploads nothing.
    default: convene-trace
  token:
    description: A token that can read convene's releases.
    default: ${{ github.token }}

outputs:
  outcome:
    description: success, failure, budget, stalled, cancelled, error or paused.
    value: ${{ steps.run.outputs.outcome }}
  success:
    description: "`true` or `false`."
    value: ${{ steps.run.outputs.success }}
  summary:
    description: The lead's reasons or the cause, on one line. It is a model's text, so never paste it into a script.
    value: ${{ steps.run.outputs.summary }}
  cost-usd:
    description: What the run cost; empty when a price is unknown.
    value: ${{ steps.run.outputs.cost-usd }}
  trace:
    description: The trace's path.
    value: ${{ steps.run.outputs.trace }}

runs:
  using: composite
  steps:
    - name: Install convene
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GH_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/install.sh"

    - name: Run the session
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_SESSION: ${{ inputs.session }}
        INPUT_CONFIG_REF: ${{ inputs.config-ref }}
        INPUT_ARGS: ${{ inputs.args }}
      run: exec bash "$GITHUB_ACTION_PATH/run.sh"

    - name: Draw the trace
      if: always() && inputs.artifact-name != ''
      shell: bash
      run: |
        cd "$RUNNER_TEMP/convene/out" 2>/dev/null && test -s trace.ndjson || exit 0
        convene trace view trace.ndjson --output trace.html || true

    - name: Keep the trace
      if: always() && inputs.artifact-name != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ runner.temp }}/convene/out
        if-no-files-found: ignore
