//! Profiles and scripts for a small team, so that a test states only what matters to it.

use std::process::{Child, Stdio};

use serde_json::Value;

use super::{
    processes::eventually,
    project::{Output, Project},
};

pub const TRACE: &str = "trace.ndjson";

impl Project {
    /// Writes `agents/NAME.md`, whose prompt is `I am NAME.`
    pub fn profile(&self, name: &str, front_matter: &str) {
        let text = format!(
            "---\nname: {name}\ndescription: The {name}\n{front_matter}\n---\nI am {name}.\n"
        );
        self.write(&format!("agents/{name}.md"), text);
    }

    /// The command line of a session led by the profile `lead`. Missing profiles are made.
    pub fn session_args(&self, participants: &str, more: &[&str]) -> Vec<String> {
        for name in participants.split(',').chain(["lead"]) {
            if !self.path(&format!("agents/{name}.md")).exists() {
                self.profile(name, "");
            }
        }
        let usual = [
            "facilitate",
            "--task-text=Ship it?",
            "--facilitator-profile=lead",
            "--agent-profiles",
            participants,
        ];
        let output = if more.contains(&"--output") { vec![] } else { vec!["--output", TRACE] };
        [&usual[..], &output, more].concat().into_iter().map(str::to_owned).collect()
    }

    pub fn session(&self, participants: &str, more: &[&str]) -> Output {
        self.finish(self.command(&[]).args(self.session_args(participants, more)))
    }

    /// Runs a session whose models play `script`.
    pub fn scripted(&self, participants: &str, script: &str, more: &[&str]) -> Output {
        self.write("script.yaml", script);
        self.session(participants, &[&["--model=script:script.yaml"], more].concat())
    }

    /// Starts the binary and leaves it running.
    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// The last line of the trace, which must be a summary.
    pub fn summary(&self) -> Value {
        let summary = self.records(TRACE).pop().unwrap()["event"].take();
        assert_eq!(summary["type"], "summary");
        summary
    }

    /// Every prompt and tool result that an agent was given, in order.
    pub fn given_to(&self, agent: &str) -> Vec<String> {
        let records = self.records(TRACE);
        let given = records
            .iter()
            .filter(|record| record["source"] == agent && record["event"]["type"] == "user");
        let blocks = given.map(|record| &record["event"]["message"]["content"][0]);
        blocks
            .map(|block| block["text"].as_str().or(block["content"].as_str()).unwrap().to_owned())
            .collect()
    }

    /// Keeps the first `lines` of the trace, and half of the next, as a kill would.
    pub fn cut_trace(&self, whole: &str, lines: usize) {
        let kept: usize = whole.split_inclusive('\n').take(lines).map(str::len).sum();
        let torn = whole[kept..].find('\n').unwrap_or_default() / 2;
        self.write(TRACE, &whole.as_bytes()[..kept + torn]);
    }

    /// Waits until the trace of a live run holds `text`.
    #[track_caller]
    pub fn await_in_trace(&self, text: &str) {
        eventually(|| {
            std::fs::read_to_string(self.path(TRACE)).is_ok_and(|trace| trace.contains(text))
        });
    }
}

impl Output {
    /// The exit code and the result, with times masked.
    pub fn result(&self) -> String {
        let times = regex::Regex::new(r"\d+\.\ds").unwrap();
        format!("exit {}\n{}", self.code.unwrap_or(-1), times.replace_all(&self.stdout, "[TIME]"))
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
