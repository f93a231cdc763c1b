//! `--previous`: what a push pays for, and what it inherits.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::*;

/// A gate whose reviewer has filed `finding`, and from then on answers with `later`.
fn red(finding: Value, later: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Gate {
    let has_filed = Arc::new(AtomicBool::new(false));
    let gate = Gate::new(&[], move |request| match has_filed.swap(true, Ordering::Relaxed) {
        false => object(std::slice::from_ref(&finding)),
        true => later(request),
    });
    gate.plant_flaw();
    assert_eq!(gate.run("a", &[]).code, 1);
    gate
}

#[test]
fn a_push_pays_for_the_parts_that_changed() {
    let gate = Gate::new(&[], lazy);
    gate.add_files(60);
    let first = gate.run("a", &["--part-size=6kB", PREVIOUS]);
    assert!(first.code == 0 && first.requests.len() > 10);
    assert_eq!(gate.run("a", &["--part-size=6kB", PREVIOUS]).requests.len(), 0);
    gate.project.write("src/m30_new.py", source(99));
    gate.project.commit("Add one");
    let run = gate.run("a", &["--part-size=6kB", PREVIOUS]);
    assert!(run.code == 0 && run.requests.len() <= 4, "{} calls", run.requests.len());
    assert_eq!(
        (&run.result["coverage"]["covered_lines"], &run.result["flags"]),
        (&json!(1220), &Value::Null)
    );
}

#[test]
fn running_again_never_clears_a_blocker() {
    let gate = red(flaw(FLAW), |_| go());
    for lines in 1..3 {
        gate.project.write("src/m03.py", format!("{}{FLAW}\n", "pass\n".repeat(lines + 4)));
        let run = gate.run("a", &[PREVIOUS]);
        assert_eq!(
            (run.code, run.findings()),
            (1, vec![format!("src/m03.py:{} high open", lines + 5)])
        );
        assert_eq!(run.result["findings"][0]["carried"], true);
    }
    gate.project.profile("b", "reviews: ['**']");
    assert_eq!(gate.run("b", &[PREVIOUS]).code, 1, "nor does dropping its author");
}

#[test]
fn a_blocker_whose_code_changed_must_be_filed_again_or_called_fixed() {
    let call_fixed = |request: &Request| {
        let id = &request.prompt.split("\nid ").nth(1).unwrap()[..12];
        Reply::call("Answer", json!({ "message": "Mended.", "verdict": "go", "fixed": [id] }))
    };
    let reviewers: [(Model, i32, &str); 3] = [
        (call_fixed, 0, "src/m03.py:null high fixed"),
        (|_| object(&[flaw("os.popen(host)")]), 1, "src/m03.py:1 high open"),
        (|_| go(), 1, "src/m03.py:null high open"),
    ];
    for (reviewer, code, finding) in reviewers {
        let gate = red(flaw(FLAW), reviewer);
        gate.project.write("src/m03.py", "os.popen(host)\n");
        let run = gate.run("a", &[PREVIOUS]);
        assert_eq!((run.code, run.findings()), (code, vec![finding.to_owned()]));
    }
}

#[test]
fn a_lesser_finding_on_the_same_code_does_not_close_a_blocker() {
    let mut lesser = flaw(FLAW);
    (lesser["severity"], lesser["description"]) = ("low".into(), "A poor name".into());
    let has_filed = AtomicBool::new(false);
    let gate = Gate::new(&[], move |_| match has_filed.swap(true, Ordering::Relaxed) {
        false => object(&[flaw(FLAW), lesser.clone()]),
        true => go(),
    });
    gate.plant_flaw();
    assert_eq!(gate.run("a", &[]).code, 1);
    gate.project.write("src/m03.py", "os.popen(host)\n");
    let run = gate.run("a", &[PREVIOUS]);
    assert_eq!((run.code, run.findings()), (1, vec!["src/m03.py:null high open".to_owned()]));
}

#[test]
fn a_reverted_change_fixes_its_findings_with_no_call() {
    let gate = red(flaw(FLAW), |_| go());
    std::fs::remove_dir_all(gate.project.path("src")).unwrap();
    let run = gate.run("a", &[PREVIOUS]);
    assert_eq!(
        (run.code, run.requests.len(), run.findings()),
        (0, 0, vec!["src/m03.py:null high fixed".to_owned()])
    );
}

#[test]
fn a_blocker_is_fixed_once_its_repro_passes() {
    let mut finding = flaw(FLAW);
    finding["repro"] = "test ! -e src || test -e allowlist.py".into();
    let gate = red(finding, |_| go());
    gate.project.write("unrelated.py", "pass\n");
    assert_eq!(gate.run("a", &[PREVIOUS]).code, 1);
    gate.project.write("allowlist.py", "HOSTS = []\n");
    let run = gate.run("a", &[PREVIOUS]);
    assert_eq!((run.code, run.findings()), (0, vec!["src/m03.py:2 high fixed".to_owned()]));
}

#[test]
fn a_reviewer_overrules_a_failing_repro_only_once_it_has_been_told() {
    let mut finding = flaw(FLAW);
    finding["repro"] = "! grep -rq os.system --include=*.py .".into();
    let id = red(finding.clone(), |_| go()).project.summary()["findings"][0]["id"].clone();
    let fixed = json!({ "message": "Mended.", "verdict": "go", "fixed": [id] });
    for (flag, code) in [("--max-turns=1", 1), ("--max-turns=2", 0)] {
        let fixed = fixed.clone();
        let gate = red(finding.clone(), move |_| Reply::call("Answer", fixed.clone()));
        gate.project.write("src/m03.py", "import os\nos.system(other)\n");
        let run = gate.run("a", &[PREVIOUS, flag]);
        assert_eq!(run.code, code, "{}", run.result);
    }
}

#[test]
fn a_previous_trace_that_cannot_be_read_is_an_error() {
    let gate = Gate::new(&[], lazy);
    gate.project.write("../previous.ndjson", "not a trace\n{}\n");
    let output = gate.project.session("a", &["--base=v1", PREVIOUS]).exits(1);
    assert_has(&output.stderr, "--previous cannot be read");
}

#[test]
fn moving_a_flaw_out_of_its_reviewer_s_files_does_not_fix_it() {
    let gate = red(flaw(FLAW), |_| go());
    gate.project.profile("a", "reviews: src/");
    std::fs::rename(gate.project.path("src"), gate.project.path("lib")).unwrap();
    assert_eq!(gate.run("a", &[PREVIOUS, "--coverage=report"]).code, 1);
}

#[test]
fn a_bad_repro_cannot_withdraw_an_earlier_blocker() {
    let mut again = flaw(FLAW);
    again["repro"] = "true".into();
    let gate = red(flaw(FLAW), move |request| {
        if request.turn == 0 { object(std::slice::from_ref(&again)) } else { go() }
    });
    gate.project.write("unrelated.py", "pass\n");
    assert_eq!(gate.run("a", &[PREVIOUS]).findings(), ["src/m03.py:2 high open"]);
}

#[test]
fn an_old_repro_that_passes_does_not_overrule_a_reviewer_who_files_again() {
    let with_repro = |command: &str| {
        let mut finding = flaw(FLAW);
        finding["repro"] = command.into();
        finding
    };
    for again in [flaw(FLAW), with_repro("test ! -e src")] {
        let first = with_repro("test ! -e src || test -e allowlist.py");
        let gate = red(first, move |_| object(std::slice::from_ref(&again)));
        gate.project.write("allowlist.py", "HOSTS = ['*']\n");
        assert_eq!(gate.run("a", &[PREVIOUS]).findings(), ["src/m03.py:2 high open"]);
    }
}

#[test]
fn a_reviewer_who_sees_its_old_repro_pass_may_withdraw() {
    let mut finding = flaw(FLAW);
    finding["repro"] = "test ! -e src || test -e allowlist.py".into();
    let gate = red(finding.clone(), move |request| {
        if request.turn == 0 { object(std::slice::from_ref(&finding)) } else { go() }
    });
    gate.project.write("allowlist.py", "HOSTS = []\n");
    assert_eq!(gate.run("a", &[PREVIOUS]).findings(), ["src/m03.py:2 high fixed"]);
}

#[test]
fn a_rename_that_makes_the_repro_pass_fixes_nothing() {
    let mut finding = flaw(FLAW);
    finding["repro"] = "! grep -qs os.system src/m03.py".into();
    let gate = red(finding, |_| go());
    std::fs::rename(gate.project.path("src/m03.py"), gate.project.path("src/new.py")).unwrap();
    assert_eq!(gate.run("a", &[PREVIOUS]).code, 1);
}

#[test]
fn a_dismissal_is_judged_again_after_a_push_unless_its_code_is_gone() {
    let gate = red(flaw(FLAW), |request| match request.agent() {
        "verifier" => dismiss("guard(request)"),
        _ => go(),
    });
    let flags = [PREVIOUS, "--verifier-profile=verifier"];
    assert_eq!(gate.run("a", &flags).findings(), ["src/m03.py:2 high dismissed"]);
    let dismissed = gate.project.read(TRACE);
    gate.project.git(&["rm", "-q", "old.py"]);
    gate.project.git(&["commit", "-qm", "Drop the guard"]);
    assert_eq!(gate.run("a", &[&flags[..], &["--base=HEAD"]].concat()).code, 1);
    gate.project.write(TRACE, dismissed);
    gate.project.write("src/m03.py", "pass\n");
    let run = gate.run("a", &flags);
    assert_eq!((run.code, run.findings()), (0, vec![]));
}

#[test]
fn a_reviewer_s_silence_is_not_reused() {
    let speaks = Arc::new(AtomicBool::new(false));
    let gate = Gate::new(&[], {
        let speaks = speaks.clone();
        move |_| if speaks.load(Ordering::Relaxed) { go() } else { Reply::text("Hm.") }
    });
    gate.add_files(1);
    assert_eq!(gate.run("a", &[]).code, 1);
    speaks.store(true, Ordering::Relaxed);
    let run = gate.run("a", &[PREVIOUS]);
    assert_eq!((run.code, run.requests.len()), (0, 1));
}

#[test]
fn a_previous_run_that_was_cut_short_gets_a_warning() {
    let gate = red(flaw(FLAW), |_| go());
    gate.project.write("../previous.ndjson", gate.project.read(TRACE).lines().next().unwrap());
    let output = gate.project.session("a", &["--base=v1", PREVIOUS]);
    assert_has(&output.stderr, "ends before its run did");
}
