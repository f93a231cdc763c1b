//! Claude Code's session logs, its results, and claude-code-action's execution file.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{column, overview, rows, trace, transcript, with_fixtures};
use crate::support::{project::Project, team::assert_has};

fn with_lines(lines: &[Value]) -> Project {
    let project = Project::plain();
    project.write("log", lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    project
}

/// `line` with the fields of `more`.
fn with(mut line: Value, more: Value) -> Value {
    line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    line
}

fn logged(line: Value) -> Value {
    with(json!({"parentUuid": null, "sessionId": "s", "uuid": "u"}), line)
}

fn typed(text: &str) -> Value {
    logged(json!({"type": "user", "message": {"role": "user", "content": text}}))
}

fn reply(id: &str, block: Value, output_tokens: u64) -> Value {
    let usage = json!({"input_tokens": 100, "output_tokens": output_tokens});
    let message = json!({"id": id, "model": "m", "content": [block], "usage": usage});
    json!({"type": "assistant", "message": message})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn made_up(words: &str) -> Value {
    let message = json!({"id": "e", "model": "<synthetic>", "content": [text(words)]});
    json!({"type": "assistant", "message": message})
}

fn result(fields: Value) -> Value {
    let usual = json!({"type": "result", "subtype": "success", "is_error": false, "result": ""});
    with(with(usual, json!({"session_id": "s", "num_turns": 1})), fields)
}

fn session() -> Vec<Value> {
    let call = json!({"type": "tool_use", "id": "c", "name": "Read", "input": {"file_path": "a"}});
    let read = json!({"type": "tool_result", "tool_use_id": "c", "content": "heron"});
    let queued = json!({"type": "queued_command", "prompt": "Be brief"});
    let error = json!({"status": 529, "error": {"error": {"message": "Overloaded"}}});
    let retry = json!({"error": error, "retryAttempt": 1, "maxRetries": 10, "retryInMs": 512.5});
    vec![
        json!({"type": "summary", "summary": "A bird", "leafUuid": "u"}),
        json!({"type": "file-history-snapshot", "messageId": "u", "snapshot": {}}),
        json!({"type": "queue-operation", "operation": "dequeue", "sessionId": "s"}),
        with(typed("Name the bird"), json!({"timestamp": "2026-03-02T09:15:00.000Z"})),
        logged(with(json!({"type": "system", "subtype": "api_error"}), retry)),
        logged(reply("m1", text("I will look."), 2)),
        logged(reply("m1", call, 400)),
        logged(json!({"type": "user", "message": {"content": [read]}})),
        logged(json!({"type": "attachment", "attachment": queued})),
        logged(reply("m2", text("A heron."), 30)),
        logged(json!({"type": "system", "subtype": "turn_duration", "durationMs": 9})),
        with(typed("Caveat: a command follows."), json!({"isMeta": true})),
        typed("<command-name>/exit</command-name>"),
        typed("<local-command-stdout>Bye!</local-command-stdout>"),
        json!({"type": "a-later-kind", "sessionId": "s"}),
    ]
}

#[test]
fn a_session_log_reads_whole() {
    let commands =
        ["timeline log", "overview log", "stats log --by-tool", "why log", "search log bye"];
    assert_snapshot!(transcript(&with_lines(&session()), &commands), @"
    $ timeline log
        3  09:15:00 agent  prompt: Name the bird
        4           agent  retry 1/10: Overloaded (529), after 512 ms
        5           agent  text: I will look.
        6           agent  call Read: a
        8           agent  prompt: Be brief
        9           agent  text: A heron.
       12           agent  prompt: <command-name>/exit</command-name>
    $ overview log
    incomplete
      A session log records no outcome.

    tools    Read 1
    trouble  retries 1
    events   15 over 0.0 s from 2026-03-02 09:15:00 UTC

    agent  turns  calls  input  output     cost  model
    agent      2      1    200     430  unknown  m
    total      2      1    200     430  unknown

    A session log has no costs and leaves out some model calls, so tokens are lower bounds.
    $ stats log --by-tool
    tool    calls  errors  result bytes  tokens  share
    Read        1       0             5     500  79.4%
    (none)      0       0             0     130  20.6%
    $ why log
    incomplete: a session log records no outcome; agent had finished its turn

    At the end
      #9  agent had stopped
      #6    Read a
      #9    last words: A heron.

    Along the way
      #4  agent: model call retried (HTTP 529): Overloaded

    To see any #N in full: convene trace turn FILE N
    $ search log bye
       13           agent  event user: <local-command-stdout>Bye!</local-command-stdout>
    ");
}

#[test]
fn a_session_log_s_last_lines_tell_what_its_agent_was_doing() {
    let failed = logged(with(made_up("API Error: 529"), json!({"isApiErrorMessage": true})));
    let exit = typed("<command-name>/exit</command-name>");
    let thinking = logged(reply("m3", json!({"type": "thinking", "thinking": "Hm."}), 1));
    let no_outcome = |state| format!("incomplete: a session log records no outcome; {state}");
    for (kept, more, headline) in [
        (3, vec![], no_outcome("no model was asked anything")),
        (4, vec![], no_outcome("agent was still at work")),
        (7, vec![], no_outcome("agent was still at work")),
        (10, vec![], no_outcome("agent had finished its turn")),
        (10, vec![thinking], no_outcome("agent was still at work")),
        (8, vec![failed.clone(), exit], "error: API Error: 529".into()),
        (8, vec![failed, typed("Go on")], no_outcome("agent was still at work")),
        (
            7,
            vec![typed("[Request interrupted by user]")],
            "cancelled: [Request interrupted by user]".into(),
        ),
    ] {
        let project = with_lines(&[&session()[..kept], &more[..]].concat());
        assert_eq!(trace(&project, "why log").exits(0).stdout.lines().next(), Some(&*headline));
        assert_eq!(overview(&project, "log")["cost_usd"], Value::Null);
        trace(&project, "assert log --max-tokens 100000").exits(1);
    }
}

#[test]
fn a_reply_counts_once_with_its_highest_figures() {
    let lines = [("a", 2), ("b", 1), ("a", 400), ("b", 30), ("a", 2), ("a", 400)]
        .map(|(id, output)| logged(reply(id, text("…"), output)));
    let project = with_lines(&[&lines[..], &[logged(made_up("No response requested."))]].concat());
    let run = overview(&project, "log");
    assert_eq!([&run["turns"], &run["input_tokens"], &run["output_tokens"]], [2, 200, 430]);
    assert_eq!(column(&project, "stats log --by-tool", "tokens"), json!([630]));
}

#[test]
fn a_result_never_lowers_the_tokens_of_its_replies() {
    let whole = json!({"input_tokens": 100, "output_tokens": 50});
    for (fields, expected) in [
        (json!({"total_cost_usd": 0.05}), json!([100, 20, 0.05, true])),
        (json!({"total_cost_usd": 0, "usage": {"input_tokens": 0}}), json!([100, 20, null, true])),
        (json!({"cost_usd": 0.05, "usage": {"output_tokens": 50}}), json!([100, 50, 0.05, true])),
        (json!({"total_cost_usd": 0.05, "usage": whole}), json!([100, 50, 0.05, false])),
    ] {
        let project = with_lines(&[reply("m", text("Hi"), 20), result(fields)]);
        let run = overview(&project, "log");
        let figures = ["input_tokens", "output_tokens", "cost_usd", "lower_bound"];
        assert_eq!(json!(figures.map(|name| &run[name])), expected);
        trace(&project, "assert log --max-tokens 1").exits(1);
    }
    let alone = with_lines(&[result(json!({"total_cost_usd": 0.05}))]);
    trace(&alone, "assert log --max-tokens 1").exits(1);
}

#[test]
fn the_tokens_of_subagents_count_once() {
    let after = |main: u64| {
        let models = json!({"main": {"outputTokens": main}, "small": {"outputTokens": 500}});
        result(json!({"usage": {"output_tokens": 10}, "modelUsage": models}))
    };
    assert_eq!(overview(&with_lines(&[after(10), after(20)]), "log")["output_tokens"], 520);
}

#[test]
fn a_failure_keeps_its_reason() {
    let crashed = json!({"subtype": "error_during_execution"});
    for (fields, reason) in [
        (json!({"is_error": true, "result": "No credit"}), "No credit"),
        (json!({"is_error": true, "error": {"message": "No credit"}}), "No credit"),
        (json!({"is_error": true}), "Invalid API key"),
        (with(crashed, json!({"errors": ["One", "Two"]})), "One\nTwo"),
        (json!({"subtype": "error_max_turns", "errors": []}), "error_max_turns"),
        (json!({"subtype": "error_max_budget_usd", "errors": []}), "error_max_budget_usd"),
        (json!({"subtype": "error_new", "result": "Why"}), "error_new: Why"),
    ] {
        let project = with_lines(&[made_up("Invalid API key"), result(fields)]);
        let run = overview(&project, "log");
        assert_eq!((&run["success"], &run["summary"]), (&false.into(), &reason.into()));
        assert_eq!(run["agents"][0]["model"], Value::Null);
        assert_eq!(column(&project, "errors log", "text"), json!([reason]));
    }
}

/// A directory with the fixture `stream`, and its events.
fn with_stream() -> (Project, Vec<Value>) {
    let project = with_fixtures();
    let events = project.read("stream").lines().map(|line| line.parse().unwrap()).collect();
    (project, events)
}

#[test]
fn an_execution_file_reads_like_its_stream() {
    let (project, events) = with_stream();
    let results = |file: &str| {
        ["overview", "timeline", "tail", "why", "tool-calls"]
            .map(|verb| rows(&project, &format!("{verb} {file}")))
    };
    let (expected, indented) = (results("stream"), format!("{:#}", json!(events)));
    let windows = format!("\u{feff}{}", indented.replace('\n', "\r\n"));
    for bytes in [
        indented.into_bytes(),
        json!(events).to_string().into_bytes(),
        events.iter().flat_map(|event| format!("{event:#}\n").into_bytes()).collect(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
    ] {
        project.write("stream", bytes);
        assert_eq!(results("stream"), expected);
        assert_eq!(trace(&project, "count stream").stderr, "");
    }
}

#[test]
fn damage_to_an_execution_file_is_named_by_its_line() {
    let (project, events) = with_stream();
    let whole = format!("{:#}", json!(events));
    let last = whole.rfind("\n  {").unwrap();
    let line = whole[..last].lines().count() + 1;

    project.write("cut", &whole[..whole.len() - 9]);
    let cut = trace(&project, "overview cut").exits(0);
    assert!(cut.stdout.starts_with("incomplete"));
    assert_has(&cut.stderr, &format!("torn or no event: line {line}\n"));

    project.write("broken", format!("{}\n  {{\n oops{}", &whole[..last], &whole[last + 4..]));
    let broken = trace(&project, "overview broken").exits(1);
    assert_has(&broken.stderr, &format!("broken: its JSON is broken at line {} (", line + 1));

    project.write("people", r#"[{"type": "user", "name": "a"}]"#);
    assert_has(&trace(&project, "why people").exits(1).stderr, "not a trace");
    project.write("noisy", format!("[info] starting\n{}", project.read("stream")));
    assert_eq!(overview(&project, "noisy")["outcome"], "success");
}
