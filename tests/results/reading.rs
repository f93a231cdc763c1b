//! The trace verbs, a suite and the exports, on a review.

use insta::assert_snapshot;
use serde_json::json;

use super::{ALL_GO, SCRIPT, changed, first_id, linted, review};
use crate::support::{
    project::{Output, Project},
    team::assert_has,
};

fn red() -> Project {
    let project = changed();
    // One call at a time, so that records have the same numbers in every run.
    review(&project, SCRIPT, &["--concurrency=1"]).exits(1);
    project
}

fn trace(project: &Project, verb: &str, more: &[&str]) -> Output {
    project.convene(&[&["trace", verb, "trace.ndjson"], more].concat())
}

fn without_seqs(text: &str) -> String {
    regex::Regex::new(r"(?m)^ *#\d+").unwrap().replace_all(text, "  #N").into_owned()
}

/// Cuts the trace after the last line that holds `text`.
fn kill_after(project: &Project, text: &str) {
    let whole = project.read("trace.ndjson");
    let lines: Vec<_> = whole.lines().collect();
    project.cut_trace(&whole, lines.iter().rposition(|line| line.contains(text)).unwrap() + 1);
}

#[test]
fn findings_are_those_of_the_result_even_when_the_run_was_killed() {
    let project = red();
    let summary = project.summary();
    assert_snapshot!("findings", trace(&project, "findings", &[]).exits(0).stdout);
    kill_after(&project, r#""type":"ruling""#);
    let found = trace(&project, "findings", &["--format=json"]).exits(0).json();
    assert_eq!(found["outcome"], "incomplete");
    for key in ["findings", "coverage", "base"] {
        assert_eq!(found[key], summary[key]);
    }
    assert_eq!(found["unverified"][0]["agent"], "security");
    let own = trace(&project, "findings", &["--agent=security"]).stdout;
    assert!(own.contains("no verdict (incomplete)") && !own.contains("divides"), "{own}");
    assert_has(&trace(&project, "why", &[]).stdout, "filed blocker");
}

#[test]
fn why_explains_a_no_go_by_its_blocker() {
    let project = red();
    assert_snapshot!("why", without_seqs(&trace(&project, "why", &[]).exits(0).stdout));
    let why = trace(&project, "why", &["--format=json"]).json();
    let agents = why["agents"].as_array().unwrap();
    let standings: Vec<_> =
        agents.iter().map(|agent| agent["standing"].as_str().unwrap()).collect();
    assert_eq!(standings, ["lead", "no-go", "go", "skipped", "verifier"]);
    assert_eq!(why["findings"], project.summary()["findings"]);

    review(&project, &SCRIPT.replacen("verdict: no-go", "verdict: go", 1), &[]).exits(1);
    assert_has(&trace(&project, "why", &[]).stdout, "said go, which counts as no-go");
}

#[test]
fn why_names_missing_coverage_and_takes_no_skip_for_a_vote() {
    let project = changed();
    let headline = || trace(&project, "why", &[]).stdout.lines().next().unwrap().to_owned();
    review(&project, ALL_GO, &["--coverage=full"]).exits(1);
    assert_eq!(headline(), "failure: only 9 of 11 changed lines sent to a reviewer who answered");
    project.profile("docs", "command: exit 3\nnot-applicable: 3");
    review(&project, ALL_GO, &[]).exits(0);
    assert_eq!(headline(), "success: security and logic voted go");
    let diagram = trace(&project, "timeline", &["--format=mermaid"]).stdout;
    assert!(diagram.contains("skipped: Not applicable") && !diagram.contains("--x"), "{diagram}");
    assert_has(&trace(&project, "overview", &[]).stdout, "docs skipped");
}

#[test]
fn conditions_hold_only_where_the_findings_are() {
    let project = red();
    let mut said = String::new();
    for (flags, code) in [
        ("--blocker=src/app.py:5", 0),
        ("--blocker=notes.txt|./src/app.py:1-4", 0),
        ("--blocker=src/app.py:6", 1),
        ("--blocker=src/app.py:10", 1),
        ("--blocker=src/app", 1),
        ("--blocker=any --agent=logic", 1),
        ("--finding=src/app.py:6 --finding=src/", 0),
        ("--no-blocker=any", 1),
        ("--no-finding=notes.txt --no-finding=src/app.py:7-99", 0),
        ("--no-finding=src/ap.py", 1),
        ("--min-coverage=81.8", 0),
        ("--min-coverage=82", 1),
        ("--vote=docs:go --vote=logic:go --message=divides", 0),
    ] {
        said += &trace(&project, "assert", &Vec::from_iter(flags.split(' '))).exits(code).stdout;
    }
    let seqs = regex::Regex::new(r" \(#\d+\)").unwrap();
    assert_snapshot!("assert", seqs.replace_all(&said, ""));
    for flag in
        ["--blocker=", "--finding=a:0", "--finding=a:9-3", "--no-finding=/a", "--min-coverage=101"]
    {
        trace(&project, "assert", &[flag]).exits(2);
    }
    kill_after(&project, r#""type":"change""#);
    trace(&project, "assert", &["--no-blocker=any"]).exits(1);

    let checks = linted(1);
    checks.session("lint", &["--fail-on=low"]).exits(1);
    assert_has(&trace(&checks, "assert", &["--min-coverage=0"]).exits(1).stdout, "no coverage");
}

#[test]
fn a_scenario_is_judged_by_the_place_of_its_blocker() {
    let project = linted(2);
    for (name, place) in [("right", "data.txt:2"), ("wrong", "data.txt:3")] {
        let expect = format!("{{outcome: failure, blocker: {{lint: '{place}'}}}}");
        let keys = format!("facilitator-profile: lead\nagent-profiles: lint\nexpect: {expect}");
        project.write(&format!("suite/{name}/task.md"), format!("---\n{keys}\n---\nShip it?\n"));
    }
    let score = project.convene(&["suite", "suite", "--repeat=1", "--format=json"]).exits(1).json();
    let passed = [0, 1].map(|at| &score["scenarios"][at]["success"]);
    assert_eq!(json!(passed), json!([true, false]), "{score}");
}

#[test]
fn a_database_of_the_first_release_gains_findings_votes_and_coverage() {
    let project = red();
    let id = first_id(&project);
    let old = Project::checkout().join("tests/fixtures/format-1/run.ndjson");
    project.convene(&["trace", "export", old.to_str().unwrap(), "--sqlite=runs.db"]).exits(0);
    let database = rusqlite::Connection::open(project.path("runs.db")).unwrap();
    database
        .execute_batch("DROP TABLE votes; DROP TABLE code_findings; DROP TABLE coverage")
        .unwrap();
    kill_after(&project, r#""type":"ruling""#);
    trace(&project, "export", &["--sqlite=runs.db"]).exits(0);
    let rows = |columns: &str, table: &str| -> String {
        let query = format!("SELECT group_concat(concat_ws(' ', {columns}), '; ') FROM {table}");
        database.query_row(&query, [], |row| row.get(0)).unwrap()
    };
    let blockers =
        rows("id, agent, file, line, end_line, reproduced", "code_findings WHERE blocker");
    assert_eq!(blockers, format!("{id} security src/app.py 4 5 1"));
    assert_eq!(
        rows("line, ruling_reason", "code_findings WHERE status = 'dismissed'"),
        "10 It is escaped first."
    );
    assert_eq!(
        rows("agent, verdict, applicable", "votes"),
        "security no-go 1; logic go 1; docs go 0"
    );
    assert_eq!(
        rows("base, covered_lines, changed_lines, uncovered", "coverage"),
        r#"v1 9 11 ["notes.txt"]"#
    );
}

#[test]
fn the_timeline_and_the_page_show_that_a_go_had_findings() {
    let project = changed();
    review(&project, &SCRIPT.replacen("verdict: no-go", "verdict: go", 1), &[]).exits(1);
    assert_has(&trace(&project, "timeline", &[]).stdout, "answer go, 1 finding: One injection.");
    assert_has(
        &trace(&project, "view", &["--output=-"]).exits(0).stdout,
        "src/app.py:4, critical, ",
    );
}
