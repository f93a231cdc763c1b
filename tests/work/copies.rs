//! One private copy serves task after task.

use super::*;
use crate::support::team::assert_has;

#[test]
fn a_copy_keeps_build_output_and_none_of_another_task_s_edits() {
    let project = team();
    project.write(".gitignore", project.read(".gitignore") + "build\n");
    project.profile("tests", "command: test ! -e build");
    project.commit("Ignore the build");
    let mess =
        "touch build stray; echo two >> list.txt; rm README.md; git add -A; git commit -qm Mess";
    let script = format!(
        "task/1: [Bash: {{command: {mess}}}, Report: {{status: blocked, summary: No}}]\ntask/2: [{}]",
        runs("git status --short --ignored; git log -1 --format=%s; cat list.txt README.md")
    );
    let flags = [UNATTENDED, "--jobs=1", "--on-blocked=skip"];
    project.runbook("1. @ann: Spoil\n2. @bob: Look\n3. @tests: Test\n", &script, &flags).exits(1);
    assert_eq!(project.given_to("bob")[1].trim(), "!! build\nIgnore the build\none\n# Demo");
    assert_eq!(project.fields("report", &["status"]), "blocked, completed, completed");
    assert_eq!(project.changed(), "");
}

#[test]
fn what_a_verification_or_a_reviewer_writes_is_never_committed() {
    let project = team();
    let meddles = "Bash: {command: echo x >> list.txt && touch cache && echo written}";
    let (first, second) = (runs("touch a"), runs("touch b"));
    let replies: [&[&str]; 3] =
        [&[ASSIGN, ASSIGN, STOP], &[&first, &second], &[meddles, PASS, PASS]];
    project.cycles(replies, &["--verify=touch coverage; echo x >> README.md"]).exits(0);
    assert_has(&project.given_to("reviewer")[1], "written");
    assert_eq!(project.changed(), "a b");
}

#[test]
fn a_briefing_explains_the_names_of_folders() {
    let project = team();
    project
        .runbook("1. @ann: Look\n", &format!("task/1: [{}]", runs("pwd")), &[UNATTENDED])
        .exits(0);
    assert_eq!(project.given_to("ann")[1].trim(), "$CONVENE_ROOT");
    let opening = project.events(TRACE, "agent_start")[0].to_string();
    assert_has(&opening, "$CONVENE_ROOT is your private copy");
    assert_has(&opening, "$CONVENE_CHECKOUT is the person's own checkout");
}
