//! Runs each stored trace again, and fails if a model would now be sent anything else.
//!
//! A changed prompt, briefing, tool schema or tool result breaks the replays and caches that users
//! have stored. If one of these tests fails, restore the old text: never record the trace anew.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::fixture;
use crate::support::{project::Project, team::TRACE};

const STORED: &str = "stored.ndjson";
const REUSE: &str = "--reuse=stored.ndjson";

struct Case {
    fixture: &'static str,
    /// The command that recorded it, without its model and output.
    args: &'static [&'static str],
    exit_code: i32,
    /// Numbers of lines to resume from. None falls inside a task, whose private copy is not stored.
    cuts: &'static [usize],
}

macro_rules! cases {
    ($($name:ident: $fixture:literal, $args:expr, exits $code:literal, cuts $cuts:expr;)*) => {$(
        #[test]
        fn $name() {
            check(&Case { fixture: $fixture, args: &$args, exit_code: $code, cuts: &$cuts });
        }
    )*};
}

const SHIP: &str = "--task-text=Ship it?";
const WRITE: &str = "--task-text=Write notes.txt";
const LEAD: &str = "--lead-profile=lead";

cases! {
    facilitate: "facilitate",
        ["facilitate", SHIP, LEAD, "--agent-profiles=auditor,has-readme", "--require=all"],
        exits 0, cuts [6, 14, 21, 28];
    facilitate_with_reminders: "facilitate-reminders",
        ["facilitate", SHIP, LEAD, "--agent-profiles=auditor,writer", "--require=auditor", "--max-turns=5"],
        exits 1, cuts [8, 30, 45, 62];
    facilitate_with_the_chair: "facilitate-chair",
        ["facilitate", SHIP, "--lead-model=rules", "--agent-profiles=auditor,has-readme"],
        exits 0, cuts [5, 15];
    supervise: "supervise", ["supervise", WRITE, LEAD], exits 0, cuts [7, 14];
    run: "run", ["run", WRITE], exits 0, cuts [4, 7];
    run_with_reminders: "run-reminders", ["run", WRITE, "--max-turns=2"], exits 0, cuts [5, 9];
    collaborate: "collaborate",
        ["collaborate", "sessions/collaborate-docs", "--approve=all"],
        exits 0, cuts [7, 22, 50];
    collaborate_with_a_conflict: "collaborate-conflict",
        ["collaborate", WRITE, "--agent-profiles=auditor,writer", "--approve=all"],
        exits 0, cuts [16, 30];
    runbook: "runbook", ["runbook", "book.md", "--approve=all"], exits 0, cuts [8, 32];
    loop_mode: "loop", ["loop", "sessions/loop-demo"], exits 0, cuts [9, 41];
    loop_with_reminders: "loop-reminders", ["loop", WRITE], exits 0, cuts [8, 52];
}

fn check(case: &Case) {
    let (project, stored) = (repository(), fixture(case.fixture));
    project.write(STORED, &stored);
    let expected = model_input(&project, STORED);
    let assert_same_input = |step: &str| {
        let sent = model_input(&project, TRACE);
        assert!(sent.keys().eq(expected.keys()), "{step}: other conversations: {:?}", sent.keys());
        for (conversation, recorded) in &expected {
            for (now, recorded) in sent[conversation].iter().zip(recorded) {
                assert_eq!(now, recorded, "{step}: {conversation} is sent something else");
            }
            assert_eq!(sent[conversation].len(), recorded.len(), "{step}: {conversation}");
        }
        // `run` writes to the checkout, where the next step must not find the file.
        project.git(&["clean", "-qf", "notes.txt"]);
    };

    project.convene(&["replay", STORED, "--trust", "--output", TRACE]).exits(case.exit_code);
    assert_same_input("replay");

    // A replay takes its briefings and tool schemas from the trace, so only a new run tests those.
    let flags = ["--model=script:script.yaml", REUSE, "--output", TRACE];
    let output = project.convene(&[case.args, &flags].concat());
    assert_same_input("reuse");
    output.exits(case.exit_code);
    let totals = &project.summary()["totals"];
    assert_eq!(totals["reused_turns"], totals["turns"]);

    let local = with_commits_of(&project.read(TRACE), &stored);
    let run = project.records(STORED)[0]["event"]["run"].as_str().unwrap().to_owned();
    for &lines in case.cuts {
        // Under a new id, the run does not meet the branch and folders of the previous cut.
        project.cut_trace(&local.replace(&run, &format!("{run}{lines}")), lines);
        let mut output = project.convene(&["resume", TRACE, "--trust", REUSE]);
        for _gate in ["workspace", "changes"] {
            if output.code == Some(3) {
                output = project.convene(&["approve", TRACE, "--trust", REUSE]);
            }
        }
        assert_eq!(output.code, Some(case.exit_code), "cut at {lines}: {output}");
        assert_same_input(&format!("cut at {lines}"));
    }
}

/// The repository that the traces were recorded in, but with a script that fails any model call.
fn repository() -> Project {
    let project = Project::new();
    for name in ["lead", "auditor", "writer"] {
        let text =
            format!("---\nname: {name}\ndescription: The {name}\n---\nYou are the {name}.\n");
        project.write(&format!("agents/{name}.md"), text);
    }
    project
        .write("agents/has-readme.md", "---\nname: has-readme\ncommand: test -s README.md\n---\n");
    project.write(
        "book.md",
        "Keep notes.\n\n1. @writer: Write notes.txt\n2. @has-readme: Check the README\n   - depends: 1\n",
    );
    project.copy_shipped("sessions");
    project.write(".gitignore", "*.ndjson\n");
    project.write("script.yaml", "nobody: []");
    project.commit("Add the team");
    project
}

/// All that each conversation's model was sent, in order.
fn model_input(project: &Project, trace: &str) -> BTreeMap<String, Vec<Value>> {
    let mut input = BTreeMap::<_, Vec<_>>::new();
    let mut add = |conversation: &Value, sent| {
        input.entry(conversation.as_str().unwrap().to_owned()).or_default().push(sent);
    };
    for start in project.events(trace, "agent_start") {
        add(&start["conversation"], start["briefing"].clone());
        for tool in start["tools"].as_array().unwrap() {
            add(&start["conversation"], tool.clone());
        }
    }
    for user in project.events(trace, "user") {
        let block = &user["message"]["content"][0];
        add(&user["session_id"], json!([block["text"], block["content"], block["is_error"]]));
    }
    input
}

/// `stored`, naming the commits that the same steps made in `fresh`, since only those exist here.
fn with_commits_of(fresh: &str, stored: &str) -> String {
    let commits = |trace: &str| {
        let mut commits = Vec::new();
        for found in regex::Regex::new(r#""[0-9a-f]{40}""#).unwrap().find_iter(trace) {
            if !commits.contains(&found.as_str().to_owned()) {
                commits.push(found.as_str().to_owned());
            }
        }
        commits
    };
    let pairs = commits(stored).into_iter().zip(commits(fresh));
    pairs.fold(stored.to_owned(), |trace, (old, new)| trace.replace(&old, &new))
}
