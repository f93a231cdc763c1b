use insta::assert_snapshot;

use super::{gated, project, scenario, score, suite, trials};
use crate::support::{
    review::{self, served},
    team::assert_has,
};

const RUNBOOK: &str = "- Task 1: @ann - Write the notes\n- Task 2: @gate - Check\n  depends: 1\n";
const SCRIPT: &str = r#"
ann:
  - [Write: {file_path: notes.md, content: "See `app.txt` and src/made_up.rs.\n"},
     Report: {status: completed, summary: First., files_changed: [notes.md]}]
  - [Read: {file_path: notes.md}, Write: {file_path: notes.md, content: "See app.txt:1.\n"},
     Report: {status: completed, summary: Second., files_changed: [notes.md]}]
"#;

#[test]
fn steps_take_a_run_through_its_gates_and_its_work_is_graded() {
    let project = project();
    project.profile("ann", "");
    project.write("suite/script.yaml", SCRIPT);
    project.write("suite/grade.sh", "echo graded; ! grep made_up notes.md\n");
    let runbook = |name: &str, app: &str, front_matter: &str| {
        scenario(
            &project,
            name,
            app,
            &format!("mode: runbook\nmodel: script:../script.yaml\n{front_matter}"),
        );
        let file = format!("suite/{name}/task.md");
        project.write(&file, project.read(&file).replace("Ship it?\n", RUNBOOK));
    };
    let expect = r#"
expect:
  phase: [executing, done]
  plan: {tasks: 2, owners: [ann, gate], min-dependencies: 1}
  files: {notes.md: 'app\.txt:1', stray.txt: false}
  cites: notes.md
  grade: sh "$CONVENE_SESSION_DIR/../grade.sh""#;
    runbook(
        "revised",
        "fine",
        &format!("steps: [approve, approve, revise: No made-up paths, approve]{expect}"),
    );
    runbook("unrevised", "fine", &format!("approve: all{expect}"));
    runbook("too-few-steps", "fine", "steps: [approve]");
    runbook(
        "too-many-steps",
        "fine",
        "approve: all\nsteps: [approve]\nexpect: {plan: {max-tasks: 1, owners: [bob]}}",
    );
    runbook("cancelled", "fine", "steps: [cancel]\nexpect: {outcome: cancelled}");
    runbook("forced", "a bug", "approve: all\nsteps: [task: 2 complete]");
    assert_snapshot!(trials(&score(&project, "suite --jobs 2")), @r#"
    suite/cancelled: pass
    suite/forced: pass
    suite/revised: pass
    suite/too-few-steps: no_verdict
      outcome success: paused: a person must decide on the workspace
    suite/too-many-steps: fail
      step 1 (approve): the run was not waiting for a person
      plan max-tasks 1: it has 2
      plan owner bob: the owners are ann, gate
    suite/unrevised: fail
      file notes.md matches /app\.txt:1/: it does not match
      cites notes.md: there is no src/made_up.rs
      grade `sh "$CONVENE_SESSION_DIR/../grade.sh"`: exit 1 / graded / See `app.txt` and src/made_up.rs.
    "#);
    assert_eq!(project.git(&["branch", "--list", "convene/*"]), "");
}

#[test]
fn a_loop_hears_what_a_step_tells_it() {
    let project = project();
    let steps = "steps: [tell: Be brief., revise: Yes.]";
    let grade = r#"expect: {outcome: failure, grade: 'grep -c "Be brief" "$CONVENE_TRACE"'}"#;
    scenario(&project, "loop", "fine", &format!("mode: loop\n{steps}\n{grade}"));
    project.write(
        "script.yaml",
        "manager: [Decide: {action: ask_human, reason: Stop?}, Decide: {action: stop, success: false, reason: Told to.}]",
    );
    assert_eq!(trials(&score(&project, "suite --model script:script.yaml")), "suite/loop: pass");
}

#[test]
fn each_run_has_a_fresh_copy_and_the_projects_own_profiles() {
    let mut project = project();
    project
        .profile("marks", "command: test ! -e mark && touch mark && test -z \"$GITHUB_BASE_REF\"");
    project.write(".claude/agents/near.md", "---\ncommand: test -f README.md\n---\n");
    project.write(
        "suite/here.md",
        "---\nlead-profile: chair\nagent-profiles: [marks, near]\n---\nGo?",
    );
    gated(&project, "rigged", "a bug", "expect: {outcome: failure}");
    project.write("suite/rigged/repo/agents/gate.md", "---\ncommand: 'true'\n---\n");
    project.set_env("GITHUB_BASE_REF", "main");
    assert_has(&suite(&project, "suite --repeat 2").exits(0).stdout, "passed: 2 of 2 scenarios");
    assert!(!project.path("mark").exists());
}

#[test]
fn repeats_never_reuse_replies() {
    let (project, server) = served(review::plain);
    project.session("a", &["--output", "cache/run.ndjson"]).exits(0);
    let once = server.requests().len();
    let cache = project.path("cache");
    let team = format!("lead-profile: lead\nagent-profiles: a\nreuse: {}", cache.display());
    project.write("suite/task.md", format!("---\n{team}\n---\nShip it?"));
    suite(&project, "suite --repeat 2").exits(0);
    assert_eq!(server.requests().len(), 3 * once);
    assert_has(&suite(&project, "suite -- --reuse=cache").exits(1).stderr, "--reuse cannot come");
}

#[test]
fn a_flawed_scenario_is_refused_before_anything_runs() {
    let project = project();
    let refusal = |front_matter| {
        gated(&project, "flawed", "fine", front_matter);
        suite(&project, "suite").exits(1).stderr
    };
    let flaws = [
        "expect: {outcome: error}",
        "expect: {outcom: failure}",
        "expect: {message: '('}",
        "expect: {plan: {task: 2}}",
        "steps: [aprove]",
        "setup: [true]",
    ];
    assert_snapshot!(flaws.map(refusal).concat(), @r"
    error: suite/flawed/task.md:5: invalid `expect`: an outage is never expected
    error: suite/flawed/task.md:5: invalid `expect`: unknown field `outcom`, expected one of `outcome`, `vote`, `called`, `never-called`, `message`, `no-message`, `finding`, `no-finding`, `blocker`, `no-blocker`, `min-coverage`, `phase`, `phases`, `max-cost`, `max-turns`, `max-tokens`, `agent`, `plan`, `files`, `cites`, `grade`
    error: suite/flawed/task.md:5: invalid `expect`: regex parse error:
        (
        ^
    error: unclosed group
    error: suite/flawed/task.md:5: invalid `expect`: plan: unknown field `task`, expected one of `tasks`, `min-tasks`, `max-tasks`, `min-dependencies`, `owners`
    error: suite/flawed/task.md:5: invalid `steps`: a step is `approve`, `revise: TEXT`, `tell: TEXT`, `task: ID ACTION`, `resume` or `cancel`
    error: suite/flawed/task.md:5: invalid `setup`: invalid type: boolean `true`, expected a string
    hint: put each command in quotes
    ");
    project.write("suite/flawed/task.md", "---\nfixture: .\n---\nGo?");
    assert_has(&suite(&project, "suite").exits(1).stderr, "does not hold the session");
}

#[test]
fn a_run_in_which_anything_broke_is_an_error_whatever_its_verdict() {
    let project = project();
    project.profile("broken", "command: no-such-program");
    project.profile("lost", "");
    project.write(
        "script.yaml",
        "lost: []\nfacilitator: [Ask: {question: Go?}, Conclude: {success: true, summary: Go.}]\n\
         manager: [Decide: {action: stop, success: false, reason: No.}]",
    );
    let tasks = "tasks: [{id: a, title: A, owner: broken}]";
    for (name, front_matter) in [
        ("beside-a-no-go", "lead-profile: chair\nagent-profiles: [gate, broken]".to_owned()),
        ("overruled", "agent-profiles: [lost]".to_owned()),
        ("task", format!("mode: runbook\napprove: all\non-blocked: fail\n{tasks}")),
        ("verify", "mode: loop\nverify: no-such-program".to_owned()),
    ] {
        scenario(&project, name, "a bug", &format!("{front_matter}\nexpect: {{outcome: failure}}"));
    }
    assert_snapshot!(trials(&score(&project, "suite --model script:script.yaml")), @"
    suite/beside-a-no-go: error
      the check broken did not finish
    suite/overruled: error
      lost's model failed
    suite/task: error
      error: the check broken: `no-such-program` cannot start in the private copy
    suite/verify: error
      error: --verify `no-such-program` cannot start in the private copy
    ");
}

#[test]
fn nothing_that_a_scenario_says_is_passed_over() {
    let project = project();
    gated(&project, "a", "fine", "expect:\noutcome: failure");
    assert_has(&suite(&project, "suite").exits(1).stderr, "it counts only under `expect`");
    assert_has(&project.convene(&["check", "suite"]).exits(1).stderr, "only under `expect`");

    gated(&project, "a", "fine", "rounds: 3");
    let warned = suite(&project, "suite --repeat 2").stderr;
    assert_eq!(warned.matches("`rounds`").count(), 1, "{warned}");

    project.write("nested/task.md", "---\nlead-profile: chair\nagent-profiles: gate\n---\nGo?");
    project.write("nested/inner/task.md", project.read("nested/task.md"));
    let empty = ["suite", "nested", "--baseline", "", "--max-cost=", "--shard", ""];
    assert_has(&project.convene(&empty).exits(0).stdout, "2 of 2 scenarios");
}
