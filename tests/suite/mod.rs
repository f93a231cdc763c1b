//! `convene suite`.

mod budget;
mod expectations;
mod reports;
mod shards;
mod shipped;

use serde_json::Value;

use crate::support::project::{Output, Project};

/// A repository with a check, `gate`, that says no-go to the word `bug` in `app.txt`.
fn project() -> Project {
    let project = Project::new();
    project.profile("gate", "command: '! grep bug app.txt'");
    project
}

/// Writes `suite/NAME`, whose fixture has one file, `app.txt`.
fn scenario(project: &Project, name: &str, app: &str, front_matter: &str) {
    project.write(&format!("suite/{name}/repo/app.txt"), format!("{app}\n"));
    let task = format!("---\nfixture: repo\n{}\n---\nShip it?\n", front_matter.trim());
    project.write(&format!("suite/{name}/task.md"), task);
}

/// A scenario that the chair judges by `gate`.
fn gated(project: &Project, name: &str, app: &str, more: &str) {
    scenario(project, name, app, &format!("lead-profile: chair\nagent-profiles: gate\n{more}"));
}

fn suite(project: &Project, flags: &str) -> Output {
    let flags: Vec<_> = flags.split_whitespace().collect();
    project.convene(&[&["suite"], &flags[..]].concat())
}

fn score(project: &Project, flags: &str) -> Value {
    suite(project, &format!("--format=json {flags}")).json()
}

/// Each trial's scenario, status and reasons.
fn trials(score: &Value) -> String {
    let mut lines = Vec::new();
    for scenario in score["scenarios"].as_array().unwrap() {
        for trial in scenario["trials"].as_array().unwrap() {
            let text = |value: &Value| value.as_str().unwrap().trim_end().to_owned();
            lines.push(format!("{}: {}", text(&trial["scenario"]), text(&trial["status"])));
            let reasons = trial["reasons"].as_array().unwrap().iter();
            lines.extend(reasons.map(|reason| format!("  {}", text(reason).replace('\n', " / "))));
        }
    }
    lines.join("\n")
}

/// The exit code and the report, without times and the spacing that follows them.
fn report(output: &Output) -> String {
    regex::Regex::new(r"(?m)(\[TIME\]|time) +")
        .unwrap()
        .replace_all(&output.result(), "$1  ")
        .into()
}
