//! When `--prepare` runs, what it is given, and what becomes of what it makes.

use super::*;
use crate::support::{server::key, team::assert_has};

#[test]
fn it_gets_no_provider_key_and_nothing_that_it_makes_is_proposed() {
    let mut project = team();
    project.set_env("ANTHROPIC_API_KEY", &key());
    project.set_env("REGISTRY", "mirror");
    let prepare = "--prepare=echo key:${#ANTHROPIC_API_KEY} $REGISTRY; mkdir deps; \
                   touch 'deps/a' 'odd [name'; echo changed >> list.txt";
    let script = format!("task/1: [{}]", runs("cp deps/a own; touch deps/b; git status --short"));
    project.runbook("1. @ann: Work\n", &script, &[UNATTENDED, prepare]).exits(0);
    let fields = project.fields("prepare", &["output", "restored"]);
    assert_eq!(fields.replace('\n', ""), r#"key:0 mirror ["list.txt"]"#);
    assert_eq!(project.given_to("ann")[1].trim(), "?? own");
    assert_eq!(project.changed(), "own");
    project.assert_replays(0);
}

#[test]
fn what_it_makes_is_kept_and_not_proposed_though_gitignore_allows_it_by_name() {
    let project = team();
    project.write(".gitignore", "*\n!*/\n!*.py\n!.gitignore\n");
    project.commit("Allow only some files");
    let prepare = "--prepare=mkdir -p deps; touch version.py deps/a.py; git init -q deps/cloned";
    // With so many new files, git is asked about the whole copy.
    let many = "for n in $(seq 300); do touch $n.pyc; done; touch one.py";
    let work = [runs(many), runs("ls -d version.py deps/a.py deps/cloned/.git && touch two.py")];
    project
        .cycles([&[ASSIGN, ASSIGN, STOP], &[&work[0], &work[1]], &[PASS; 2]], &[prepare])
        .exits(0);
    assert_eq!(project.changed(), "one.py two.py");
}

#[test]
fn it_runs_again_only_when_an_input_has_changed() {
    let project = team();
    let work = ["touch code", "touch deps.lock", "touch schema.sql", "touch setup.sh"].map(runs);
    let flags = ["--prepare=test ! -e setup.sh || sh setup.sh", "--prepare-inputs=*.sql"];
    let work = work.each_ref().map(String::as_str);
    project.cycles([&[ASSIGN, ASSIGN, ASSIGN, ASSIGN, STOP], &work, &[PASS; 4]], &flags).exits(0);
    assert_eq!(
        project.fields("prepare", &["changed_inputs"]),
        r#"null, ["deps.lock"], ["schema.sql"], ["setup.sh"], null"#
    );
}

#[test]
fn a_failure_stops_a_run_at_its_start_and_later_fails_the_work_that_caused_it() {
    let project = team();
    let (spoils, mends) = (runs("touch bad.lock"), runs("rm bad.lock"));
    let replies: [&[&str]; 3] = [&[ASSIGN, STOP, FIX, STOP], &[&spoils, &mends], &[PASS, PASS]];
    let output = project.cycles(replies, &["--prepare=echo no registry; exit 3"]).exits(1);
    assert_has(&output.stdout, "| no registry");
    assert_eq!(project.summary()["turns"], 0);

    project.convene(&["resume", TRACE, "--prepare=test ! -e bad.lock"]).exits(0);
    assert_has(&project.given_to("manager").concat(), "refused while --prepare fails");
    assert_has(&project.prompt_of("manager/2"), "Set-up, not a verification");
    assert_has(&project.convene(&["trace", "why", TRACE]).exits(0).stdout, "--prepare failed");
}

#[test]
fn what_a_worker_deletes_is_installed_again() {
    let project = team();
    let work = [runs("rm -r deps; touch a"), runs("cp deps/test b")];
    let flags =
        ["--prepare=mkdir deps; echo true > deps/test; chmod +x deps/test", "--verify=deps/test"];
    project.cycles([&[ASSIGN, ASSIGN, STOP], &[&work[0], &work[1]], &[PASS; 2]], &flags).exits(0);
    assert_eq!(project.fields("verification", &["passed"]), "true, true, true, true");
    assert_eq!(project.changed(), "a b");
}

#[test]
fn what_goes_with_a_folder_s_last_tracked_file_is_made_again() {
    let project = team();
    project.write("old/last", "");
    project.commit("Add a folder");
    let work = [runs("rm old/last"), runs("cp old/version copied")];
    let reviews = ["Bash: {command: touch old/stray}", PASS, PASS];
    let prepare = "--prepare=mkdir -p old; touch old/version";
    project.cycles([&[ASSIGN, ASSIGN, STOP], &[&work[0], &work[1]], &reviews], &[prepare]).exits(0);
    assert_has(&project.git(&["ls-tree", "--name-only", &project.branch()]), "copied");
}

#[test]
fn a_trace_from_elsewhere_does_not_bring_its_own_command() {
    let project = team();
    let script = format!("task/1: {}", writes("a", "a"));
    project.runbook("1. @ann: Work\n", &script, &["--prepare=true"]).exits(3);
    project.write("copy.ndjson", project.read(TRACE));
    assert_has(&project.convene(&["approve", "copy.ndjson"]).exits(1).stderr, "--prepare true");
    project.convene(&["approve", "copy.ndjson", "--prepare=true"]).exits(3);
}
