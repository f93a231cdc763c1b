//! `convene publish` and `convene waivers`, against a strict forge.

mod faults;
mod forge;
mod jobs;
mod lines;
mod pushes;
mod untrusted;
mod waivers;

use self::forge::{Forge, Service};
use crate::support::project::{Output, Project};

const SERVICES: [Service; 2] = [Service::GitHub, Service::GitLab];

const BEFORE: &str = r#"import os
import subprocess

TIMEOUT = 5


def is_allowed(host):
    return host.endswith(".example")


def ping(host):
    if not is_allowed(host):
        raise ValueError(host)
    return subprocess.run(["ping", host]).returncode
"#;

const ADDED: &str = r#"

def trace(host):
    command = "traceroute " + host
    return os.system(command)
"#;

/// A blocker with a replacement, and a lesser finding on a line that the change does not touch.
const INJECTION: &str = r#"
security:
  - Answer:
      message: One injection.
      verdict: no-go
      findings:
        - file: net.py
          quote: "command = \"traceroute \" + host\n    return os.system(command)"
          severity: critical
          description: The host reaches a shell through os.system(), so `a; rm x` runs rm.
          fix: Pass a list, as ping does.
          replacement: '    return subprocess.run(["traceroute", host]).returncode'
          repro: "! grep -h os.system net.py"
        - {file: net.py, quote: TIMEOUT = 5, severity: low, description: The new function ignores this limit.}
"#;

const GO: &str = "security: [Answer: {message: Nothing new., verdict: go}]";

/// A project whose pull request adds a function to `net.py`.
struct Pull {
    project: Project,
    forge: Forge,
}

impl Pull {
    fn open(service: Service) -> Self {
        let mut project = Project::new();
        project.profile("lead", "model: rules");
        project.profile("security", "reviews: ['**']\ntools: [Bash]");
        project.write(".gitignore", "*.ndjson\nscript.yaml\n.convene\n");
        project.write("net.py", BEFORE);
        project.commit("Add the gate");
        project.git(&["tag", "v1"]);
        project.write("net.py", [BEFORE, ADDED].concat());
        project.commit("Add trace");
        let forge = Forge::open(service, &mut project);
        Self { project, forge }
    }

    fn push(&self, file: &str, text: &str) {
        self.project.write(file, text);
        self.project.commit("Push");
        self.forge.push(&self.project);
    }

    fn review(&self, script: &str, more: &[&str]) -> Output {
        self.project.scripted("security", script, &[&["--base=v1"], more].concat())
    }

    fn review_again(&self, script: &str, more: &[&str]) -> Output {
        self.review(script, &[&["--previous=trace.ndjson"], more].concat())
    }

    fn publish(&self, more: &[&str]) -> Output {
        self.project.convene(&[&["publish", "trace.ndjson"], more].concat())
    }

    /// Publishes twice, and returns what the first time wrote. The second must write nothing.
    #[track_caller]
    fn published(&self, more: &[&str]) -> String {
        self.publish(more).exits(0);
        let transcript = self.forge.take_transcript();
        let again = self.publish(more).exits(0);
        assert_eq!(self.forge.take_transcript(), "");
        assert!(again.stdout.starts_with("Nothing to change on acme/app"), "{again}");
        transcript
    }

    fn blocker_id(&self) -> String {
        self.project.summary()["findings"][0]["id"].as_str().unwrap().to_owned()
    }

    /// With `[PUSH N]` for each commit, and no times.
    fn masked(&self, text: &str) -> String {
        let text = regex::Regex::new(r"\d+\.\ds").unwrap().replace_all(text, "[TIME]").into_owned();
        let commits = self.project.git(&["rev-list", "--reverse", "v1..HEAD"]);
        commits.lines().zip(1..).fold(text, |text, (commit, push)| {
            let name = format!("[PUSH {push}]");
            text.replace(commit, &name).replace(&commit[..7], &name)
        })
    }
}

/// The first line of each write in a transcript.
fn writes(transcript: &str) -> Vec<&str> {
    transcript.lines().filter_map(|line| line.strip_prefix("--- ")).collect()
}

/// A reviewer's script with a low finding for each file and quote.
fn remarks(places: &[(&str, &str)]) -> String {
    let findings = places.iter().map(|(file, quote)| {
        serde_json::json!({"file": file, "quote": quote, "severity": "low", "description": "A remark."})
    });
    let findings = serde_json::Value::from_iter(findings);
    format!("security: [Answer: {{message: Remarks., verdict: go, findings: {findings}}}]")
}
