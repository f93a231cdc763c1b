//! The verbs that list and add up, on convene's traces and on those of other programs.

mod claude_code;
mod foreign;
mod live;
mod reading;
mod review;
mod safety;

use serde_json::Value;

use crate::support::project::{Output, Project};

/// A directory with the traces `blocked`, `early-release` and `stream`.
fn with_fixtures() -> Project {
    let project = Project::plain();
    for name in ["blocked", "early-release", "stream"] {
        let fixture = Project::checkout().join(format!("tests/fixtures/foreign/{name}.ndjson"));
        project.write(name, std::fs::read(fixture).unwrap());
    }
    project
}

/// Runs `convene trace` with the space-separated `words`.
fn trace(project: &Project, words: &str) -> Output {
    project.finish(project.command(&["trace"]).args(words.split(' ')))
}

/// Each command line and what it printed.
fn transcript(project: &Project, commands: &[&str]) -> String {
    let shown = |words: &&str| {
        let output = trace(project, words).exits(0);
        format!("$ {words}\n{}{}", output.stdout, output.stderr)
    };
    commands.iter().map(shown).collect()
}

fn rows(project: &Project, words: &str) -> Vec<Value> {
    let output = trace(project, &format!("{words} --format json")).exits(0);
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn overview(project: &Project, file: &str) -> Value {
    rows(project, &format!("overview {file}")).remove(0)
}

/// One field of each row.
fn column(project: &Project, words: &str, field: &str) -> Value {
    rows(project, words).iter().map(|row| row[field].clone()).collect()
}
