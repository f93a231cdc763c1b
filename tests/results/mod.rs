//! What a review shows: its result in each format, the verbs that read it back, and waivers.

mod formats;
mod reading;
mod reports;
mod waive;

use crate::support::project::{Output, Project};

const APP: &str = "\
import os

def ping(host):
    if host:
        os.system('ping ' + host)
    return len(host) / 0

def query(db, name):
    name = escape(name)
    db.run('select ' + name)
";

/// `security` has a reproduced blocker and a doubt. `logic` has a second claim about that line, a
/// blocker that the verifier dismisses, and a lesser finding.
const SCRIPT: &str = r#"
security:
  - Answer:
      message: One injection.
      verdict: no-go
      unverified: Whether the proxy filters the host.
      findings:
        - file: src/app.py
          quote: "if host:\n        os.system('ping ' + host)"
          severity: critical
          description: The host reaches a shell, so `a; rm x` runs rm.
          fix: Pass a list to subprocess.run.
          repro: "! grep -h os.system src/app.py"
logic:
  - Answer:
      message: See the findings.
      verdict: no-go
      findings:
        - {file: src/app.py, quote: "if host:\n        os.system('ping ' + host)", severity: medium, description: The exit code is ignored.}
        - {file: src/app.py, quote: "db.run('select ' + name)", severity: high, description: The name reaches SQL.}
        - {file: src/app.py, quote: "return len(host) / 0", severity: medium, description: It divides by zero., fix: Return the length.}
verifier:
  - Judge: {result: dismissed, reason: It is escaped first., file: src/app.py, quote: name = escape(name)}
"#;

const ALL_GO: &str = "
security: [Answer: {message: Fine., verdict: go}]
logic: [Answer: {message: Fine., verdict: go}]
";

/// A change since `v1`: source, a note that nobody reviews, a lock file and a picture.
fn changed() -> Project {
    let project = Project::new();
    project.profile("lead", "model: rules");
    project.profile("security", "reviews: ['*.py']\ntools: [Bash]");
    project.profile("logic", "reviews: ['*.py']");
    project.profile("docs", "when: ['docs/**']");
    project.profile("verifier", "");
    project.write(".gitignore", "*.ndjson\nscript.yaml\nout/\n");
    project.write("src/app.py", "import os\n");
    project.commit("Add the gate");
    project.git(&["tag", "v1"]);
    project.write("src/app.py", APP);
    project.write("notes.txt", "one\ntwo\n");
    project.write("deps.lock", "pinned\n");
    project.write("logo.png", b"\x89PNG\0\0");
    project.commit("Add ping");
    project
}

fn review(project: &Project, script: &str, more: &[&str]) -> Output {
    let flags = ["--base=v1", "--exclude=*.lock,.convene-allow", "--verifier-profile=verifier"];
    project.scripted("security,logic,docs", script, &[&flags, more].concat())
}

/// A check that prints `count` findings, each about a line of its own.
fn linted(count: usize) -> Project {
    let project = Project::new();
    let command =
        r#"awk '{print FILENAME ":" NR ": error: bad " $0}' data.txt; echo Try --fix.; exit 1"#;
    project.profile("lead", "model: rules");
    project.profile("lint", &format!("findings: lines\ncommand: |\n  {command}"));
    project.write("data.txt", (0..count).map(|n| format!("line{n}\n")).collect::<String>());
    project.commit("Add data");
    project
}

fn in_github_actions(project: &mut Project) {
    project.set_env("GITHUB_ACTIONS", "true");
    project.set_env("GITHUB_STEP_SUMMARY", project.path("../step.md").to_str().unwrap());
}

fn annotations(output: &Output) -> Vec<&str> {
    output.stderr.lines().filter(|line| line.starts_with("::")).collect()
}

/// The id of the first finding in the trace, which is a blocker if there is one.
fn first_id(project: &Project) -> String {
    project.summary()["findings"][0]["id"].as_str().unwrap().to_owned()
}

fn masked(text: &str) -> String {
    regex::Regex::new(r#"\d+\.\ds|time="[^"]*""#).unwrap().replace_all(text, "[TIME]").into_owned()
}
