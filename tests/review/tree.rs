//! A vote is about one tree.

use super::*;

/// The lead asks `first`, then the writer, and concludes with success.
fn after_a_writer(first: &'static str, check: &str, file: &'static str) -> (Gate, Run) {
    let profiles = [
        ("lead", ""),
        ("a", "required: true"),
        ("w", "tools: Write\nrequired: true"),
        ("t", check),
    ];
    let gate = Gate::new(&profiles, move |request| match (request.agent(), request.turn) {
        ("lead", turn @ (0 | 1)) => {
            Reply::call("Ask", json!({ "to": ([first, "w"][turn]), "question": "Well?" }))
        }
        ("lead", _) => Reply::call("Conclude", json!({ "success": true, "summary": "Fine." })),
        ("w", 0) => Reply::call("Write", json!({ "file_path": file, "content": "x" })),
        _ => go(),
    });
    let output = gate.project.session("a,w,t", &["--format=json"]);
    let run =
        Run { code: output.code.unwrap(), result: output.json(), requests: gate.server.requests() };
    (gate, run)
}

fn calls(run: &Run, agent: &str) -> usize {
    run.requests.iter().filter(|request| request.agent() == agent).count()
}

#[test]
fn after_a_write_checks_run_again_and_a_required_go_is_asked_for_again() {
    let (gate, run) = after_a_writer("a,t", "command: test ! -e bad", "good");
    assert_eq!((run.code, gate.project.events(TRACE, "check_start").len()), (0, 2));
    assert_eq!(["lead", "a", "w"].map(|agent| calls(&run, agent)), [3, 2, 2]);
    let (_, run) = after_a_writer("a,t", "command: test ! -e bad", "bad");
    assert_eq!(
        (run.code, &run.result["summary"]),
        (1, &json!("The lead concluded with success, but t voted no-go."))
    );
}

#[test]
fn a_check_s_own_untracked_output_costs_no_second_vote() {
    let gate = Gate::new(&[("t", "command: date +%N >> report.txt")], lazy);
    gate.add_files(1);
    let run = gate.run("a,t", &[]);
    assert_eq!(
        (run.code, run.requests.len(), gate.project.events(TRACE, "check_start").len()),
        (0, 1, 1)
    );
}

#[test]
fn a_tree_that_never_settles_is_no_success() {
    let gate = Gate::new(&[("t", "command: echo x >> old.py")], lazy);
    let output = gate.project.session("t", &[]).exits(1);
    assert_has(&output.stdout, "t said go before the tree changed");
}

#[test]
fn an_edit_between_a_kill_and_a_resume_is_reviewed() {
    let gate = Gate::new(&[], lazy);
    gate.add_files(1);
    assert_eq!(gate.run("a", &[]).code, 0);
    let whole = gate.project.read(TRACE);
    gate.plant_flaw();
    for lines in 1..whole.lines().count() {
        gate.project.cut_trace(&whole, lines);
        let resumed = gate.project.convene(&["resume", TRACE, "--format=json"]).exits(1).json();
        assert_eq!(resumed["findings"][0]["line"], 2, "{lines}");
    }
}

#[test]
fn reuse_and_replay_name_an_edit_that_nobody_read() {
    let gate = Gate::new(&[("a", "")], lazy);
    gate.add_files(1);
    gate.project.session("a", &["--base=v1"]).exits(0);
    gate.project.write("src/m00.py", FLAW);
    gate.project.commit("Edit");
    let note = "recorded before these files changed: src/m00.py.";
    assert_has(&gate.project.convene(&["replay", TRACE]).exits(0).stdout, note);
    // The second run reuses the first, which had not read the edit either.
    for _ in 0..2 {
        assert_has(
            &gate.project.session("a", &["--base=v1", "--reuse", TRACE]).exits(0).stdout,
            note,
        );
    }
    assert_eq!(gate.server.requests().len(), 1);
}

#[test]
fn a_replay_fails_on_a_new_file_that_no_prompt_lists() {
    let gate = Gate::new(&[("a", "")], lazy);
    (0..205).for_each(|file| gate.project.write(&format!("src/{file:03}"), "x"));
    gate.project.session("a", &["--base=v1"]).exits(0);
    std::fs::rename(gate.project.path("src/204"), gate.project.path("src/backdoor")).unwrap();
    assert_has(&gate.project.convene(&["replay", TRACE]).exits(1).stdout, "src/204, src/backdoor");
}

#[test]
fn a_no_go_to_a_peer_counts() {
    let gate =
        Gate::new(&[("a", ""), ("b", "")], |request| match (request.agent(), request.turn) {
            ("a", 0) => Reply::call("Ask", json!({ "to": "b", "question": "Is it safe?" })),
            ("b", 1) => {
                Reply::call("Answer", json!({ "message": "It is not.", "verdict": "no-go" }))
            }
            _ => go(),
        });
    assert_has(&gate.project.session("a,b", &[]).exits(1).stdout, "b voted no-go");
}

#[test]
fn checks_run_again_after_a_write_that_git_ignores() {
    let (_, run) = after_a_writer("a,t", "command: test ! -e bad.ndjson", "bad.ndjson");
    assert_eq!((run.code, calls(&run, "a")), (1, 1));
}

#[test]
fn an_untracked_file_that_changes_after_its_review_is_sent_again() {
    let command = format!("command: |\n  echo \"{FLAW}\" > src/m03.py");
    let gate = Gate::new(&[("t", &command)], lazy);
    gate.project.write("src/m03.py", "pass\n");
    assert_eq!(gate.run("a,t", &[]).findings(), ["src/m03.py:1 high open"]);
}
