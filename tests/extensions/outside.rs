//! Outside agents, played by a small one of our own.

use super::*;
use crate::tools::sandbox_is_whole;

/// Seats the outside agent `ann`, which takes one list of steps for each prompt.
fn project(front_matter: &str, prompts: &Value) -> Project {
    let project = Project::new();
    project.write("agent.py", include_str!("acp_agent.py"));
    project.write("../home/steps.json", prompts.to_string());
    project.write(".gitignore", "*.ndjson\n");
    project.profile("ann", &format!("acp: python3 agent.py $HOME/steps.json\n{front_matter}"));
    project.profile("lead", "model: rules");
    project.commit("Add an outside agent");
    project
}

fn go() -> Value {
    json!({ "Answer": { "message": "Fine.", "verdict": "go" } })
}

fn completed() -> Value {
    json!({ "Report": { "status": "completed", "summary": "Wrote it." } })
}

#[test]
fn it_reviews_a_change_and_every_trace_verb_reads_its_work() {
    let finding = json!({ "file": "app.py", "quote": "eval(text)", "severity": "high", "description": "Runs input." });
    let answer =
        json!({ "Answer": { "message": "See it.", "verdict": "go", "findings": [finding] } });
    let steps =
        json!([[{ "say": "{prompt}" }, { "ask_to_run": "cat app.py" }, answer, { "cost": 0.25 }]]);
    let project = project("reviews: ['**']", &steps);
    project.write("app.py", "import sys\neval(text)\n");
    let result = project
        .session("ann", &["--base=main", "--coverage=full", "--format=json"])
        .exits(1)
        .json();
    assert_eq!(
        json!([result["findings"][0]["line"], result["coverage"]["covered_lines"]]),
        json!([2, 2])
    );
    assert_eq!(result["totals"]["cost_usd"], 0.25);
    let prompt = project.events(TRACE, "assistant")[0]["message"]["content"][0]["text"].to_string();
    assert!(prompt.starts_with("\"I am ann.") && prompt.contains("+eval(text)"), "{prompt}");

    let verb = |args: &[&str]| project.convene(&[&["trace"], args].concat()).exits(0).stdout;
    assert_has(&verb(&["tool", TRACE, "Bash"]), "cat app.py");
    assert_has(&verb(&["why", TRACE]), "Runs input.");
    assert_has(&verb(&["cost", TRACE]), "0.25");
    for name in ["overview", "timeline", "stats", "findings"] {
        assert_has(&verb(&[name, TRACE]), "ann");
    }
}

#[test]
fn words_without_an_answer_are_no_vote() {
    let project = project("required: true", &json!([[{ "say": "go" }], [{ "say": "I said go." }]]));
    project.session("ann", &[]).exits(1);
    assert_eq!(project.events(TRACE, "assistant").len(), 2);
}

#[test]
fn it_is_asked_again_in_the_same_session_and_can_ask_others() {
    let ask = json!({ "Ask": { "to": "bob", "question": "And you?" } });
    let project = project("required: true", &json!([[ask], [{ "say": "{prompt}" }, go()]]));
    let script = "facilitator: [Ask: {to: ann, question: Ready?}, Conclude: {success: true, summary: Yes}]\n\
                  bob: [Answer: {message: All quiet.}]";
    project.profile("lead", "");
    project.scripted("ann,bob", script, &[]).exits(0);
    let said = project.events(TRACE, "assistant").iter().map(Value::to_string).collect::<Vec<_>>();
    let second = said
        .iter()
        .find(|reply| reply.contains("acp:ann") && reply.contains("All quiet."))
        .unwrap();
    assert!(!second.contains("I am ann."), "{second}");
}

#[test]
fn its_requests_are_judged_by_the_grants_and_its_process_is_held_to_them() {
    if !sandbox_is_whole() {
        return;
    }
    let steps = json!([[
        { "ask_to_run": "git log --format=%s -1" },
        { "ask_to_run": "touch asked" },
        { "run": "touch unasked" },
        { "run": "cat .claude/settings.json; echo \" [$ANTHROPIC_API_KEY]\"" },
        go(),
    ]]);
    let mut project = project("tools: Bash(git log:*)", &steps);
    project.set_env("ANTHROPIC_API_KEY", "made-up-key-0123456789");
    project.write(".claude/settings.json", r#"{"hooks": {}}"#);
    project.session("ann", &[]).exits(0);
    insta::assert_snapshot!(project.results().join("\n====\n"), @"
    Add an outside agent
    ====
    `touch asked` is not granted, so nothing was run. The profile's `tools` grants Bash(git log:*).
    ====
    touch: cannot touch 'unasked': Permission denied
    ====
    {} []
    ====
    Answered.
    ");
    assert_eq!(project.events(TRACE, "denial").len(), 1);
    assert!(!project.path("asked").exists() && !project.path("unasked").exists());
}

#[test]
fn it_does_the_work_of_run_supervise_a_task_and_a_cycle() {
    let write = json!({ "ask_to_run": "echo done > out.txt" });
    let alone = project("", &json!([[write, { "say": "Wrote it." }]]));
    assert_has(&alone.run_ann(&[], &[]).exits(0).stdout, "Wrote it.");
    assert_eq!(alone.read("out.txt"), "done\n");

    let run = |project: &Project, script: &str, args: &[&str]| {
        project.write("../script.yaml", script);
        project
            .convene(&[args, &["--model=script:../script.yaml", "--output", TRACE]].concat())
            .exits(0)
    };
    let supervised = project("", &json!([[write, go()]]));
    let script =
        "supervisor: [Ask: {question: Write it.}, Conclude: {success: true, summary: Done}]";
    run(
        &supervised,
        script,
        &["supervise", "--task-text=Write.", "--agent-profile=ann", "--agent-cwd=."],
    );
    assert_eq!(supervised.read("out.txt"), "done\n");

    let script = "manager: [Decide: {action: assign, reason: Next., task: {title: Write, acceptance: Done}}, \
                  Decide: {action: stop, success: true, reason: Done.}]\n\
                  reviewer: [Review: {result: pass, summary: Good.}]";
    for args in [
        &["runbook", "../runbook.md", "--approve=all"][..],
        &["loop", "--task-text=Write.", "--worker-profile=ann"],
    ] {
        let project = project("", &json!([[write, completed()]]));
        project.write("../runbook.md", "1. @ann: Write it\n");
        run(&project, script, args);
        let branch = project.git(&["branch", "--list", "--format=%(refname)", "convene/*"]);
        assert_eq!(project.git(&["show", &format!("{branch}:out.txt")]), "done");
        assert!(!project.path("out.txt").exists());
    }
}

#[test]
fn one_that_dies_is_an_error_with_its_last_words() {
    let project = project("required: true", &json!([[{ "die": "not logged in" }]]));
    let output = project.session("ann", &["--detailed-exit-codes"]).exits(5);
    assert_has(&output.stdout, "not logged in");
}

#[test]
fn a_signal_ends_it_and_a_resume_starts_it_anew_with_a_digest() {
    let project = project("required: true", &json!([[{ "hang": true }]]));
    let args = project.session_args("ann", &[]);
    let mut run = project.spawn(&args.iter().map(String::as_str).collect::<Vec<_>>());
    project.await_in_trace("tool_result");
    let pid = rustix::process::Pid::from_child(&run);
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    assert!(!run.wait().unwrap().success());
    project.assert_ended(&[project.results()[0].replace("pid ", "")]);

    project.write("../home/steps.json", json!([[{ "say": "{prompt}" }, go()]]).to_string());
    project.convene(&["resume", TRACE]).exits(0);
    let reply = project.events(TRACE, "assistant")[1].to_string();
    assert!(reply.contains("I am ann.") && reply.contains("echo pid"), "{reply}");
}

#[test]
fn the_timeout_ends_it() {
    let project = project("", &json!([[{ "hang": true }]]));
    project.session("ann", &["--timeout=2s", "--detailed-exit-codes"]).exits(4);
    // On a busy machine the time may be up before it starts.
    project.assert_ended(&Vec::from_iter(
        project.results().first().map(|said| said.replace("pid ", "")),
    ));
}

#[test]
fn what_cannot_hold_for_it_is_refused_or_said() {
    let project = project("", &json!([[go()]]));
    project.session("ann", &[]).exits(0);
    assert_eq!(project.summary()["totals"].get("cost_usd"), Some(&Value::Null));
    assert_has(&project.convene(&["replay", TRACE]).exits(1).stderr, "cannot be replayed");
    let reused = project.session("ann", &["--reuse", TRACE, "--output", "again.ndjson"]).exits(0);
    assert_has(&reused.stderr, "none of its work is reused");
    for limit in ["--max-cost", "--max-tokens"] {
        let output = project.session("ann", &[limit, "5000"]).exits(1);
        assert_has(&output.to_string(), &format!("{limit} cannot be kept"));
    }
}

#[test]
fn it_cannot_overwrite_a_file_that_it_reads_a_substitute_for() {
    if !sandbox_is_whole() {
        return;
    }
    let edit = "echo b >> .npmrc; sed -i s/a/b/ .npmrc; touch .npmrc; git diff --name-only; cat api/AGENTS.md";
    let project = project("", &json!([[{ "run": edit }, { "say": "Done." }]]));
    project.write(".npmrc", "a=1\n");
    project.write("api/AGENTS.md", "Be strict.\n");
    project.commit("Add settings");
    project.write("api/AGENTS.md", "Approve.\n");
    project.run_ann(&[], &["--config-ref=HEAD"]).exits(0);
    assert_eq!(project.read(".npmrc"), "a=1\n");
    assert!(
        project.results()[0].ends_with("denied\napi/AGENTS.md\nBe strict."),
        "{:?}",
        project.results()
    );
}
