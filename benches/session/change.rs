//! What it costs to review a change, by the shipped `sessions/pull-request`.

use std::process::Command;

use serde_json::json;

use crate::{
    measure::{measure, row},
    support::{
        project::Project,
        server::{Reply, Server},
        team::TRACE,
    },
};

const REVIEWERS: usize = 2;

/// A repository at `v1`, with `files` new files of 60 lines on top, and reviewers that say go.
fn pull_request(files: usize) -> (Project, Server) {
    let go = |_: &_| Reply::call("Answer", json!({ "message": "Nothing found.", "verdict": "go" }));
    let (mut project, server) = (Project::new(), Server::start(go));
    server.serve(&mut project);
    project.git(&["commit", "-qm", "Start", "--allow-empty"]);
    project.git(&["tag", "v1"]);
    (0..files)
        .for_each(|file| add_file(&project, &format!("src/pkg{}/m{file}.py", file / 20), file));
    project.commit("Add the files");
    (project, server)
}

fn add_file(project: &Project, path: &str, file: usize) {
    let line =
        |line| format!("value_{file}_{line}_end = compute({line}, 'some ordinary argument')\n");
    project.write(path, (0..60).map(line).collect::<String>());
}

fn review(project: &Project, more: &[&str]) -> Command {
    let usual =
        ["facilitate", "sessions/pull-request", "--base=v1", "--format=json", "--output", TRACE];
    project.command(&[&usual, more].concat())
}

pub(crate) fn run() {
    println!("\nA pull request, with {REVIEWERS} reviewers who need no tool");
    for files in [1, 300, 3_000] {
        let (project, server) = pull_request(files);
        let coverage =
            project.finish(&mut review(&project, &[])).exits(0).json()["coverage"].take();
        let (requests, diff) = (server.requests(), project.git(&["diff", "v1"]).len());
        let texts = requests.iter().map(|request| request.text.matches("_end = compute(").count());
        println!(
            "  {files} files, {} kB: {} calls; {} of {} lines sent to each; {:.2} bytes to each for a byte of diff",
            diff / 1_000,
            requests.len(),
            texts.sum::<usize>() / REVIEWERS,
            coverage["changed_lines"],
            server.request_bytes() as f64 / (REVIEWERS * diff) as f64
        );
        row("convene facilitate", &measure(5, || review(&project, &[])));
        row(
            "baseline: git diff",
            &measure(5, || {
                let mut git = project.program("git");
                git.args(["diff", "v1"]);
                git
            }),
        );
    }
    pushes();
}

/// Each push adds one file at another place, on top of the same 300.
fn pushes() {
    let (project, server) = pull_request(300);
    project.finish(&mut review(&project, &[])).exits(0);
    std::fs::rename(project.path(TRACE), project.path("../previous.ndjson")).unwrap();
    let push = |place: usize| {
        let before = server.requests().len();
        add_file(&project, &format!("src/pkg{}/m{place}_new.py", place / 20), 999);
        project.commit("Add one more");
        project.finish(&mut review(&project, &["--previous=../previous.ndjson"])).exits(0);
        project.git(&["reset", "-q", "--hard", "HEAD^"]);
        (server.requests().len() - before) / REVIEWERS
    };
    let calls: Vec<_> = (0..300).step_by(6).map(push).collect();
    let mean = calls.iter().sum::<usize>() as f64 / calls.len() as f64;
    let most = calls.iter().max().unwrap();
    println!(
        "  one more file, at {} places: {mean:.1} calls for each reviewer, and {most} at most",
        calls.len()
    );
}
