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
  previous-key:
    description: >-
      Runs with the same key, such as a pull request's number, each get the last one's trace as
      `--previous`, through the cache. Empty keeps none.
    default: ""
  comment-waivers:
    description: >-
      `true` accepts the findings that someone with write access has waived in a comment. The job
      needs `pull-requests: read`.
    default: "false"
  artifact-name:
    description: >-
      The artifact that holds the trace and its page. A name that is taken gets a suffix. Empty
      uploads nothing.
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
  artifact-id:
    description: The id of the artifact; empty if there is none.
    value: ${{ steps.upload.outputs.artifact-id || steps.upload-again.outputs.artifact-id }}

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

    - name: Forget an earlier use's previous run
      shell: bash
      run: rm -rf "$RUNNER_TEMP/convene/previous"

    - name: Fetch the previous run
      if: inputs.previous-key != ''
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/convene/previous
        key: convene-${{ inputs.previous-key }}-run-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: convene-${{ inputs.previous-key }}-run-

    # A step of its own, so that the session's environment has no token.
    - name: Read the waivers in comments
      id: waivers
      if: inputs.comment-waivers == 'true' && (github.event_name == 'pull_request' || github.event_name == 'merge_group')
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        file=$RUNNER_TEMP/convene/waivers
        if convene waivers >"$file"; then
          echo "file=$file" >>"$GITHUB_OUTPUT"
        else
          echo "::warning title=convene::The comments could not be read, so no waiver in them counts."
        fi

    - name: Run the session
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_SESSION: ${{ inputs.session }}
        INPUT_CONFIG_REF: ${{ inputs.config-ref }}
        INPUT_ARGS: ${{ inputs.args }}
        WAIVER_FILE: ${{ steps.waivers.outputs.file }}
      run: exec bash "$GITHUB_ACTION_PATH/run.sh"

    - name: Draw the trace
      id: trace
      if: always() && steps.run.outputs.folder != ''
      shell: bash
      env:
        FOLDER: ${{ steps.run.outputs.folder }}
      run: |
        cd "$FOLDER" && test -s trace.ndjson || exit 0
        mkdir -p ../previous && cp trace.ndjson ../previous/
        echo "exists=true" >>"$GITHUB_OUTPUT"
        convene trace view trace.ndjson --output trace.html || true

    # Also after a cancellation: that trace has the open findings, and replies that are paid for.
    - name: Keep the trace for the next run
      if: always() && inputs.previous-key != '' && steps.trace.outputs.exists == 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/convene/previous
        key: convene-${{ inputs.previous-key }}-run-${{ github.run_id }}-${{ github.run_attempt }}

    # An upload that fails must not change the verdict.
    - name: Upload the trace
      id: upload
      if: always() && inputs.artifact-name != '' && steps.run.outputs.folder != ''
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.run.outputs.folder }}
        if-no-files-found: ignore

    - name: Upload the trace under a name that is free
      id: upload-again
      if: always() && steps.upload.outcome == 'failure'
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}-${{ steps.run.outputs.suffix }}
        path: ${{ steps.run.outputs.folder }}
