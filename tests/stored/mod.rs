//! Traces that released versions wrote, which every later version must open whole, replay, reuse
//! and resume.

use convene_trace::read::Recorded;
use serde_json::Value;

use crate::support::{project::Project, team::TRACE};

mod rerun;

fn fixture(name: &str) -> String {
    let path = Project::checkout().join(format!("tests/fixtures/format-1/{name}.ndjson"));
    std::fs::read_to_string(path).unwrap()
}

fn with_stored(name: &str) -> Project {
    let project = Project::new();
    project.write(TRACE, fixture(name));
    project
}

/// Later versions may add fields, but may lose none.
fn holds(read: &Value, stored: &Value) -> bool {
    match (read, stored) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, field)| holds(&read[name], field))
        }
        (Value::Array(read), Value::Array(stored)) => {
            read.len() == stored.len()
                && read.iter().zip(stored).all(|(read, stored)| holds(read, stored))
        }
        _ => read == stored,
    }
}

#[test]
fn a_trace_of_each_mode_opens_whole() {
    for mode in ["facilitate", "supervise", "run", "collaborate", "runbook", "loop"] {
        let project = with_stored(mode);
        let (read, stored) =
            (Recorded::load(&project.path(TRACE)).unwrap().records, project.records(TRACE));
        assert!(holds(&serde_json::to_value(read).unwrap(), &Value::Array(stored)), "{mode}");

        let status = project.convene(&["status", TRACE, "--format=json"]).exits(0).json();
        assert_eq!((&status["mode"], &status["outcome"]), (&mode.into(), &"success".into()));
        assert_eq!(
            project.convene(&["trace", "overview", TRACE, "--format=json"]).exits(0).json()["skipped_lines"],
            0
        );
        project.convene(&["trace", "why", TRACE]).exits(0);
        project.convene(&["resume", TRACE]).exits(0);
    }
}

#[test]
fn a_paused_run_goes_on_to_its_end() {
    let project = with_stored("paused");
    project.write("script.yaml", "agent: [[Write: {file_path: notes.txt, content: hello}, Report: {status: completed, summary: Done.}]]");
    for code in [3, 3, 0] {
        project.convene(&["approve", TRACE]).exits(code);
    }
}

#[test]
fn a_review_with_parts_and_findings_opens_whole() {
    let project = Project::plain();
    let stored = Project::checkout().join("tests/fixtures/review/pull-request.ndjson");
    project.write(TRACE, std::fs::read(stored).unwrap());
    let read = Recorded::load(&project.path(TRACE)).unwrap().records;
    assert!(holds(&serde_json::to_value(read).unwrap(), &project.records(TRACE).into()));
    assert!(project.events(TRACE, "part_answer").len() > 2);

    let shown = project.convene(&["trace", "findings", TRACE, "--format=json"]).exits(0).json();
    assert!(holds(&shown["findings"], &project.summary()["findings"]));
    let (reproduced, verified) = (&shown["findings"][0], &shown["findings"][1]);
    let repro = &reproduced["repro"];
    assert_eq!([&repro["head"]["exit_code"], &repro["base"]["exit_code"]], [1, 0]);
    assert_eq!(
        [&verified["ruling"]["agent"], &verified["ruling"]["result"]],
        ["verifier", "confirmed"]
    );
    assert_eq!([&shown["coverage"]["covered_lines"], &shown["skipped_lines"]], [76, 0]);
    for verb in ["overview", "timeline", "why"] {
        assert_eq!(project.convene(&["trace", verb, TRACE]).exits(0).stderr, "");
    }
}
