//! A pull request with flaws in it, reviewed in parts by the shipped `sessions/pull-request`.

use serde_json::json;

use super::{
    project::Project,
    server::{Reply, Request, Server},
    team::TRACE,
};

/// One file in this many has a flaw.
const FLAW_EVERY: usize = 15;

/// The trace of a review of `files` new files of 60 lines.
pub fn reviewed(files: usize) -> String {
    let (mut project, server) = (Project::new(), Server::start(respond));
    server.serve(&mut project);
    project.git(&["tag", "v1"]);
    (0..files).for_each(|file| project.write(&path(file), source(file)));
    project.commit("Add the files");
    project
        .convene(&["facilitate", "sessions/pull-request", "--base=v1", "--output", TRACE])
        .exits(1);
    project.read(TRACE)
}

fn path(file: usize) -> String {
    format!("src/m{file}.py")
}

fn flaw(file: usize) -> String {
    format!("os.system(request.args[\"host_{file}\"])")
}

fn source(file: usize) -> String {
    let function = |number| {
        format!(
            "def total_{file}_{number}(order, rates):\n    \
            \"\"\"The price of an order, with its tax.\"\"\"\n    \
            net = sum(item.price * item.count for item in order.items)\n    \
            return round(net * (1 + rates[order.country]), {number})\n\n"
        )
    };
    let flawed = file
        .is_multiple_of(FLAW_EVERY)
        .then(|| format!("def ping(request):\n    {}\n", flaw(file)));
    (0..12).map(function).chain(flawed).collect()
}

/// Reviewers and the verifier read and search once. Every other flaw is filed with a `repro`.
fn respond(request: &Request) -> Reply {
    let number_after = |start: &str| -> Option<usize> {
        let (_, rest) = request.prompt.split_once(start)?;
        rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
    };
    let flawed = number_after("[\"host_");
    let file = flawed.or_else(|| number_after("def total_")).unwrap_or(0);
    if request.turn == 0 {
        return Reply::text("I will read the code around the change.")
            .and_call("Read", json!({ "file_path": path(file) }))
            .and_call("Grep", json!({ "pattern": format!("total_{file}_1") }));
    }
    if request.offers("Judge") {
        let reason = "Nothing checks the host before it reaches the shell.";
        return Reply::call("Judge", json!({ "result": "confirmed", "reason": reason }));
    }
    if flawed.is_none() {
        return Reply::call("Answer", json!({ "message": "Nothing is wrong.", "verdict": "go" }));
    }
    let mut finding = json!({
        "file": path(file),
        "quote": flaw(file),
        "severity": "high",
        "description": "The host comes from the request, so a caller can run any command.",
        "fix": "Call subprocess.run with a list of arguments.",
    });
    if file.is_multiple_of(2) {
        finding["repro"] = format!("! grep -qs os.system {}", path(file)).into();
    }
    let message = "Input reaches a shell.";
    Reply::call("Answer", json!({ "message": message, "verdict": "no-go", "findings": [finding] }))
}
