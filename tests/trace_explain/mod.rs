//! `trace why`, `assert` and `export`, and the published format.

mod assert;
mod damaged;
mod export;
mod format;
mod votes;
mod why;

pub use format::assert_valid;

use crate::support::{
    project::{Output, Project},
    team::TRACE,
};

/// `sec` finds a blocker and announces it, and `ops` then takes back its go.
const BLOCKED: &str = r#"
facilitator:
  - Ask: {question: Ready?}
  - Ask: {to: ops, question: Still ready?}
  - Conclude: {success: true, summary: Ship anyway.}
  - Conclude: {success: false, summary: The token can be guessed.}
sec:
  - [Read: {file_path: auth.py}, Read: {file_path: gone.py}, Grep: {pattern: token}]
  - [Announce: {message: The token is the user's name.},
     Answer: {message: "auth.py:1 makes a predictable token.\nUse secrets.", verdict: no-go}]
docs: [Hm., Nothing to add.]
ops:
  - [Read: {file_path: README.md}, Answer: {message: Fine., verdict: go}]
  - Answer: {message: Not with that token., verdict: no-go}
"#;

fn blocked() -> Project {
    let project = Project::new();
    project.write("auth.py", "token = user\n");
    project.write(".gitignore", "script.yaml\n");
    let flags = ["--require=sec", "--concurrency=1", "--sandbox=off"];
    project.scripted("sec,ops,docs", BLOCKED, &flags).exits(1);
    assert_valid(&project, TRACE);
    project
}

/// A plan in two versions, whose second task is blocked.
fn planned(approve: &str) -> Project {
    let script = r#"
plan/ann:
  - Propose: {plan: All at once., tasks: [{id: "1", title: Do it all, owner: ann}]}
  - Vote: {version: 2, agree: true}
plan/bob:
  - - Vote: {version: 1, agree: false, reason: Too big.}
    - Propose:
        plan: In steps.
        tasks:
          - {id: "1", title: Write the schema, owner: ann}
          - {id: "2", title: Migrate, owner: bob, depends_on: ["1"]}
          - {id: "3", title: Announce it, owner: ann, depends_on: ["2"]}
recap/plan: [Three steps.]
task/1:
  - [Write: {file_path: schema.sql, content: "table\n"},
     Report: {status: completed, summary: Wrote it., files_changed: [schema.sql]}]
task/2:
  - Read: {file_path: old.sql}
  - Report: {status: blocked, summary: There is no old schema.}
"#;
    let team = ["--agent-profiles=ann,bob", "--on-blocked=skip", approve];
    started("collaborate", script, &team)
}

/// One cycle that fails its verification and its review.
fn looped() -> Project {
    let script = r#"
manager:
  - Decide: {action: assign, reason: First., task: {title: Greet, acceptance: [It says hello]},
             plan: Greet., todos: [greet, stop]}
  - Decide: {action: stop, success: false, reason: It cannot spell.}
worker:
  - [Write: {file_path: hello.txt, content: "helo\n"},
     Report: {status: completed, summary: Wrote it., files_changed: [hello.txt]}]
reviewer:
  - Read: {file_path: hello.txt}
  - Review: {result: fail, summary: No., findings: [{kind: bug, severity: high, description: A typo, evidence: "hello.txt:1"}]}
"#;
    started("loop", script, &["--verify=grep -c hello hello.txt"])
}

fn started(mode: &str, script: &str, flags: &[&str]) -> Project {
    let project = Project::new();
    project.profile("ann", "");
    project.profile("bob", "");
    project.write("script.yaml", script);
    project.write(".gitignore", "*.ndjson\n");
    project.commit("Add the team");
    let usual = ["--task-text=Do it.", "--model=script:script.yaml", "--sandbox=off"];
    project.convene(&[&[mode, "--output", TRACE], &usual[..], flags].concat());
    assert_valid(&project, TRACE);
    project
}

fn trace(project: &Project, verb: &str, more: &[&str]) -> Output {
    project.convene(&[&["trace", verb, TRACE], more].concat())
}

/// Agents work concurrently, so the numbers of their records vary from run to run.
fn masked(output: &Output) -> String {
    let mask = |text: &str, pattern, name| {
        regex::Regex::new(pattern).unwrap().replace_all(text, name).into_owned()
    };
    let text = mask(&output.to_string(), r"(?m)^ *#\d+  ", " #NN  ");
    let text = mask(&mask(&text, r"\(#\d+\)", "(#NN)"), r"\[\d+\]", "[NN]");
    mask(&text, r"\d{8}-\d{6}-\w{6}", "[RUN]")
}

fn foreign(name: &str) -> Project {
    let project = Project::plain();
    let fixture = Project::checkout().join(format!("tests/fixtures/foreign/{name}.ndjson"));
    project.write(TRACE, std::fs::read(fixture).unwrap());
    project
}
