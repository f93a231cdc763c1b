//! Traces that convene wrote, or is still writing.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Write},
    process::Stdio,
};

use insta::assert_snapshot;

use super::{overview, trace, transcript, with_fixtures};
use crate::support::{project::Project, team::TRACE};

fn after_a_review() -> Project {
    let project = Project::new();
    project.profile("tests", "command: echo 3 passed");
    let script = "
facilitator:
  - Ask: {to: tests, question: Green?}
  - Ask: {to: a, question: Ready?}
  - Conclude: {success: false, summary: The notes are missing.}
a:
  - [Read: {file_path: NOTES.md}, Write: {file_path: NOTES.md, content: x}]
  - Answer: {message: No notes., verdict: no-go}
";
    project.scripted("a,tests", script, &[]).exits(1);
    project
}

#[test]
fn a_run_reads_like_its_conversation() {
    let commands = ["timeline", "errors", "commands"].map(|verb| format!("{verb} {TRACE}"));
    let printed = transcript(&after_a_review(), &commands.each_ref().map(String::as_str));
    assert_snapshot!(regex::Regex::new(r"\d\d:\d\d:\d\d").unwrap().replace_all(&printed, "HH:MM:SS"), @r"
    $ timeline trace.ndjson
        0  HH:MM:SS orchestrator  start facilitate: Ship it?
        6  HH:MM:SS facilitator → tests  ask: Green?
       11  HH:MM:SS tests  check: echo 3 passed
       12  HH:MM:SS tests → facilitator  answer go: 3 passed
       18  HH:MM:SS facilitator → a  ask: Ready?
       26  HH:MM:SS a  call Read: NOTES.md
       26  HH:MM:SS a  call Write: NOTES.md
       27  HH:MM:SS a  error Read: NOTES.md does not exist.
       30  HH:MM:SS a  denied Write: Write is not granted to you. The profile's `tools` and `disallowedTools` decide that.
       32  HH:MM:SS a → facilitator  answer no-go: No notes.
       40  HH:MM:SS facilitator  conclude failure: The notes are missing.
       44  HH:MM:SS orchestrator  summary failure: The notes are missing.
    $ errors trace.ndjson
       27  HH:MM:SS a  error Read: NOTES.md does not exist.
       30  HH:MM:SS a  denied Write: Write is not granted to you. The profile's `tools` and `disallowedTools` decide that.
    $ commands trace.ndjson
       11  HH:MM:SS tests  check: echo 3 passed
    ");
}

#[test]
fn the_overview_agrees_with_the_runs_own_summary() {
    let project = after_a_review();
    let (run, summary) = (overview(&project, TRACE), project.summary());
    for field in ["outcome", "success", "summary", "votes"] {
        assert_eq!(run[field], summary[field]);
    }
    for field in ["turns", "input_tokens", "output_tokens", "cost_usd"] {
        assert_eq!(run[field], summary["totals"][field]);
    }
    assert_eq!(run["turns"], 5);
}

/// Follows `whole` as it is written in two parts, of which the first ends within a line.
fn followed(project: &Project, whole: &str, end: usize, is_locked: bool) -> String {
    let cut = whole.len() / 2;
    let mut file = File::create(project.path("growing")).unwrap();
    if is_locked {
        file.lock().unwrap();
    }
    file.write_all(&whole.as_bytes()[..cut]).unwrap();
    let mut command = project.command(&["trace", "timeline", "--follow", "growing"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut stdout, mut printed) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    stdout.read_line(&mut printed).unwrap();
    file.write_all(&whole.as_bytes()[cut..end]).unwrap();
    drop(file);
    stdout.read_to_string(&mut printed).unwrap();
    assert!(child.wait().unwrap().success());
    printed
}

#[test]
fn following_ends_when_the_writer_is_gone_even_without_a_summary() {
    let project = after_a_review();
    let whole = project.read(TRACE);
    for end in [whole.len(), whole.len() - 20] {
        let printed = followed(&project, &whole, end, true);
        assert_eq!(printed, trace(&project, "timeline growing").stdout);
        assert_eq!(printed.contains("summary failure"), end == whole.len());
    }
}

#[test]
fn following_another_programs_run_ends_at_its_summary() {
    let project = with_fixtures();
    let whole = project.read("blocked");
    assert_eq!(
        followed(&project, &whole, whole.len(), false),
        trace(&project, "timeline blocked").stdout
    );
}
