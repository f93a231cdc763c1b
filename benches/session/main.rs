//! Whole processes against a loopback server that answers at once.
//!
//! `cargo bench --bench session [review|change|roster|resume|graph|loop|copies]`. Needs curl and GNU time.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

mod change;
mod copies;
mod measure;
#[path = "../../tests/support/mod.rs"]
#[allow(dead_code, unreachable_pub, reason = "the tests use the rest")]
mod support;

use std::time::Duration;

use measure::{measure, row};
use serde_json::json;
use support::{
    project::Project,
    review,
    server::{Reply, Request, Server, key},
    team::TRACE,
};

const REVIEWERS: [&str; 3] = ["security-engineer", "release-engineer", "technical-writer"];

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let parts: [(&str, fn()); 7] = [
        ("review", release_review),
        ("change", change::run),
        ("roster", roster),
        ("resume", resume),
        ("graph", graph),
        ("loop", long_loop),
        ("copies", copies::run),
    ];
    for (_, part) in
        parts.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name))
    {
        part();
    }
}

/// The facilitator announces, asks each reviewer in turn and concludes; each reads, greps and
/// answers. A longer session asks them all `passes` times.
fn review_reply(request: &Request, passes: usize) -> Reply {
    match (request.offers("Conclude"), request.turn) {
        (true, 0) => Reply::call(
            "Announce",
            json!({ "message": "Goal: confirm whether 1.4.0 is ready to ship." }),
        ),
        (true, turn) if turn <= 3 * passes => Reply::call(
            "Ask",
            json!({ "to": REVIEWERS[(turn - 1) % 3], "question": "Go or no-go for 1.4.0?" }),
        ),
        (true, _) => {
            Reply::call("Conclude", json!({ "success": true, "summary": "All are go for 1.4.0." }))
        }
        (false, turn) if turn % 3 == 0 => {
            Reply::call("Read", json!({ "file_path": "CHANGELOG.md" }))
        }
        (false, turn) if turn % 3 == 1 => {
            Reply::call("Grep", json!({ "pattern": "token", "output_mode": "content" }))
        }
        (false, _) => review::answer("The changelog matches 1.4.0.", "go"),
    }
}

/// A small repository with the shipped gate, a release tag and a change since.
fn release(passes: usize) -> (Project, Server) {
    let (mut project, server) =
        (Project::new(), Server::start(move |request| review_reply(request, passes)));
    server.serve(&mut project);
    project.copy_shipped("agents");
    project.copy_shipped("sessions/release-review");
    project.commit("Add the gate");
    project.git(&["tag", "v1.3.0"]);
    project.write(
        "CHANGELOG.md",
        "# Changelog\n\n## 1.4.0\n\n- Add token refresh to the login flow.\n",
    );
    project.write(
        "src/auth.js",
        "export function login(user) {\n  return { user, token: refresh(user) };\n}\n",
    );
    project.commit("Refresh tokens");
    (project, server)
}

fn review_command(project: &Project, max_turns: &str) -> std::process::Command {
    project.command(&[
        "facilitate",
        "--task-file=sessions/release-review/task.md",
        "--facilitator-profile=release-facilitator",
        "--facilitator-cwd=.",
        &format!("--agent-profiles={}", REVIEWERS.join(",")),
        "--agent-cwd=.",
        &format!("--max-turns={max_turns}"),
        "--output=trace.ndjson",
    ])
}

fn release_review() {
    let (project, server) = release(1);
    project.finish(&mut review_command(&project, "20")).exits(0);
    let (requests, bytes) = (server.requests(), server.request_bytes());
    println!(
        "\nThe release review: {} model calls, {:.1} kB of requests",
        requests.len(),
        bytes as f64 / 1e3
    );
    row("convene facilitate", &measure(21, || review_command(&project, "20")));
    row("convene replay", &measure(21, || project.command(&["replay", TRACE])));

    let mut arguments = Vec::new();
    for request in &requests {
        let body = format!("../tmp/request-{}.json", request.number);
        project.write(&body, request.body.to_string());
        let headers = [
            format!("x-api-key: {}", key()),
            "anthropic-version: 2023-06-01".into(),
            "content-type: application/json".into(),
            "Expect:".into(),
        ];
        arguments.extend(headers.into_iter().flat_map(|header| ["-H".to_owned(), header]));
        arguments.extend([
            "--fail".into(),
            "--data-binary".into(),
            format!("@{body}"),
            format!("{}/v1/messages", server.url()),
            "--next".into(),
        ]);
    }
    arguments.pop();
    let curl = || {
        let mut curl = project.program("curl");
        curl.args(&arguments);
        curl
    };
    row("baseline: curl, the same requests", &measure(21, curl));
}

fn roster() {
    println!("\nOne question to everyone; each reads a file and answers");
    for size in [20, 200] {
        let (project, server) = review::served(review::plain);
        let names: Vec<_> = (0..size).map(|number| format!("p{number}")).collect();
        names.iter().for_each(|name| project.write(&format!("{name}.txt"), "all is well\n"));
        let arguments = project.session_args(&names.join(","), &["--require=all"]);
        let session = || {
            let mut command = project.command(&[]);
            command.args(&arguments);
            command
        };
        project.finish(&mut session()).exits(0);
        let bytes = server.request_bytes() / 1_000;
        row(&format!("{size} participants, {bytes} kB of requests"), &measure(5, session));
    }
}

fn resume() {
    println!("\nResuming a review that was killed before its last model call");
    for passes in [1, 10, 100] {
        let (project, server) = release(passes);
        project.finish(&mut review_command(&project, "0")).exits(0);
        let whole = project.read(TRACE);
        let lines: Vec<_> = whole.lines().collect();
        let last_call =
            lines.iter().rposition(|line| line.contains(r#""type":"assistant""#)).unwrap();
        let label =
            format!("{} calls, a trace of {} kB", server.requests().len(), whole.len() / 1_000);
        let resume = || {
            project.cut_trace(&whole, last_call);
            project.command(&["resume", TRACE])
        };
        row(&label, &measure(11, resume));
    }
}

fn graph() {
    println!("\nA runbook in which each task waits for two others, and is a check that passes");
    for size in [100, 1_000] {
        let project = Project::new();
        project.profile("pass", "command: 'true'");
        let task = |number: usize| match number {
            ..3 => format!("{number}. @pass: Begin\n"),
            _ => format!("{number}. @pass: Go on (after {}, {})\n", number / 2, number - 1),
        };
        project.write("runbook.md", (1..=size).map(task).collect::<String>());
        let check = || project.command(&["check", "runbook.md"]);
        row(&format!("{size} tasks, read and validated"), &measure(11, check));
        let run = project.command(&["runbook", "runbook.md", "--approve=all", "--output", TRACE]);
        row(&format!("{size} tasks, each run in a clean copy"), &measure::once(run));
    }
}

/// Each cycle rewrites one file, so each makes a commit.
fn cycle_reply(request: &Request, cycles: usize) -> Reply {
    let cycle = request.number / 3;
    if request.offers("Review") {
        Reply::call("Review", json!({ "result": "pass", "summary": "It counts." }))
    } else if request.offers("Report") {
        Reply::call(
            "Write",
            json!({ "file_path": "count.txt", "content": format!("{cycle:04}\n") }),
        )
        .and_call(
            "Report",
            json!({ "status": "completed", "summary": "Counted.", "files_changed": ["count.txt"] }),
        )
    } else if cycle < cycles {
        let task = json!({ "title": "Count on", "acceptance": ["The number has grown"] });
        Reply::call(
            "Decide",
            json!({ "action": "assign", "reason": "More.", "task": task, "handoff": "Keep counting." }),
        )
    } else {
        Reply::call("Decide", json!({ "action": "stop", "success": true, "reason": "Enough." }))
    }
}

fn long_loop() {
    println!("\nA loop with a commit and a verification in each cycle");
    for cycles in [50, 500] {
        let (mut project, server) =
            (Project::new(), Server::start(move |request| cycle_reply(request, cycles)));
        server.serve(&mut project);
        let flags =
            ["loop", "--task-text=Count.", "--verify=true", "--max-cycles=1000", "--output", TRACE];
        row(&format!("{cycles} cycles"), &measure::once(project.command(&flags)));

        let records = project.records(TRACE);
        let starts = records.iter().filter(|record| record["event"]["type"] == "cycle");
        let starts: Vec<jiff::Timestamp> =
            starts.map(|record| record["ts"].as_str().unwrap().parse().unwrap()).collect();
        let per_cycle = |from: usize| -> Duration {
            starts[from + 25].duration_since(starts[from]).unsigned_abs() / 25
        };
        println!(
            "    a cycle takes {:.1?} in the first 25, {:.1?} in the last 25",
            per_cycle(0),
            per_cycle(cycles - 25)
        );
    }
}
