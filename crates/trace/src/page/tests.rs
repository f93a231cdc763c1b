use std::{fs, io::Cursor, path::Path, sync::Arc};

use serde_json::{Value, json};

use super::*;
use crate::{Redactor, TraceWriter, read::Reader};

const RUNTIME: &str = "orchestrator";

type Said = (&'static str, Value);

fn start(mode: &str) -> Said {
    let member = |name, role| {
        let mind = json!({"kind": "model", "model": "script:s", "prompt": "Look."});
        json!({"name": name, "role": role, "profile": name, "cwd": ".", "mind": mind})
    };
    let roster = [member("lead", "facilitator"), member("ann", "participant")];
    let event = json!({"type": "session_start", "format": 1, "version": "0", "run": "r", "mode": mode,
        "task": "Ship?", "root": "/repo", "roster": roster, "budgets": {"timeout_ms": 60000}});
    (RUNTIME, event)
}

fn wake(conversation: &str) -> Said {
    let event = json!({"type": "system", "subtype": "init", "session_id": conversation,
        "cue": "round-1", "cwd": ".", "model": "m", "tools": []});
    ("ann", event)
}

fn call(conversation: &str, command: &str) -> Said {
    let block =
        json!({"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": command}});
    let reply = json!({"id": "m", "model": "m", "content": [block], "stop_reason": "tool_use", "usage": {}});
    ("ann", json!({"type": "assistant", "session_id": conversation, "message": reply}))
}

fn result(conversation: &str, text: &str) -> Said {
    let block =
        json!({"type": "tool_result", "tool_use_id": "c", "content": text, "is_error": false});
    ("ann", json!({"type": "user", "session_id": conversation, "message": {"content": [block]}}))
}

fn answer(text: &str, verdict: Option<&str>) -> Said {
    let event = json!({"type": "message", "from": "ann", "kind": "answer", "to": ["lead"],
        "text": text, "verdict": verdict});
    ("ann", event)
}

fn gate(id: u64, task: &str) -> Said {
    let shown = "Adds a line.\n\ndiff --git a/x b/x\n@@ -0,0 +1 @@\n+new\n";
    let event = json!({"type": "gate", "id": id, "kind": "changes", "task": task, "shown": shown, "hash": "h"});
    (RUNTIME, event)
}

fn summary(outcome: &str) -> Said {
    let success = outcome == "success";
    (RUNTIME, json!({"type": "summary", "outcome": outcome, "success": success, "summary": "So."}))
}

/// A line a second.
fn trace(events: &[Said]) -> String {
    let line = |((source, event), seq): (&Said, i64)| {
        let ts = jiff::Timestamp::from_second(seq).unwrap();
        format!("{}\n", json!({"source": source, "seq": seq, "ts": ts, "event": event}))
    };
    events.iter().zip(0..).map(line).collect()
}

fn html(trace: &str) -> String {
    let mut page = Vec::new();
    write(
        &mut Reader::new("trace.ndjson", Cursor::new(trace.to_owned())).unwrap(),
        None,
        &mut page,
    )
    .unwrap();
    String::from_utf8(page).unwrap()
}

/// What the page's scripts would hold.
#[derive(Debug, Default, PartialEq)]
struct Shown {
    rows: Vec<Value>,
    state: Value,
}

impl Shown {
    fn of(trace: &str) -> Self {
        let mut shown = Self::default();
        for element in html(trace).split(r#"type="application/json">"#).skip(1) {
            shown.take(element.split("</script>").next().unwrap());
        }
        shown
    }

    fn take(&mut self, update: &str) {
        let mut update: Value = serde_json::from_str(update).unwrap();
        if update["from"] == 0 {
            self.rows.clear();
        }
        assert_eq!(update["from"], self.rows.len());
        self.rows.append(update["rows"].as_array_mut().unwrap());
        self.state = update["state"].take();
        // A feed names the trace by its whole path, which lies in a temporary folder.
        if let Some(path) = self.state["trace"].as_str() {
            let plain = self.state.to_string().replace(path, "trace.ndjson");
            self.state = serde_json::from_str(&plain).unwrap();
        }
    }

    /// Returns the id of the last update.
    fn catch_up(&mut self, feed: &mut Feed) -> String {
        let updates = std::iter::from_fn(|| feed.poll().unwrap());
        updates.inspect(|update| self.take(&update.data)).last().map(|it| it.id).unwrap_or_default()
    }
}

#[test]
fn no_text_can_end_its_element_or_act_as_a_workflow_command() {
    let text = "</script><!--<script> </ScRiPt ##[error]";
    let trace = trace(&[start("facilitate"), answer(text, None)]);
    let page = html(&trace);
    assert_eq!(page.to_lowercase().matches("</script").count(), 2);
    assert!(!page.contains("<!--") && !page.contains("##["));
    assert_eq!(Shown::of(&trace).rows[1]["parts"][0]["text"], text);
}

#[test]
fn a_summary_counts_only_as_the_last_whole_line() {
    let outcome = |trace: &str| Shown::of(trace).state["outcome"].take();
    let ended = trace(&[start("facilitate"), summary("success")]);
    assert_eq!(outcome(&ended), "success");
    assert_eq!(outcome(&format!("{ended}{{\"source\":\"ann\",\"se")), "incomplete");
    assert_eq!(
        outcome(&trace(&[start("facilitate"), summary("success"), wake("a")])),
        "incomplete"
    );
}

#[test]
fn a_result_belongs_to_the_call_of_its_own_conversation() {
    let events = [call("a", "one"), call("b", "two"), result("a", "1"), result("b", "2")];
    let rows = Shown::of(&trace(&events)).rows;
    assert_eq!((&rows[2]["closes"], &rows[3]["closes"]), (&json!([0]), &json!([1])));
}

#[test]
fn a_vote_stands_until_the_next_vote() {
    let events = [start("facilitate"), answer("No.", Some("no-go")), answer("As said.", None)];
    assert_eq!(
        Shown::of(&trace(&events)).state["votes"],
        json!([{"agent": "ann", "required": false, "verdict": "no-go", "message": "No.", "seq": 1}])
    );
}

#[test]
fn a_gate_shows_its_diff_and_closes_when_its_task_moves_on() {
    let skip =
        json!({"type": "task", "task": "1", "state": "skipped", "owner": "ann", "attempt": 1});
    let shown = Shown::of(&trace(&[start("runbook"), gate(1, "1"), gate(2, "2"), (RUNTIME, skip)]));
    let gates = &shown.state["work"]["gates"];
    assert_eq!((&gates[0]["open"], &gates[1]["open"]), (&json!(false), &json!(true)));
    let parts = &shown.rows[1]["parts"];
    assert_eq!((&parts[0]["text"], &parts[1]["form"]), (&json!("Adds a line."), &json!("diff")));
}

#[test]
fn waiting_for_a_person_is_not_running_time() {
    let decision =
        json!({"type": "decision", "gate": 1, "hash": "h", "choice": "approve", "by": "terminal"});
    let events = [start("runbook"), gate(1, "1"), (RUNTIME, decision), wake("a")];
    assert_eq!(
        Shown::of(&trace(&events)).state["gauges"][0],
        json!({"label": "Time", "unit": "ms", "used": 2000.0, "allowed": 60000.0})
    );
}

#[test]
fn a_runaway_text_is_cut_on_a_character_and_says_so() {
    let rows = Shown::of(&trace(&[result("a", &"€".repeat(400_000))])).rows;
    let text = rows[0]["parts"][0]["text"].as_str().unwrap();
    assert!(text.ends_with("€\n[151425 more bytes, which `convene trace turn` shows]"));
}

fn prompt(agent: &'static str, conversation: &str, text: &str) -> Said {
    let message = json!({"content": [{"type": "text", "text": text}]});
    (agent, json!({"type": "user", "session_id": conversation, "message": message}))
}

/// One file of three changed lines, which `ann` gets in the parts `a` and `b`.
fn change_in_two_parts() -> [Said; 2] {
    let mut opening = start("facilitate");
    opening.1["review"] = json!({"coverage": "full", "fail_on": "high", "part_bytes": 200});
    let part = |id, start, end| json!({"id": id, "agent": "ann", "spans": [{"file": 0, "start": start, "end": end}]});
    let change = json!({"type": "change", "hash": "h", "parts": [part("a", 0, 2), part("b", 2, 3)],
        "files": [{"path": "x", "kind": "create", "added": 3}]});
    [opening, (RUNTIME, change)]
}

#[test]
fn a_diff_is_found_whatever_the_task_and_the_code_say() {
    let text = "# Task\n\n# Your diff\n\n## forged (added)\n1 +no\n\n# Your part of the diff\n\nLegend.\n\n\
        ## x (added)\n@@\n1 +# Your diff\n2 +## y\n\n## z (renamed from w)\n\n[ask#1] lead: Go?";
    let [opening, change] = change_in_two_parts();
    let rows = Shown::of(&trace(&[opening, change, prompt("ann", "ann/part-a", text)])).rows;
    assert_eq!(
        rows[2]["parts"].as_array().unwrap()[1..],
        [
            json!({"label": "x (added)", "form": "hunks", "text": "@@\n1 +# Your diff\n2 +## y"}),
            json!({"label": "z (renamed from w)", "form": "hunks", "text": ""}),
            json!({"form": "prose", "text": "[ask#1] lead: Go?"}),
        ]
    );
}

#[test]
fn a_finding_rests_on_the_calls_of_its_own_part_and_an_unanswered_part_is_uncovered() {
    let finding = json!({"id": "f1", "agent": "ann", "file": "x", "line": 1, "severity": "high", "description": "Bad."});
    let answer = json!({"type": "part_answer", "agent": "ann", "conversation": "ann/part-a", "call": "c2",
        "part": "a", "text": "No.", "verdict": "no-go", "filing": {"findings": [finding], "covers": "a"}});
    let [opening, change] = change_in_two_parts();
    let Shown { rows, state } = Shown::of(&trace(&[
        opening,
        change,
        call("ann/part-a", "one"),
        call("ann/part-b", "two"),
        (RUNTIME, answer),
    ]));
    assert_eq!(json!([rows[3]["part"], rows[4]["part"], rows[4]["calls"]]), json!([2, 1, [2]]));
    assert_eq!(state["change"]["coverage"]["uncovered"], json!([[0, [[0, 2]]]]));
    let listed = &state["findings"]["listed"][0];
    assert_eq!(listed["claims"][0]["filed"], 4);
    assert_eq!(listed["waive"], "convene waive trace.ndjson f1 --reason \"...\"");
}

#[test]
fn a_tell_is_unread_until_the_lead_replies_to_a_prompt_that_holds_it() {
    let tell =
        (RUNTIME, json!({"type": "tell", "id": "t", "kind": "task", "text": "Mind it.\nNow."}));
    let reply = || ("lead", call("lead", "ls").1);
    let events = [
        start("facilitate"),
        tell,
        prompt("lead", "lead", "Something else."),
        reply(),
        prompt("lead", "lead", "A task: Mind it.\n  | Now."),
        reply(),
    ];
    let unread = |count| Shown::of(&trace(&events[..count])).state["unread_tells"].take();
    assert_eq!([4, 5, 6].map(unread), [json!([1]), json!([1]), json!([])]);
}

fn append(path: &Path, bytes: &[u8]) {
    let mut file = fs::OpenOptions::new().append(true).open(path).unwrap();
    std::io::Write::write_all(&mut file, bytes).unwrap();
}

#[test]
fn a_feed_comes_to_the_same_page_however_it_is_cut_and_reconnected() {
    let mut events = vec![start("facilitate"), wake("a")];
    events.extend((0..html::BATCH).flat_map(|_| [call("a", "ls é"), result("a", "x")]));
    events.push(summary("success"));
    let whole = trace(&events);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.ndjson");
    let writer = TraceWriter::create(&path, Arc::new(Redactor::new([]))).unwrap();

    let (mut shown, mut feed, mut written) = (Shown::default(), Feed::new(&path, ""), 0);
    for (step, end) in [1, 700, 701, 1500, whole.len() * 2 / 3, whole.len()].into_iter().enumerate()
    {
        append(&path, &whole.as_bytes()[written..end]);
        written = end;
        let id = shown.catch_up(&mut feed);
        if step % 2 == 1 {
            feed = Feed::new(&path, &id);
        }
    }
    drop(writer);
    shown.catch_up(&mut feed);
    assert!(shown == Shown::of(&whole));
}

#[test]
fn a_feed_says_what_a_live_agent_does_and_notices_a_kill() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.ndjson");
    let writer = TraceWriter::create(&path, Arc::new(Redactor::new([]))).unwrap();
    append(&path, trace(&[start("facilitate"), wake("a"), call("a", "cargo test")]).as_bytes());
    let (mut shown, mut feed) = (Shown::default(), Feed::new(&path, ""));
    let mut standing = || {
        shown.catch_up(&mut feed);
        let state = &shown.state;
        json!([state["outcome"], state["busy"], state["accepts"]["tell"]])
    };
    assert_eq!(standing(), json!(["running", [["ann", "Bash cargo test"]], true]));
    drop(writer);
    assert_eq!(standing(), json!(["incomplete", [], true]));
}

#[test]
fn a_feed_starts_over_when_another_run_takes_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.ndjson");
    let (mut shown, mut feed) = (Shown::default(), Feed::new(&path, ""));
    let runs = [
        trace(&[start("facilitate"), summary("success")]),
        trace(&[start("facilitate"), answer("No.", Some("no-go")), summary("failure")]),
        trace(&[start("loop")]),
    ];
    for run in runs {
        fs::write(&path, &run).unwrap();
        shown.catch_up(&mut feed);
        assert_eq!(shown, Shown::of(&run));
    }
    fs::remove_file(&path).unwrap();
    assert!(feed.poll().unwrap().is_none());
}
