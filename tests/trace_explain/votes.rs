//! `assert`, `why` and the page count votes as the engine does.

use serde_json::{Value, json};

use super::trace;
use crate::support::{
    project::Project,
    team::{TRACE, assert_has},
};

/// The page's votes for the trace without its summary, as a live or a killed run leaves it.
fn votes_on_the_page_before_the_summary(project: &Project) -> Value {
    let whole = project.read(TRACE);
    project.cut_trace(&whole, whole.lines().count() - 1);
    let page = project.convene(&["trace", "view", TRACE, "--output=-"]).exits(0).stdout.clone();
    let update = page.rsplit(r#"type="application/json">"#).next().unwrap();
    let mut update: Value =
        serde_json::from_str(update.split("</script>").next().unwrap()).unwrap();
    update["state"]["votes"].take()
}

#[test]
fn a_check_that_says_go_and_then_fails_to_run_has_no_vote() {
    let project = Project::new();
    project.profile("flaky", "command: test ! -e ran || kill -9 $$; touch ran");
    let script = "facilitator: [Ask: {question: Once}, Ask: {question: Twice}, Conclude: {success: false, summary: x}]";
    project.scripted("flaky", script, &[]).exits(1);
    assert_eq!(project.summary()["votes"][0]["verdict"], Value::Null);

    trace(&project, "assert", &["--vote", "flaky:go"]).exits(1);
    assert_has(&trace(&project, "why", &[]).stdout, "failure: flaky failed before answering");
    assert_eq!(votes_on_the_page_before_the_summary(&project)[0]["verdict"], Value::Null);
}

#[test]
fn the_page_counts_an_announced_no_go_before_the_run_ends() {
    let project = Project::new();
    let script = "
facilitator: [Ask: {question: Ready?}, Conclude: {success: false, summary: x}]
ann: [[Answer: {message: Fine., verdict: go}, Answer: {message: Wait., verdict: no-go}]]
";
    project.scripted("ann", script, &[]).exits(1);
    assert_eq!(project.events(TRACE, "message").pop().unwrap()["kind"], "announce");
    assert_eq!(votes_on_the_page_before_the_summary(&project)[0]["verdict"], "no-go");
}

#[test]
fn the_page_shows_everyone_as_required_under_the_chair() {
    let project = Project::new();
    project.profile("passes", "command: \"true\"\nrequired: false");
    project.profile("lead", "model: rules");
    project.session("passes", &[]).exits(0);
    assert_eq!(votes_on_the_page_before_the_summary(&project)[0]["required"], json!(true));
}
