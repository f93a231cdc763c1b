# Set these CI/CD variables, masked. Do not protect them, or merge requests get none.
#   ANTHROPIC_API_KEY
#   GITLAB_TOKEN        scope `api`, role Developer. Limit it to the environment `convene-publish`.
#   CONVENE_READ_TOKEN  scope `read_api`, role Reporter. Optional: with it, comments can waive.
.convene:
  image: $CONVENE_IMAGE
  interruptible: true
  variables:
    CONVENE_IMAGE: rust:1.95
    CONVENE_GIT_URL: 'https://HOST/OWNER/NAME' # convene's repository, for an image without convene
    CONVENE_REF: vVERSION
  before_script:
    # From `/`, so that cargo obeys no settings of the repository under review.
    - command -v convene || (cd / && cargo install --locked --git "${CONVENE_GIT_URL:?}" --rev "$CONVENE_REF" convene)

convene:
  extends: .convene
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_TAG
  variables:
    GIT_DEPTH: 0 # the base of the review must be in the clone
  cache:
    key: convene-$CI_MERGE_REQUEST_IID
    paths: [.convene/previous]
    when: always
  script:
    - |
      # A committed trace would count as the previous run.
      if [ -n "$(git ls-files .convene)" ]; then
        rm -rf .convene # or it would be cached and published
        echo "Remove .convene from the repository."
        exit 1
      fi
      if [ -z "$CI_MERGE_REQUEST_IID" ]; then
        set -- sessions/release-review
      elif [ "$CI_MERGE_REQUEST_SOURCE_PROJECT_ID" != "$CI_MERGE_REQUEST_PROJECT_ID" ]; then
        set -- sessions/release-checks # a fork has no key
      else
        set -- sessions/pull-request
      fi
      if [ -n "$CI_MERGE_REQUEST_IID" ] && [ -d .convene/previous ]; then
        set -- "$@" --previous .convene/previous
      fi
      waivers=$(mktemp)
      if [ -n "$CI_MERGE_REQUEST_IID" ] && [ -n "$CONVENE_READ_TOKEN" ]; then
        GITLAB_TOKEN=$CONVENE_READ_TOKEN convene waivers >"$waivers" || echo "No waiver in a comment counts."
      fi
      env -u GITLAB_TOKEN -u CONVENE_READ_TOKEN convene facilitate "$@" --base auto --config-ref auto \
        --waiver-file "$waivers" --max-cost 2 --detailed-exit-codes --output .convene/trace.ndjson \
        --junit .convene/junit.xml --code-quality .convene/code-quality.json
  after_script:
    - test ! -s .convene/trace.ndjson || install -D .convene/trace.ndjson .convene/previous/trace.ndjson
  retry:
    max: 1
    exit_codes: 5 # an outage, never a no-go
  artifacts:
    when: always
    paths: [.convene/trace.ndjson]
    reports:
      junit: .convene/junit.xml
      codequality: .convene/code-quality.json

# The only job that can write. It has none of the merge request's code.
convene-publish:
  extends: .convene
  needs: [convene]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always
      allow_failure: true # a failure to post is no verdict
  environment:
    name: convene-publish
    action: access
  variables:
    GIT_STRATEGY: empty
  script:
    - convene publish .convene/trace.ndjson ${CONVENE_READ_TOKEN:+--comment-waivers}
