//! `collaborate` and `runbook`, and what `loop` shares with them, on real git repositories.

mod blocked;
mod clean;
mod copies;
mod dependencies;
mod executing;
mod kills;
mod planning;
mod prepare;
mod recovery;
mod repro;
mod reviews;
mod runbooks;
mod trust;
mod unusable;

use serde_json::Value;

use crate::support::{
    project::{Output, Project},
    team::TRACE,
};

const SCRIPTED: &str = "--model=script:script.yaml";
const UNATTENDED: &str = "--approve=all";
const ASSIGN: &str =
    "Decide: {action: assign, reason: Next., task: {title: Work, acceptance: Done}}";
const FIX: &str = "Decide: {action: fix, reason: Mend it.}";
const STOP: &str = "Decide: {action: stop, success: true, reason: Done.}";
const REVIEWED: &str = "1. @ann: Count\n2. @bob: Review the count\n   reviews: 1\n";
const PASS: &str = "Review: {result: pass, summary: Good.}";

/// A repository with the profiles ann and bob, and `tests`, a check that wants a file `ok`.
fn team() -> Project {
    let project = Project::new();
    project.profile("ann", "lane: The schema");
    project.profile("bob", "");
    project.profile("tests", "command: cat ok");
    project.write(".gitignore", "*.ndjson\nscript.yaml\nrunbook.md\n");
    project.write("list.txt", "one\n");
    project.commit("Add the team");
    project
}

/// The replies with which an owner writes one file and reports it.
fn writes(file: &str, content: &str) -> String {
    format!(
        "[[Write: {{file_path: {file}, content: {content:?}}}, \
         Report: {{status: completed, summary: Wrote {file}, files_changed: [{file}]}}]]"
    )
}

/// The same for a file that exists, and so must be read first.
fn rewrites(file: &str, content: &str) -> String {
    writes(file, content).replacen("[[", &format!("[[Read: {{file_path: {file}}}, "), 1)
}

/// Two replies: a command, and then a report.
fn runs(command: &str) -> String {
    format!("Bash: {{command: {command:?}}}, Report: {{status: completed, summary: Ran it}}")
}

/// A review that says `result`, with one serious finding.
fn finds(result: &str, file: &str, quote: &str) -> String {
    format!(
        "Review: {{result: {result}, summary: Read it., findings: [{{file: {file}, \
         quote: {quote:?}, severity: high, description: It is wrong}}]}}"
    )
}

fn collaborate_args<'a>(more: &[&'a str]) -> Vec<&'a str> {
    let usual =
        ["collaborate", "--task-text=Add an export", "--agent-profiles=ann,bob", "--output", TRACE];
    [&usual, more].concat()
}

impl Project {
    fn collaborate(&self, script: &str, more: &[&str]) -> Output {
        self.write("script.yaml", script);
        self.convene(&collaborate_args(&[&[SCRIPTED], more].concat()))
    }

    fn runbook(&self, runbook: &str, script: &str, more: &[&str]) -> Output {
        self.write("runbook.md", runbook);
        self.write("script.yaml", script);
        self.convene(&[&["runbook", "runbook.md", SCRIPTED, "--output", TRACE], more].concat())
    }

    /// A loop, with the replies of its Manager, its Worker and its Reviewer.
    fn cycles(&self, replies: [&[&str]; 3], more: &[&str]) -> Output {
        let [manager, worker, reviewer] = replies.map(|replies| replies.join(", "));
        self.write(
            "script.yaml",
            format!("manager: [{manager}]\nworker: [{worker}]\nreviewer: [{reviewer}]"),
        );
        self.convene(&[&["loop", "--task-text=Work.", SCRIPTED, "--output", TRACE], more].concat())
    }

    fn shell(&self, command: &str) -> Output {
        self.finish(self.program("sh").args(["-c", command]))
    }

    /// The files in which the run's branch differs from `main`.
    fn changed(&self) -> String {
        self.git(&["diff", "--name-only", "main", &self.branch()]).replace('\n', " ")
    }

    fn branch(&self) -> String {
        format!("convene/{}", self.events(TRACE, "session_start")[0]["run"].as_str().unwrap())
    }

    fn on_branch(&self, file: &str) -> String {
        self.git(&["show", &format!("{}:{file}", self.branch())])
    }

    /// The subjects of the commits that the run added, the oldest first.
    fn commits(&self) -> Vec<String> {
        let range = format!("main..{}", self.branch());
        self.git(&["log", "--reverse", "--format=%s", &range]).lines().map(Into::into).collect()
    }

    /// Some fields of each event of one type, as in `1 running, 1 completed`.
    fn fields(&self, kind: &str, names: &[&str]) -> String {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let row = |event: &Value| {
            names.iter().map(|name| plain(&event[name])).collect::<Vec<_>>().join(" ")
        };
        self.events(TRACE, kind).iter().map(row).collect::<Vec<_>>().join(", ")
    }

    /// The first prompt of one conversation.
    fn prompt_of(&self, conversation: &str) -> String {
        let given = self.events(TRACE, "user");
        let first = given.iter().find(|event| event["session_id"] == conversation).unwrap();
        first["message"]["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// A replay must end as the run did, and leave every ref and folder alone.
    #[track_caller]
    fn assert_replays(&self, code: i32) {
        let traces = || {
            (
                self.git(&["for-each-ref"]),
                self.git(&["worktree", "list"]),
                self.git(&["status", "--short"]),
            )
        };
        let before = traces();
        self.convene(&["replay", TRACE, "--output", "replay.ndjson"]).exits(code);
        assert_eq!(traces(), before);
        let ending = |trace| self.events(trace, "summary").pop().unwrap();
        for field in ["outcome", "turns"] {
            assert_eq!(ending("replay.ndjson")[field], ending(TRACE)[field]);
        }
    }
}

impl Output {
    /// The result, with the run's id and a gate's hash masked too.
    fn masked(&self) -> String {
        let mask = |text: &str, pattern, name| {
            regex::Regex::new(pattern).unwrap().replace_all(text, name).into_owned()
        };
        let text = mask(&self.result(), r"(?m) +$", "");
        mask(&mask(&text, r"\d{8}-\d{6}-\w{6}", "[RUN]"), r"\([0-9a-f]{12}\)", "([HASH])")
    }
}
