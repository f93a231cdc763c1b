//! The built-in release checks, each run by itself and in the shipped session.

mod changelog;
mod credentials;
mod frame;
mod leftovers;
mod lock_file;
mod versions;

use crate::support::project::{Output, Project};

const NONE: [&str; 0] = [];

/// Commits files, and tags the commit unless `tag` is empty.
fn release(project: &Project, tag: &str, files: &[(&str, &str)]) {
    for (path, text) in files {
        project.write(path, text);
    }
    project.commit("Change");
    if !tag.is_empty() {
        project.git(&["tag", tag]);
    }
}

fn run_in(project: &Project, folder: &str, name: &str) -> Output {
    project.finish(project.command(&["builtin-check", name]).current_dir(project.path(folder)))
}

fn run(project: &Project, name: &str) -> Output {
    run_in(project, ".", name)
}

/// Each finding as `LEVEL RULE FILE:LINE`. The exit code must agree with them.
#[track_caller]
fn listed(output: &Output) -> Vec<String> {
    let sarif = output.json();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    let has_error = results.iter().any(|result| result["level"] == "error");
    assert_eq!(output.code, Some(i32::from(has_error)), "{output}");
    let describe = |result: &serde_json::Value| {
        let place = &result["locations"][0]["physicalLocation"];
        let line = place["region"]["startLine"].as_u64().map(|line| format!(":{line}"));
        let (level, rule, file) =
            (&result["level"], &result["ruleId"], &place["artifactLocation"]["uri"]);
        format!("{level} {rule} {file}{}", line.unwrap_or_default()).replace('"', "")
    };
    results.iter().map(describe).collect()
}

#[track_caller]
fn findings(project: &Project, name: &str) -> Vec<String> {
    listed(&run(project, name))
}

fn package_json(name: &str, version: &str) -> String {
    format!("{{\"name\": \"{name}\",\n\"version\": \"{version}\"}}")
}
