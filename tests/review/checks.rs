//! Checks that print findings, have nothing to judge, or run first.

use super::*;

fn linter(command: &str) -> Gate {
    let front_matter = format!("findings: lines\nnot-applicable: 77\ncommand: |\n  {command}");
    let gate = Gate::new(&[("lint", &front_matter)], |request| {
        if request.offers("Judge") { dismiss("guard(request)") } else { go() }
    });
    gate.add_files(1);
    gate
}

#[test]
fn a_waiver_lifts_exit_1_and_no_other_code() {
    for (exit, waived) in [(0, 0), (1, 0), (2, 1)] {
        let gate = linter(&format!("echo './old.py:2:1: unsafe call'; exit {exit}"));
        let run = gate.run("a,lint", &["--verifier-profile=verifier"]);
        assert_eq!(
            (run.code, run.requests.len(), run.findings()),
            (1, 1, vec!["old.py:2 high open".to_owned()])
        );
        assert_eq!(
            gate.run("a,lint", &[&format!("--waive={}", run.id())]).code,
            waived,
            "exit {exit}"
        );
    }
}

#[test]
fn a_check_s_finding_is_fixed_when_it_is_no_longer_reported() {
    let gate = linter("! grep -Hn serve old.py");
    assert_eq!(gate.run("a,lint", &[]).code, 1);
    gate.project.write("old.py", "guard(request)\n");
    let run = gate.run("a,lint", &[PREVIOUS]);
    assert_eq!((run.code, run.findings()), (0, vec!["old.py:null high fixed".to_owned()]));
}

#[test]
fn a_check_can_have_nothing_to_judge() {
    let run = linter("exit 77").run("a,lint", &[]);
    assert_eq!((run.code, &run.vote("lint")["applicable"]), (0, &json!(false)));
}

#[test]
fn output_that_is_not_sarif_is_an_error_and_no_vote() {
    let gate = Gate::new(&[("lint", "findings: sarif\ncommand: echo usage")], lazy);
    let run = gate.run("lint", &["--detailed-exit-codes"]);
    assert_eq!((run.code, &run.vote("lint")["verdict"]), (5, &Value::Null));
}

#[test]
fn a_red_check_that_runs_first_spares_every_model_call() {
    for lead in ["model: rules", ""] {
        let gate = Gate::new(
            &[("lead", lead), ("tests", "command: test ! -e broken")],
            |request| match (request.agent(), request.turn) {
                ("lead", 0) => Reply::call("Ask", json!({ "to": "a", "question": "Well?" })),
                ("lead", _) => {
                    Reply::call("Conclude", json!({ "success": true, "summary": "Fine." }))
                }
                _ => go(),
            },
        );
        gate.add_files(1);
        assert_eq!(gate.run("a,tests", &["--checks-first"]).code, 0);
        assert_eq!(gate.project.events(TRACE, "check_start").len(), 1);
        gate.project.write("broken", "x\n");
        let run = gate.run("a,tests", &["--checks-first"]);
        assert_eq!((run.code, run.requests.len()), (1, 0));
    }
}
