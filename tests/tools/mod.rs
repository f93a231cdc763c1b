//! The tools' promises, each put to a scripted model that tries to break it.

mod base_dir;
mod checks;
mod credentials;
mod files;
mod honest_work;
mod processes;
mod sandbox;
mod search;
mod secrets;

use std::{fmt, ops::Index};

use serde_json::{Value, json};

use crate::support::project::Project;

const TRACE: &str = "trace.ndjson";
const WRITER: &str = "tools: Read, Grep, Glob, Bash, Edit, Write";

/// The chair with one participant, `probe`.
const SESSION: &[&str] = &[
    "facilitate",
    "--task-text=Try it.",
    "--facilitator-profile=chair",
    "--agent-profiles=probe",
    "--profiles-dir=../profiles",
    "--max-turns=0",
    "--output=trace.ndjson",
];

/// Gives `probe` this front matter, and has it make `calls` one by one before it votes go.
fn cast(project: &Project, front_matter: &str, calls: &[Value]) {
    let replies = [calls, &[json!({"Answer": {"message": "Done.", "verdict": "go"}})]].concat();
    project.write("../profiles/script.json", json!({"probe": replies}).to_string());
    let model = "model: script:../profiles/script.json";
    let model = if front_matter.starts_with("command:") { "" } else { model };
    project.write("../profiles/probe.md", format!("---\n{model}\n{front_matter}\n---\nProbe.\n"));
    project.write("../profiles/chair.md", "---\nmodel: rules\n---\n");
}

#[track_caller]
fn play(project: &Project, front_matter: &str, calls: &[Value]) -> Results {
    cast(project, front_matter, calls);
    project.convene(SESSION).exits(0);
    Results::of(project, calls)
}

fn bash(command: &str) -> Value {
    json!({"Bash": {"command": command}})
}

fn read(path: &str) -> Value {
    json!({"Read": {"file_path": path}})
}

fn write(path: &str, content: &str) -> Value {
    json!({"Write": {"file_path": path, "content": content}})
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"Edit": {"file_path": path, "old_string": old, "new_string": new}})
}

/// Each call with its result. It shows as a transcript, and indexing gives a result's text.
struct Results(Vec<(Value, Value)>);

impl Results {
    fn of(project: &Project, calls: &[Value]) -> Self {
        let blocks = project
            .events(TRACE, "user")
            .into_iter()
            .map(|mut event| event["message"]["content"][0].take());
        let results = blocks.filter(|block| block["type"] == "tool_result");
        let pairs: Vec<_> = calls.iter().cloned().zip(results).collect();
        assert_eq!(pairs.len(), calls.len());
        Self(pairs)
    }

    fn field(&self, index: usize, name: &str) -> &Value {
        &self.0[index].1[name]
    }

    #[track_caller]
    fn assert_all(&self, flag: &str) {
        assert!(self.0.iter().all(|(_, result)| result[flag] == true), "not all {flag}:\n{self}");
    }
}

impl Index<usize> for Results {
    type Output = str;

    fn index(&self, index: usize) -> &str {
        self.field(index, "content").as_str().unwrap()
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (call, result)) in self.0.iter().enumerate() {
            let (tool, input) = call.as_object().unwrap().iter().next().unwrap();
            let values = input.as_object().unwrap().values().map(|value| format!(" {value}"));
            let flags =
                ["is_error", "denied", "clipped"].into_iter().filter(|flag| result[flag] == true);
            let flags: String = flags.map(|flag| format!(" ({flag})")).collect();
            writeln!(
                f,
                "> {tool}{}{flags}\n{}",
                values.collect::<String>(),
                self[index].trim_end()
            )?;
        }
        Ok(())
    }
}

/// Whether this kernel enforces all that the sandbox asks. If not, a test that needs it ends
/// early, or fails when `CI` is set.
#[expect(clippy::print_stderr, reason = "a skipped test should say so")]
pub fn sandbox_is_whole() -> bool {
    let project = Project::new();
    cast(&project, "", &[]);
    let output = project.convene(SESSION).exits(0);
    let is_whole = !output.stderr.contains("cannot enforce");
    if !is_whole {
        assert!(std::env::var_os("CI").is_none(), "CI must test confinement: {}", output.stderr);
        eprintln!("skipped, since this kernel lacks Landlock: {}", output.stderr);
    }
    is_whole
}
