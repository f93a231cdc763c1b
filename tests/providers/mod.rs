//! The HTTP providers, through the binary and against the strict server.

mod check;
mod clouds;
mod compatible;
mod cost;
mod credentials;
mod fallback;
mod faults;
mod replies;
mod strictness;
#[cfg(target_os = "linux")]
mod tls;

use serde_json::{Value, json};

use crate::support::{
    project::{Output, Project},
    server::{MODELS, Reply, Request, Server},
    team::TRACE,
};

fn conclude() -> Reply {
    Reply::call("Conclude", json!({"success": true, "summary": "Ship it"}))
}

/// A project whose providers all lead to a new server.
fn served(respond: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Project, Server) {
    let (mut project, server) = (Project::plain(), Server::start(respond));
    server.serve(&mut project);
    (project, server)
}

/// A session in which only the lead need speak.
fn run(project: &Project, model: &str) -> Output {
    project.session("reviewer", &["--model", model])
}

fn notes(project: &Project, subtype: &str) -> Vec<Value> {
    let mut notes = project.events(TRACE, "system");
    notes.retain(|note| note["subtype"] == subtype);
    notes
}

fn retries(project: &Project) -> Vec<Value> {
    notes(project, "api_retry")
}

/// One agent with one task, and an exit code that tells an error from a failure.
fn run_alone(project: &Project, more: &[&str]) -> Output {
    let usual = ["run", "--task-text=Do it", "--detailed-exit-codes", "--output", TRACE];
    project.convene(&[&usual, more].concat())
}

/// Two turns, with signed thinking and a tool's result between them.
fn two_turns(request: &Request) -> Reply {
    match request.turn {
        0 => Reply::call("RollCall", json!({})).thinking("Who is here?"),
        _ => conclude(),
    }
}

fn set_all(project: &mut Project, variables: &[(&str, &str)]) {
    variables.iter().for_each(|(name, value)| project.set_env(name, value));
}

fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    request.headers.get(name).map_or("", |value| value.to_str().unwrap())
}

fn without_ports(text: &str) -> String {
    regex::Regex::new(r"127\.0\.0\.1:\d+").unwrap().replace_all(text, "[HOST]").into_owned()
}

const REVIEWERS: [&str; 3] = ["security-engineer", "release-engineer", "technical-writer"];

fn release_review(request: &Request) -> Reply {
    assert!(request.results.iter().all(|result| !result.is_error), "{:?}", request.results);
    let ask = |to| json!({"to": to, "question": "Ready?"});
    let reply = match (request.offers("Conclude"), request.turn) {
        (true, 0) => Reply::call("Announce", json!({"message": "Reviewing"})),
        (true, turn @ 1..=3) => Reply::text("Next.").and_call("Ask", ask(REVIEWERS[turn - 1])),
        (true, _) => conclude(),
        (false, 0) => Reply::call("Read", json!({"file_path": "README.md"})),
        (false, 1) => Reply::call("Grep", json!({"pattern": "Demo"})),
        (false, _) => {
            assert!(request.text.contains("# Demo"));
            Reply::call("Answer", json!({"message": "Fine", "verdict": "go"}))
        }
    };
    reply.thinking(if request.turn.is_multiple_of(2) { "Naïvely…" } else { "" }).usage(1_000, 10)
}

#[test]
fn a_release_review_runs_through_every_provider() {
    for model in MODELS {
        let (mut project, server) = (Project::new(), Server::start(release_review));
        server.serve(&mut project);
        project.set_env("CONVENE_MODEL", model);
        project.write("sessions/release-review/task.md", "Is this ready to release?\n");
        project.write("app.py", "print(1)\n");
        let output = project.convene(&[
            "facilitate",
            "--task-file=sessions/release-review/task.md",
            "--facilitator-profile=release-facilitator",
            "--facilitator-cwd=.",
            "--agent-profiles=security-engineer,release-engineer,technical-writer",
            "--agent-cwd=.",
            "--max-turns=20",
            "--output=trace.ndjson",
        ]);
        output.exits(0);

        let requests = server.requests();
        assert_eq!(requests.len(), 14, "{model}");
        assert!(requests.iter().all(|request| model.ends_with(&request.model)));
        assert!(server.request_bytes() < 130_000, "{model}: {}", server.request_bytes());
        let replies = project.events(TRACE, "assistant");
        let cost = match model.split(':').next() {
            Some("anthropic") => json!(0.0021),
            Some("ollama") => json!(0.0),
            _ => Value::Null,
        };
        for reply in replies {
            assert_eq!(
                (&reply["message"]["usage"]["input_tokens"], &reply["cost_usd"]),
                (&json!(1_000), &cost)
            );
        }
    }
}

#[test]
fn a_key_goes_only_to_its_own_provider() {
    let (project, server) = served(|_| conclude());
    run(&project, "ollama:local").exits(0);
    let headers = &server.requests()[0].headers;
    assert!(!headers.contains_key("authorization") && !headers.contains_key("x-api-key"));
}

#[test]
fn loopback_needs_no_certificates_and_skips_the_proxy() {
    let (mut project, _server) = served(|_| conclude());
    let proxy = Server::start(|_| Reply::status(502));
    for (name, value) in [("SSL_CERT_FILE", "none"), ("SSL_CERT_DIR", "none")] {
        project.set_env(name, value);
    }
    project.set_env("HTTP_PROXY", &proxy.url());
    run(&project, MODELS[0]).exits(0);
    assert!(proxy.requests().is_empty());
}
