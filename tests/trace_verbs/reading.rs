//! Files as they reach people: saved elsewhere, damaged, or no traces at all.

use std::fs::File;

use insta::assert_snapshot;
use serde_json::json;

use super::{column, overview, trace, with_fixtures};

#[test]
fn how_a_file_was_saved_makes_no_difference() {
    let project = with_fixtures();
    for name in ["blocked", "stream"] {
        let clean = project.read(name).replace("keys", "clés 🔑");
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16 =
            |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        let results = || {
            ["overview saved", "timeline saved", "tail saved -n 3", "search saved clés"].map(
                |words| trace(&project, &format!("{words} --format json")).exits(0).to_string(),
            )
        };
        project.write("saved", &clean);
        let expected = results();
        let gzip = project.program("gzip").args(["-c", "saved"]).output().unwrap().stdout;
        for bytes in [
            gzip,
            utf16(&windows, u16::to_le_bytes),
            utf16(&windows, u16::to_be_bytes),
            utf16(&format!("\u{feff}{clean}"), u16::to_le_bytes),
            windows.into_bytes(),
            clean.replace('\n', "\n \n").into_bytes(),
            clean.trim_end().into(),
        ] {
            project.write("saved", bytes);
            assert_eq!(results(), expected);
        }
    }
}

#[test]
fn numbers_that_another_tool_rewrote_keep_their_values() {
    let project = with_fixtures();
    let rewritten =
        project.read("stream").replace(":3060,", ":3060.0,").replace(":120,", ":\"120\",");
    assert_ne!(rewritten, project.read("stream"));
    project.write("rewritten", rewritten);
    assert_eq!(overview(&project, "rewritten"), overview(&project, "stream"));
}

#[test]
fn a_dash_is_standard_input() {
    let project = with_fixtures();
    for verb in ["overview", "tail", "timeline"] {
        let stdin = File::open(project.path("blocked")).unwrap();
        let piped = project.finish(project.command(&["trace", verb, "-"]).stdin(stdin));
        assert_eq!(piped.exits(0).stdout, trace(&project, &format!("{verb} blocked")).stdout);
    }
}

#[test]
fn lines_that_are_no_events_are_skipped_and_named() {
    let project = with_fixtures();
    let whole = project.read("blocked");
    let later =
        r#"{"source":"orchestrator","seq":37,"event":{"type":"later","new":"half \ud83d"}}"#;
    project.write(
        "damaged",
        format!("npm warn\n\n{{\"type\":\"user\"}}\n{whole}{later}\n{}", &whole[..30]),
    );
    assert_eq!(overview(&project, "damaged")["skipped_lines"], 3);
    assert_snapshot!(trace(&project, "search damaged half"), @r"
    exit 0
    --- stdout
       37           orchestrator  event later: half �
    --- stderr
    warning: damaged: skipped 3 lines that are torn or no events: lines 1, 3, 42
    ");
    assert_snapshot!(trace(&project, "tail damaged -n 1"), @r"
    exit 0
    --- stdout
       37           orchestrator  event later
    --- stderr
    warning: damaged: skipped 1 line that is torn or no event: line 42
    ");
}

#[test]
fn what_is_no_trace_is_an_error_and_the_other_files_are_still_read() {
    let project = with_fixtures();
    project.write("empty", "\n");
    project.write("people", "{\"type\":\"user\",\"name\":\"a\"}\n");
    let start = r#"{"source":"orchestrator","seq":0,"event":{"type":"session_start","format":2}}"#;
    project.write("newer", format!("{start}\n{}", project.read("blocked")));
    assert_snapshot!(trace(&project, "count empty people newer missing stream"), @r"
    exit 1
    --- stdout
    ==> stream <==
    8
    --- stderr
    error: empty is not a trace: it is empty
    error: people is not a trace: none of its lines is an event
    hint: convene reads its own traces, fit-eval's, Claude Code's session logs and stream-json, and claude-code-action's execution file
    error: newer is a trace of format 2, newer than this version's 1
    hint: upgrade convene to read it
    error: cannot read missing: No such file or directory (os error 2)
    ");
    for words in ["tail newer -n 1", "search newer key", "tool people Ask", "head people"] {
        assert_eq!(trace(&project, words).exits(1).stdout, "");
    }
}

#[test]
fn head_and_tail_leave_the_middle_unread() {
    let project = with_fixtures();
    let many = project.read("blocked").repeat(30);
    project.write("long", format!("{many}not an event\n{many}"));
    assert!(trace(&project, "count long").stderr.contains("line 1111"));
    for verb in ["head", "tail"] {
        assert_eq!(trace(&project, &format!("{verb} long")).exits(0).stderr, "");
    }
    assert_eq!(column(&project, "tail long -n 2 --agent auditor", "seq"), json!([23, 24]));
}

#[test]
fn runs_that_were_joined_are_no_success_unless_each_is() {
    let project = with_fixtures();
    let stream = project.read("stream");
    let killed = stream.split_inclusive('\n').take(2).collect::<String>();
    let session = serde_json::from_str::<serde_json::Value>(stream.lines().next().unwrap());
    let killed = killed.replace(session.unwrap()["session_id"].as_str().unwrap(), "other");
    for (first, second, outcome) in [
        (project.read("blocked"), "early-release", "failure"),
        (project.read("early-release"), "early-release", "success"),
        (killed, "stream", "incomplete"),
    ] {
        project.write("joined", first + &project.read(second));
        assert_eq!(overview(&project, "joined")["outcome"], outcome);
        assert!(trace(&project, "cost joined").stderr.contains("it holds 2 runs"));
    }
}

#[test]
fn a_part_of_a_trace_costs_no_made_up_zero() {
    let project = with_fixtures();
    let whole = project.read("blocked");
    let woken = whole.lines().position(|line| line.contains(r#""init""#)).unwrap();
    let beginning = whole.split_inclusive('\n').take(woken + 1).collect();
    for part in [beginning, whole.lines().next_back().unwrap().to_owned()] {
        project.write("part", part);
        let run = overview(&project, "part");
        assert!(run["cost_usd"].is_null() && run["lower_bound"] == true, "{run}");
    }
}

#[test]
fn a_misspelt_agent_is_said_to_be_nobody() {
    let project = with_fixtures();
    for verb in ["why", "cost", "errors", "timeline --format mermaid", "view --output page"] {
        let output = trace(&project, &format!("{verb} blocked --agent nobody")).exits(0);
        assert!(output.stderr.contains("has no agent `nobody`; it has facilitator"), "{output}");
    }
}

#[test]
fn following_what_is_no_trace_ends_at_once() {
    let project = with_fixtures();
    project.write("notes", "hello\n");
    assert!(trace(&project, "timeline notes --follow").exits(1).stderr.contains("not a trace"));
    project.write("artifact", "PK\x03\x04");
    assert!(trace(&project, "why artifact").exits(1).stderr.contains("unzip"));
}

#[test]
fn a_search_for_a_verdict_shows_the_words_that_go_with_it() {
    let project = with_fixtures();
    let script =
        "facilitator: [Ask: {question: Ready?}]\na: [Answer: {message: It leaks., verdict: no-go}]";
    project.scripted("a", script, &[]).exits(1);
    assert!(
        trace(&project, "search trace.ndjson no-go").stdout.contains("answer no-go: It leaks.")
    );
    assert!(!super::rows(&project, "search blocked mcp__orchestration__Ask").is_empty());
}
