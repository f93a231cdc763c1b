name: convene publish
description: Post the result of convene's action to its pull request. Use it in a job of its own.

inputs:
  artifact-id:
    description: The `artifact-id` output of the action that ran the review.
    required: true
  args:
    description: More flags of `convene publish`, one argument a line.
    default: ""
  github-token:
    description: "The token that posts. It needs `pull-requests: write`, and to resolve threads `contents: write`."
    default: ${{ github.token }}
  token:
    description: A token that can read convene's releases.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install convene
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GH_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/../convene/install.sh"

    # The change under review may have written the artifact, so it lies apart from the program.
    - name: Fetch the trace
      uses: actions/download-artifact@v8
      with:
        artifact-ids: ${{ inputs.artifact-id }}
        path: ${{ runner.temp }}/convene-artifact

    - name: Publish
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.github-token }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        trace=$RUNNER_TEMP/convene-artifact/trace.ndjson
        if [ ! -s "$trace" ]; then
          echo "::error title=convene::The review did not start, and its job says why. The comments are still those of an earlier run."
          exit 1
        fi
        arguments=(publish "$trace")
        while read -r argument; do
          [ -z "$argument" ] || arguments+=("$argument")
        done <<<"$INPUT_ARGS"
        convene "${arguments[@]}"
