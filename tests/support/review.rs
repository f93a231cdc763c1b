//! A review for the loopback server to play, in which every reply follows from its request.

use serde_json::json;

use super::{
    project::Project,
    server::{Reply, Request, Server},
};

pub const REVIEWERS: &str = "a,b,c";

impl Request {
    /// Whose request it is, for profiles that `Project::profile` wrote.
    pub fn agent(&self) -> &str {
        self.system.trim_start_matches("I am ").split('.').next().unwrap()
    }
}

/// A repository in which each reviewer has a file of its own.
pub fn project() -> Project {
    let project = Project::new();
    project.session_args(REVIEWERS, &[]);
    for name in REVIEWERS.split(',') {
        project.write(&format!("{name}.txt"), "all is well\n");
    }
    project.commit("Add the team and its files");
    project
}

pub fn served(respond: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Project, Server) {
    let (mut project, server) = (project(), Server::start(respond));
    server.serve(&mut project);
    (project, server)
}

pub fn answer(message: &str, verdict: &str) -> Reply {
    Reply::call("Answer", json!({ "message": message, "verdict": verdict }))
}

/// Asks everyone, and succeeds unless one says no-go.
pub fn lead(request: &Request) -> Reply {
    match request.turn {
        0 => Reply::call("Announce", json!({ "message": "Version 2 is next." }))
            .and_call("Ask", json!({ "question": "Ready?" })),
        _ => Reply::call(
            "Conclude",
            json!({ "success": !request.text.contains("says no-go"), "summary": "Decided." }),
        ),
    }
}

/// Each reviewer reads its file, and objects if it finds a bug there.
pub fn plain(request: &Request) -> Reply {
    let reply = match (request.agent(), request.turn) {
        ("lead", _) => lead(request),
        (name, 0) => Reply::call("Read", json!({ "file_path": format!("{name}.txt") })),
        _ if request.text.contains("a bug") => answer("It is broken.", "no-go"),
        _ => answer("Fine.", "go"),
    };
    reply.thinking("Let me see.")
}

/// The reviewers run a command, announce, and ask each other in a ring before they answer.
pub fn talkative(request: &Request) -> Reply {
    let name = request.agent();
    let peer = match name {
        "a" => "b",
        "b" => "c",
        _ => "a",
    };
    let latest_ask = request.text.rsplit("[ask#").next().unwrap().split(']').next().unwrap();
    let reply = match (name, request.turn) {
        ("lead", _) => lead(request),
        (_, 0) => Reply::call("Read", json!({ "file_path": format!("{name}.txt") }))
            .and_call("Bash", json!({ "command": "pwd" })),
        (_, 1) => Reply::call("Announce", json!({ "message": format!("{name} has read.") }))
            .and_call("Ask", json!({ "to": peer, "question": "And you?" }))
            .and_call("RollCall", json!({})),
        (_, 2) => Reply::call("Answer", json!({ "askId": latest_ask, "message": "Same here." })),
        _ => answer("Fine.", "go"),
    };
    reply.thinking("Let me see.")
}
