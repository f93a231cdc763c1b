//! `convene clean`.

use super::*;
use crate::support::team::assert_has;

impl Project {
    fn worktree(&self) -> String {
        self.fields("workspace", &["path"])
    }

    fn clean(&self, more: &[&str]) -> String {
        self.convene(&[&["clean"], more].concat()).exits(0).masked()
    }
}

#[test]
fn it_removes_what_a_finished_run_left_and_keeps_its_branch_and_unmerged_work() {
    let project = team();
    let blocked = writes("b", "b").replace("completed", "blocked");
    let script = format!("task/1: {}\ntask/2: {blocked}", writes("a", "a"));
    project
        .runbook("1. @ann: A\n2. @bob: B\n", &script, &[UNATTENDED, "--on-blocked=skip"])
        .exits(1);
    let note = format!("{}/note", project.worktree());
    project.write(&note, "mine");
    assert_has(&project.clean(&[]), "it has uncommitted changes");
    std::fs::remove_file(project.path(&note)).unwrap();
    assert_has(&project.clean(&["--dry-run"]), "would remove .convene/worktrees/[RUN]");
    assert!(project.path(&project.worktree()).exists());

    insta::assert_snapshot!(project.clean(&[]), @"
    exit 0
    removed .convene/worktrees/[RUN]
    kept refs/convene/[RUN]/2-1: that work is on no branch
    ");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(project.git(&["for-each-ref", "refs/convene"]).lines().count(), 1);
    assert_eq!(project.on_branch("a"), "a");
    assert_has(&project.clean(&[]), "There is nothing to clean.");
}

#[test]
fn a_paused_run_is_kept_until_it_is_cancelled() {
    let project = team();
    let script = format!("task/1: {}", writes("a", "a"));
    project.runbook("1. @ann: A\n", &script, &["--approve=plan,workspace"]).exits(3);
    for named in [&[][..], &[TRACE]] {
        assert_has(&project.clean(named), "kept run [RUN]");
    }
    project.convene(&["cancel", TRACE]).exits(0);
    assert_has(&project.clean(&[]), "removed .convene/copies/[RUN]");
}

#[test]
fn a_loop_that_stopped_is_cleaned_only_between_tasks_and_can_still_be_resumed() {
    let project = team();
    let (first, second) = (runs("touch a"), runs("touch b"));
    let manager = [ASSIGN, ASSIGN, STOP];
    // The Worker's script ends in the middle of its second task.
    let cut_short = [&first, "Bash: {command: touch b}"];
    project.cycles([&manager, &cut_short, &[PASS; 2]], &["--max-cycles=1"]).exits(1);
    assert_has(&project.clean(&[]), "removed .convene/worktrees/[RUN]");

    project.convene(&["resume", TRACE, "--max-cycles=3"]).exits(1);
    assert_has(&project.clean(&[]), "kept run [RUN]");
    project.write("script.yaml", project.read("script.yaml").replace(cut_short[1], &second));
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(project.changed(), "a b");
}
