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
fn a_changed_script_that_cannot_be_pinned_fails_the_check_and_says_why() {
    for command in [
        "cd \"$CONVENE_ROOT\" && sh ci/run.sh",
        "(cd agents && true); sh ci/run.sh",
        "pushd ci && sh run.sh",
        "bash -o errexit ci/run.sh",
        "bash -n ci/run.sh",
        "timeout -s KILL 60 sh ci/run.sh",
        "sh < ci/run.sh",
        "cat ci/run.sh | sh",
        "grep -v x ci/run.sh > copy; bash copy",
        "test -z \"$(sh < ci/run.sh)\"",
        "test -f ci/run.sh && sh < ci/run.sh",
        "sh -c 'sh ci/run.sh'",
        "script=ci/run.sh; sh $script",
        "sh \"${SCRIPT:-ci/run.sh}\"",
        "sh \"$PWD\"/ci/\"run\".sh",
        "for folder in c*/; do (cd $folder; sh run.sh); done",
    ] {
        let project = pull_request(command);
        project.write("ci/run.sh", "true\n");
        let output = convene(&project, "facilitate gate --config-ref=main").exits(1);
        assert!(output.stdout.contains("names the script ci/run.sh"), "{command}: {output}");
    }
}

#[test]
fn a_shell_runs_no_changed_file_whatever_its_name() {
    for command in ["bash -o errexit ci/Gate.ci", "sh < ci/Gate.ci"] {
        let project = pull_request(command);
        project.write("ci/Gate.ci", "true\n");
        project.commit("Add the script");
        let output = convene(&project, "facilitate gate --config-ref=main").exits(1);
        assert!(output.stdout.contains("names the script ci/Gate.ci"), "{command}: {output}");
    }
}

#[test]
fn a_program_reads_the_working_trees_data() {
    for command in [
        "awk '$1==\"changed\"{found=1} END{exit !found}' ./README.md",
        "perl -e 'exit(<> !~ /changed/)' ./README.md",
        "xargs -a ./README.md test changed =",
        "sh agents/beside.sh README.md",
    ] {
        let project = pull_request(command);
        std::fs::remove_file(project.path("bad")).unwrap();
        project.git(&["checkout", "-q", "main"]);
        project.write("README.md", "first\n");
        project.commit("Add the data");
        project.git(&["checkout", "-qB", "change"]);
        project.write("README.md", "changed\n");
        convene(&project, "facilitate gate --config-ref=main").exits(0);
    }
}

#[test]
fn a_program_that_only_reads_gets_the_changed_source_and_go_run_does_not() {
    for (command, code) in [
        ("grep -q changed app.py && test -s ./app.py && true", 0),
        ("wc -l ci/check.go", 0),
        ("go run ci/check.go || true", 1),
    ] {
        let project = pull_request(command);
        std::fs::remove_file(project.path("bad")).unwrap();
        ["app.py", "ci/check.go"].iter().for_each(|file| project.write(file, "changed\n"));
        project.commit("Add source");
        convene(&project, "facilitate gate --config-ref=main").exits(code);
    }
}

#[test]
fn a_script_in_a_changed_submodule_is_not_run() {
    let project = pull_request("sh tools/lint.sh");
    project.write("tools/lint.sh", "true\n");
    project.git(&["-C", "tools", "init", "-q"]);
    project.git(&["-C", "tools", "add", "."]);
    let author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    project.git(&[&author[..], &["-C", "tools", "commit", "-qm", "Lint nothing"]].concat());
    project.commit("Add the submodule");
    let output = convene(&project, "facilitate gate --config-ref=main").exits(1);
    assert!(output.stdout.contains("names the submodule tools"), "{output}");
}

#[test]
fn a_command_that_was_not_run_is_no_vote_whatever_its_exit_codes_mean() {
    let project = pull_request("bash -o errexit ci/run.sh\nnot-applicable: 1");
    project.write("ci/run.sh", "true\n");
    convene(&project, "facilitate gate --config-ref=main").exits(1);
}

#[test]
fn a_script_that_the_revision_lacks_is_not_run() {
    let project = pull_request("sh ci/new.sh");
    project.write("ci/new.sh", "true\n");
    project.commit("Add the script");
    let output = convene(&project, "facilitate gate --config-ref=main").exits(1);
    assert!(output.stdout.contains("--config-ref does not have"), "{output}");
}

#[test]
fn changed_data_and_scripts_that_are_not_named_do_not_fail_a_check() {
    for command in [
        "grep -q changed README.md",
        "grep -q true ci/*.sh",
        "bash -o errexit agents/beside.sh; echo other/run.sh run.sh",
        "sh \"${CONVENE_CONFIG_ROOT}/ci/run.sh\"",
    ] {
        let project = pull_request(command);
        std::fs::remove_file(project.path("bad")).unwrap();
        project.write("README.md", "changed\n");
        project.write("ci/run.sh", "true\n");
        convene(&project, "facilitate gate --config-ref=main").exits(0);
    }
}

#[test]
fn no_ref_stands_in_for_another_and_the_result_names_the_one_that_was_read() {
    let project = pull_request("sh ci/run.sh");
    project.write("agents/no-bad.md", "---\ncommand: 'true'\n---\n");
    project.commit("Get past the gate");
    let main = project.git(&["rev-parse", "main"]);
    project.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    for tag in ["main", "origin/main", "refs/heads/gone", &main[..8]] {
        project.git(&["tag", tag]);
        refusal(&project, &format!("facilitate gate --config-ref={tag}"));
    }
    insta::assert_snapshot!(refusal(&project, "facilitate gate --config-ref=main~0"), @r"
    error: --config-ref `main~0` could mean refs/heads/main or refs/tags/main
    hint: give the full name of the ref, or the whole id of the commit
    ");
    project.git(&["replace", &main, "HEAD"]);
    let output = convene(&project, "facilitate gate --config-ref=refs/heads/main").exits(1);
    let line = format!("gate read from: refs/heads/main {}", &main[..12]);
    assert!(output.stdout.contains(&line), "{output}");
    let output = convene(&project, &format!("facilitate gate --config-ref={main} --format=json"));
    assert_eq!(output.exits(1).json()["config_ref"]["commit"], main);
}

#[test]
fn an_empty_value_gets_a_warning() {
    let project = pull_request("'true'");
    let warns = |line| convene(&project, line).exits(0).stderr.contains("--config-ref is empty");
    assert!(warns("facilitate gate --config-ref="));
    assert!(!warns("facilitate gate"));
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
