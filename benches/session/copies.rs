//! What a task and a cycle cost in a large repository once a private copy exists.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::{project::Project, team::TRACE};

/// Of each mode. The first makes the copy, and the last has no successor to be timed by.
const STEPS: usize = 23;

pub(crate) fn run() {
    println!("\nA task and a cycle after the first, each of which edits one file of 4 kB");
    for files in [5_000, 50_000] {
        let project = repository(files);
        let runbook = ["runbook", "../runbook.md", "--approve=all", "--jobs=1"];
        let cycles = ["loop", "--task-text=Edit.", "--verify=true", "--max-cycles=30"];
        // The machine's speed drifts, so the baseline is taken before, between and after the runs.
        let checkouts = || [(); 3].map(|()| fresh_checkout(&project));
        let (before, task) = (checkouts(), step_time(&project, &runbook));
        let (between, cycle) = (checkouts(), step_time(&project, &cycles));
        let fresh = median([before, between, checkouts()].concat());
        println!(
            "  {:42} {:9.1} ms",
            format!("{files} files, baseline: a fresh checkout"),
            fresh.as_secs_f64() * 1e3
        );
        for (name, step) in [("a task", task), ("a cycle", cycle)] {
            println!(
                "  {:42} {:9.1} ms {:7.2} of the baseline",
                format!("{files} files, {name}"),
                step.as_secs_f64() * 1e3,
                step.div_duration_f64(fresh)
            );
        }
    }
}

fn path_of(file: usize) -> String {
    format!("src/p{}/m{}/f{file}.py", file / 1_000, file / 25 % 40)
}

/// Only the repository has the files, since no mode reads them in the checkout.
fn repository(files: usize) -> Project {
    let project = Project::new();
    let mut import = "commit refs/heads/main\ncommitter a <a@example.com> 0 +0000\ndata 0\n\
                      from refs/heads/main^0\n"
        .to_owned();
    for file in 0..files {
        let line = |line: usize| {
            let number = (file * 100 + line).wrapping_mul(2_654_435_761) % 1_000_000;
            format!("value_{line:02} = compute(options, {number:06}) + 1\n")
        };
        let text: String = (0..100).map(line).collect();
        writeln!(import, "M 644 inline {}\ndata {}\n{text}", path_of(file), text.len()).unwrap();
    }
    project.write("../import", import);
    project
        .finish(project.program("sh").args(["-c", "git fast-import --quiet < ../import"]))
        .exits(0);

    let edit = |step: usize| {
        let file = path_of(step * 211);
        let report =
            json!({ "status": "completed", "summary": "Edited.", "files_changed": [file] });
        json!([{ "Bash": { "command": format!("echo more >> {file}") } }, { "Report": report }])
    };
    let edits: Vec<_> = (0..STEPS).map(edit).collect();
    let task = json!({ "title": "Edit", "acceptance": ["It is edited"] });
    let mut manager =
        vec![json!({ "Decide": { "action": "assign", "reason": "More.", "task": task } }); STEPS];
    manager.push(json!({ "Decide": { "action": "stop", "success": false, "reason": "Enough." } }));
    let reviewer = vec![json!({ "Review": { "result": "pass", "summary": "Good." } }); STEPS];
    let script =
        json!({ "developer": edits, "worker": edits, "manager": manager, "reviewer": reviewer });
    project.write("../script.json", script.to_string());
    project.write("../runbook.md", "- @developer: Edit\n".repeat(STEPS));
    project
}

fn fresh_checkout(project: &Project) -> Duration {
    let began = Instant::now();
    project.git(&["worktree", "add", "--quiet", "--detach", "../fresh"]);
    let took = began.elapsed();
    std::fs::remove_dir_all(project.path("../fresh")).unwrap();
    project.git(&["worktree", "prune"]);
    took
}

/// The median time from the start of one task to the start of the next.
fn step_time(project: &Project, mode: &[&str]) -> Duration {
    let output =
        project.convene(&[mode, &["--model=script:../script.json", "--output", TRACE]].concat());
    let records = project.records(TRACE);
    let times_of = |state: &str| -> Vec<jiff::Timestamp> {
        let is_move = |record: &&Value| {
            record["event"]["type"] == "task" && record["event"]["state"] == state
        };
        records
            .iter()
            .filter(is_move)
            .map(|record| record["ts"].as_str().unwrap().parse().unwrap())
            .collect()
    };
    assert_eq!(times_of("completed").len(), STEPS, "{output}");
    let starts = times_of("running");
    median(
        starts[1..].windows(2).map(|pair| pair[1].duration_since(pair[0]).unsigned_abs()).collect(),
    )
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
