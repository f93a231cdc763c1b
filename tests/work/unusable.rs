//! Verifications and checks that cannot start in a copy, or that reach into the checkout.

use super::{
    dependencies::{NODE, PYTHON},
    *,
};
use crate::support::team::assert_has;

#[track_caller]
fn assert_stopped_unpaid(project: &Project, output: Output, problem: &str) -> String {
    let printed = output.exits(1).stdout;
    assert_has(&printed, problem);
    assert_has(&printed, "with --prepare");
    assert_eq!(project.summary()["turns"], 0);
    printed
}

#[test]
fn a_verification_that_cannot_start_costs_nothing_and_a_resume_can_mend_it() {
    let project = PYTHON.project();
    let replies: [&[&str]; 3] = [&[ASSIGN, STOP], &[&runs("touch new")], &[PASS]];
    let output = project.cycles(replies, &["--verify", PYTHON.test]);
    let printed = assert_stopped_unpaid(&project, output, "cannot start in the private copy");
    assert_has(&printed, "convene resume trace.ndjson --prepare \"COMMAND\"");
    project.convene(&["resume", TRACE, "--prepare", PYTHON.prepare]).exits(0);
    assert_eq!(project.events(TRACE, "resumed")[0]["prepare"]["command"], PYTHON.prepare);
    project.assert_replays(0);

    let output = project.cycles(replies, &["--verify=python3 -m no_such_runner"]);
    assert_stopped_unpaid(&project, output, "No module named no_such_runner");
    let output = project.convene(&["resume", TRACE, "--verify=test -e new"]).exits(0);
    assert_has(&output.stdout, "A person changed --verify during the run.");
    assert_eq!(project.fields("verification", &["passed"]), "false, false, true, true");
    project.assert_replays(0);
}

#[test]
fn the_checkout_s_python_code_never_passes_for_the_copy_s() {
    let mut project = PYTHON.project();
    project.shell("python3 -m venv --without-pip ../env && ../env/bin/python install.py").exits(0);
    let (own, outside) = (project.path(".venv/bin"), project.root().with_file_name("env"));
    let (own, outside) = (own.display(), outside.display());
    project.set_env("PATH", &format!("{own}:{}", std::env::var("PATH").unwrap()));
    let replies: [&[&str]; 3] = [&[ASSIGN, STOP, STOP], &[&runs(PYTHON.spoil)], &[PASS]];
    for (verify, problem) in [
        (format!("{own}/python test_app.py"), "of your checkout"),
        ("cd $CONVENE_CHECKOUT && true".to_owned(), "uses your checkout"),
        (format!("{outside}/bin/python test_app.py"), "uses src/app.py of your checkout"),
        (format!("CI=1 PYTHONPATH=. {outside}/bin/python test_app.py"), "uses src/app.py"),
    ] {
        let output = project.cycles(replies, &["--verify", &verify]);
        assert_stopped_unpaid(&project, output, problem);
    }

    // With the checkout's virtualenv activated, `python` is the copy's.
    let flags = ["--verify=python test_app.py", "--prepare", PYTHON.prepare];
    project.cycles(replies, &flags).exits(1);
    assert_eq!(project.fields("verification", &["passed"]), "true, false");
}

#[test]
fn the_checkout_s_node_modules_never_stand_in_for_the_copy_s() {
    let project = NODE.project();
    let output = project.cycles([&[STOP], &[], &[]], &["--verify=node test.js"]);
    assert_stopped_unpaid(&project, output, "uses vendor/shout/index.js of your checkout");

    // The Worker drops a package that the code still needs, and that the checkout still has.
    let drops = runs("echo {} > package.json");
    for verify in ["--verify=node test.js", "--verify=NODE_OPTIONS= node test.js"] {
        let replies: [&[&str]; 3] = [&[ASSIGN, STOP, STOP, STOP], &[&drops], &[PASS]];
        project.cycles(replies, &[verify, "--prepare", NODE.prepare]).exits(1);
        assert_has(project.summary()["summary"].as_str().unwrap(), "the verification fails");
        assert_has(&project.given_to("manager").concat(), "Cannot find module 'shout'");
    }
}

#[test]
fn a_check_that_cannot_start_stops_a_plan_before_any_model_call() {
    let project = team();
    project.write("node_modules/.keep", "");
    project.write(".venv/bin/activate", "");
    let script = format!("task/1: {}", writes("a", "a"));
    let run = |command: &str| {
        project.profile("tests", &format!("command: {command}"));
        project.runbook("1. @ann: Write\n2. @tests: Test (after 1)\n", &script, &[UNATTENDED])
    };
    let bare = project.root().with_file_name("bare");
    project.shell("python3 -m venv --without-pip ../bare").exits(0);
    let pytest = format!("{}/bin/python -m pytest", bare.display());
    for command in ["no-such-program", "npm test", &pytest, ". .venv/bin/activate && test -e a"] {
        assert_stopped_unpaid(&project, run(command), "cannot start in the private copy");
    }
    let prepare = "--prepare=mkdir -p .venv/bin && touch .venv/bin/activate";
    project.convene(&["resume", TRACE, prepare]).exits(0);

    let printed =
        assert_stopped_unpaid(&project, run("ls $CONVENE_CHECKOUT"), "uses your checkout");
    assert!(!printed.contains("next:"), "{printed}");

    project.profile("bob", "command: no-such-program");
    assert_stopped_unpaid(&project, project.collaborate("{}", &[]), "the check bob");
}

#[test]
fn a_check_may_be_a_script_that_a_task_writes() {
    let project = team();
    project.profile("tests", "command: ./test.sh");
    let script = format!("task/1: [{}]", runs("echo true > test.sh; chmod +x test.sh"));
    project.runbook("1. @ann: Write\n2. @tests: Test (after 1)\n", &script, &[UNATTENDED]).exits(0);
}

#[test]
fn a_check_that_loads_the_checkout_s_code_blocks_its_task() {
    let project = NODE.project();
    project.profile("tests", "command: node test.js");
    let output = project.runbook("1. @tests: Test\n", "{}", &[UNATTENDED]).exits(3);
    assert_has(&output.stdout, "uses vendor/shout/index.js of your checkout");
    project.convene(&["task", TRACE, "1", "retry", "--prepare", NODE.prepare]).exits(0);
}

#[test]
fn python_that_hides_what_it_loads_or_has_an_old_install_never_passes() {
    let mut project = PYTHON.project();
    project.write("pyproject.toml", "");
    project.write("test.sh", "PYTHONPATH=. python3 test_app.py\n");
    project.git(&["add", "pyproject.toml", "test.sh"]);
    project.git(&["commit", "-qm", "Add a script"]);
    project.shell("python3 -m venv --without-pip ../env && ../env/bin/python install.py").exits(0);
    let outside = project.root().with_file_name("env");
    project
        .set_env("PATH", &format!("{}/bin:{}", outside.display(), std::env::var("PATH").unwrap()));
    let replies: [&[&str]; 3] = [&[ASSIGN, STOP, STOP], &[&runs(PYTHON.spoil)], &[PASS]];
    for verify in [
        "timeout 60 sh test.sh",
        "python3 -W error -I test_app.py",
        "PYTHONPATH=src python3 test_app.py && sh test.sh",
        "ln -sf \"$(command -v python3)\" src/python3; cd \"$PWD/src\" && ./python3 -I -c pass",
    ] {
        assert_stopped_unpaid(
            &project,
            project.cycles(replies, &["--verify", verify]),
            "hides what Python loads",
        );
    }

    project
        .shell("cd ../env/lib/*/site-packages && cp $(cat app.pth)/app.py . && rm app.pth")
        .exits(0);
    let output = project.cycles(replies, &["--verify=sh test.sh"]);
    assert_stopped_unpaid(&project, output, "hides what Python loads");
    let output = project.cycles(replies, &["--verify=python3 test_app.py"]).exits(1);
    assert_has(&output.stdout, "uses an installed version of src/app.py");
}

#[test]
fn a_pipe_or_a_launcher_does_not_hide_that_a_command_cannot_start() {
    let project = NODE.project();
    for verify in [
        "no-such-runner 2>&1 | tail",
        "source .venv/bin/activate && true",
        "node node_modules/jest/bin/jest.js",
    ] {
        let output = project.cycles([&[STOP], &[], &[]], &["--verify", verify]);
        assert_stopped_unpaid(&project, output, "cannot start in the private copy");
    }
}

#[test]
fn an_isolated_python_of_the_copy_s_own_is_found_after_a_cd() {
    let project = team();
    project.write("sub/pyproject.toml", "");
    project.commit("Add a project");
    let flags = [
        "--prepare=python3 -m venv --without-pip sub/.venv",
        "--verify=cd sub && .venv/bin/python -I -c pass",
    ];
    project.cycles([&[ASSIGN, STOP], &[&runs("touch a")], &[PASS]], &flags).exits(0);
}
