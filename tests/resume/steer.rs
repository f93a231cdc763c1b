//! `tell` and `cancel`, on a facilitated session.

use crate::{
    session::faults::{ASKS_THEN_SUCCEEDS, busy_run},
    support::{
        project::Project,
        team::{TRACE, assert_has},
    },
};

fn times_told(project: &Project, text: &str) -> usize {
    project.given_to("facilitator").concat().matches(text).count()
}

#[test]
fn a_live_lead_is_told_exactly_once_and_the_run_replays() {
    let project = Project::new();
    let mut run = busy_run(&project, ASKS_THEN_SUCCEEDS);
    project.convene(&["tell", TRACE, "Mind the migration."]).exits(0);
    project.write("go", "");
    assert!(run.wait().unwrap().success());
    assert_eq!(
        times_told(&project, "[system] The person running this session says: Mind the migration."),
        1
    );
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn a_stalled_lead_can_be_told_what_to_do() {
    let project = Project::new();
    project
        .scripted("a", "facilitator: [Hm., Hm., Conclude: {success: true, summary: Told to.}]", &[])
        .exits(1);
    project.convene(&["tell", TRACE, "--task", "Call Conclude."]).exits(0);
    assert_eq!(project.summary()["outcome"], "stalled");
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(times_told(&project, "adds to the task: Call Conclude."), 1);
    assert_has(&project.convene(&["tell", TRACE, "More."]).exits(1).stderr, "already concluded");
}

#[test]
fn cancel_stops_a_live_run_which_can_then_be_resumed() {
    let project = Project::new();
    let mut run = busy_run(&project, ASKS_THEN_SUCCEEDS);
    project.convene(&["cancel", TRACE]).exits(0);
    assert_eq!(project.summary()["outcome"], "cancelled");
    assert_eq!(run.wait().unwrap().code(), Some(1));
    project.write("go", "");
    project.convene(&["resume", TRACE]).exits(0);
}
