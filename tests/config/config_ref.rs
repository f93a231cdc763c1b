use super::{convene, project, refusal};
use crate::support::project::Project;

/// A gate on `main` that refuses a file named `bad`, and a branch that adds one.
fn pull_request(command: &str) -> Project {
    let project = project();
    project.write("gate/task.md", "---\nlead-profile: chair\nagent-profiles: [no-bad]\n---\nGo?");
    project.write("agents/no-bad.md", format!("---\ncommand: {command}\n---\n"));
    project.write("agents/beside.sh", "test ! -e bad || { echo found it; exit 1; }\n");
    project.write(
        "ci/run.sh",
        "cd \"$(dirname \"$0\")/..\"\ntest ! -e bad || { echo found it; exit 1; }\n",
    );
    project.commit("Add the gate");
    project.git(&["checkout", "-qb", "change"]);
    project.write("bad", "");
    project
}

#[track_caller]
fn assert_holds(project: &Project) {
    project.commit("Get past the gate");
    convene(project, "facilitate gate").exits(0);
    let output = convene(project, "facilitate gate --config-ref=main").exits(1);
    assert!(output.stdout.contains("found it"), "{output}");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_pull_request_cannot_rewrite_its_session_profiles_or_their_scripts() {
    for (file, text) in [
        ("gate/task.md", "---\nlead-profile: chair\nagent-profiles: [pass]\n---\nGo?"),
        ("agents/no-bad.md", "---\ncommand: 'true'\n---\n"),
        (".claude/agents/no-bad.md", "---\ncommand: 'true'\n---\n"),
        ("agents/beside.sh", "true\n"),
    ] {
        let project = pull_request("sh $CONVENE_PROFILE_DIR/beside.sh");
        project.write(file, text);
        assert_holds(&project);
    }
}

#[test]
fn a_script_named_by_path_is_the_revisions_and_still_checks_the_working_tree() {
    for command in
        ["sh ci/run.sh", "true && X=1 env sh -eu './ci/run.sh' 2>&1", "cd ci && sh run.sh"]
    {
        let project = pull_request(command);
        project.write("ci/run.sh", "true\n");
        assert_holds(&project);
    }
}

#[test]
fn a_link_cannot_lead_the_session_out_of_the_revision() {
    let project = pull_request("sh ci/run.sh");
    project.write("weak/task.md", "---\nlead-profile: chair\nagent-profiles: [pass]\n---\nGo?");
    project.git(&["rm", "-rq", "gate"]);
    std::os::unix::fs::symlink("weak", project.path("gate")).unwrap();
    assert_holds(&project);
}

#[test]
fn what_the_revision_lacks_is_an_error() {
    let project = pull_request("sh ci/run.sh");
    project.write("new.md", "Go?");
    let refusals = ["facilitate new.md --config-ref=main", "facilitate gate --config-ref=mian"];
    insta::assert_snapshot!(refusals.map(|line| refusal(&project, line)).concat(), @r"
    error: there is no session file new.md
    hint: it is not in the revision that --config-ref names
    error: --config-ref `mian` is no revision of this repository
    hint: did you mean `main`?
    hint: if it is a branch or a tag of the remote, fetch it first
    ");
}
