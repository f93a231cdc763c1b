//! Profiles, sessions, flags, the base and the first five minutes.

mod base;
mod config_ref;
mod init;
mod limits;
mod profiles;
mod sessions;
mod setup;

use serde_json::Value;

use crate::support::project::{Output, Project};

/// A repository with a check that always says go, `pass`, and a model's profile, `reader`.
fn project() -> Project {
    let mut project = Project::new();
    project.set_env("ANTHROPIC_API_KEY", "made-up");
    project.set_env("OPENAI_API_KEY", "made-up");
    project.set_env("CONVENE_MAX_RETRIES", "0");
    project.write("agents/pass.md", "---\ncommand: 'true'\n---\n");
    project.write("agents/reader.md", "Read.\n");
    project.commit("Add profiles");
    project
}

/// Runs a command line whose arguments hold no spaces.
fn convene(project: &Project, line: &str) -> Output {
    project.convene(&line.split_whitespace().collect::<Vec<_>>())
}

/// The `session_start` of a command line. No model answers, so the run itself may fail.
#[track_caller]
fn start(project: &Project, line: &str) -> Value {
    let output = convene(project, &format!("{line} --output=-"));
    let first = output.stdout.lines().next().unwrap_or_else(|| panic!("{output}"));
    serde_json::from_str::<Value>(first).unwrap()["event"].take()
}

/// One field of every member of the roster, as compact JSON.
fn column(start: &Value, pointer: &str) -> String {
    let roster = start["roster"].as_array().unwrap().iter();
    let cells = roster.map(|member| member.pointer(pointer).cloned().unwrap_or_default());
    cells.collect::<Value>().to_string().replace('"', "")
}

/// What a command line that must not start a run says.
#[track_caller]
fn refusal(project: &Project, line: &str) -> String {
    let output = convene(project, line).exits(1);
    assert!(!project.path(".convene").exists(), "{output}");
    output.stderr
}
