//! A finding's place, its `repro`, the verifier and waivers.

use super::*;

const VERIFIER: &str = "--verifier-profile=verifier";

fn flawed(
    profiles: &[(&str, &str)],
    respond: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Gate {
    let gate = Gate::new(profiles, respond);
    gate.plant_flaw();
    gate
}

fn with(mut finding: Value, key: &str, value: &str) -> Value {
    finding[key] = value.into();
    finding
}

#[test]
fn a_blocker_outranks_its_author_s_go_and_nobody_reconsiders() {
    let gate = flawed(&[("b", "reviews: ['**']"), ("c", "")], |request| {
        let findings = match request.agent() {
            "a" => vec![with(flaw("request.args"), "severity", "low")],
            "b" => vec![flaw(FLAW)],
            _ => vec![],
        };
        Reply::call(
            "Answer",
            json!({ "message": "Fine.", "verdict": "go", "findings": findings, "unverified": "The docs." }),
        )
    });
    let run = gate.run("a,b,c", &[]);
    assert_eq!(
        (run.code, run.requests.len(), run.findings()),
        (1, 3, vec!["src/m03.py:2 high open".to_owned()])
    );
    assert_eq!([&run.vote("a")["verdict"], &run.vote("b")["verdict"]], ["go", "no-go"]);
    assert_eq!(run.vote("c")["unverified"], json!(["The docs."]));
    assert_eq!(gate.run("a,b,c", &["--fail-on=critical"]).code, 0);
}

#[test]
fn a_quote_that_is_not_there_is_sent_back_once_and_never_lost() {
    let second_answers: [(FixedReply, &str); 4] = [
        (|| object(&[flaw(FLAW)]), "src/m03.py:2 high open"),
        (|| object(&[flaw("os.system(typo)")]), "src/m03.py:null high open"),
        (go, "src/m03.py:null high open"),
        (|| Reply::status(400), "src/m03.py:null high open"),
    ];
    for (second, expected) in second_answers {
        let deleted = with(with(flaw("guard(request)"), "file", "old.py"), "severity", "low");
        let gate = flawed(&[], move |request| {
            if request.turn == 0 {
                object(&[flaw("os.system(typo)"), deleted.clone()])
            } else {
                second()
            }
        });
        gate.project.write("old.py", "serve(request)\n");
        let run = gate.run("a", &[]);
        assert_eq!((run.code, run.requests.len()), (1, 2));
        assert_eq!(run.findings(), [expected, "old.py:1 low open"]);
        assert_has(&run.requests[1].results[0].text, "`os.system(typo)` is not in src/m03.py");
    }
}

#[test]
fn a_finding_cannot_quote_an_ignored_file_or_one_outside() {
    let gate = flawed(&[], |_| {
        object(
            &[".env", "../outside", "door/outside"].map(|file| with(flaw("TOKEN"), "file", file)),
        )
    });
    gate.project.write(".gitignore", ".env\n*.ndjson\n");
    gate.project.write(".env", "TOKEN heron\n");
    gate.project.write("../outside", "TOKEN heron\n");
    std::os::unix::fs::symlink("..", gate.project.path("door")).unwrap();
    assert_eq!(gate.run("a", &[]).code, 1);
    assert!(!gate.project.read(TRACE).contains("heron"));
}

#[test]
fn a_reproduced_blocker_goes_to_no_verifier_and_leaves_the_checkout_alone() {
    let repro = "touch cache; ! grep -rq os.system --include=*.py .";
    let gate = flawed(&[], move |_| object(&[with(flaw(FLAW), "repro", repro)]));
    let run = gate.run("a", &[VERIFIER]);
    let repro = &run.result["findings"][0]["repro"];
    assert_eq!((run.code, run.requests.len()), (1, 1));
    assert_eq!([&repro["head"]["exit_code"], &repro["base"]["exit_code"]], [1, 0]);
    assert!(!gate.project.path("cache").exists());
}

#[test]
fn a_repro_is_held_to_its_author_s_grants() {
    for tools in ["Read", "Bash(git diff:*)"] {
        let front_matter = format!("reviews: ['**']\ntools: {tools}");
        let gate = flawed(&[("a", &front_matter)], |_| {
            object(&[with(flaw(FLAW), "repro", "test ! -e src")])
        });
        let run = gate.run("a", &[]);
        assert_eq!(
            (run.code, &run.result["findings"][0]["repro"]["head"]["exit_code"]),
            (1, &Value::Null)
        );
    }
}

#[test]
fn a_repro_that_passes_is_sent_back_and_may_be_withdrawn() {
    let passing = || object(&[with(flaw(FLAW), "repro", "true")]);
    let run =
        flawed(&[], move |request| if request.turn == 0 { passing() } else { go() }).run("a", &[]);
    assert_eq!((run.code, run.findings()), (0, vec!["src/m03.py:2 high dismissed".to_owned()]));
    let run = flawed(&[], move |_| passing()).run("a", &[]);
    assert_eq!((run.code, run.requests.len()), (1, 2));
}

#[test]
fn only_a_dismissal_with_a_real_quote_lifts_a_blocker() {
    let verifiers: [(FixedReply, i32); 5] = [
        (|| dismiss("guard(request)"), 0),
        (|| dismiss("sanitize(request)"), 1),
        (|| Reply::call("Judge", json!({ "result": "confirmed", "reason": "It is so." })), 1),
        (|| Reply::text("It is fine."), 1),
        (|| Reply::status(400), 1),
    ];
    for (verifier, code) in verifiers {
        let gate = flawed(
            &[],
            move |request| if request.offers("Judge") { verifier() } else { lazy(request) },
        );
        let run = gate.run("a", &[VERIFIER]);
        assert_eq!(run.code, code, "{}", run.result);
        assert_eq!(
            run.vote("a")["notes"].to_string().contains("its no-go counts as go"),
            code == 0
        );
        assert_eq!(run.result["votes"].as_array().unwrap().len(), 1, "the verifier has no vote");
    }
}

#[test]
fn a_no_go_with_no_blocker_is_never_lifted() {
    let gate = flawed(&[], |_| object(&[with(flaw(FLAW), "severity", "medium")]));
    let waive = format!("--waive={}", gate.run("a", &[]).id());
    assert_eq!(gate.run("a", &[&waive]).code, 1);
}

#[test]
fn a_waiver_follows_its_code_and_counts_under_config_ref_only_once_merged() {
    let gate = flawed(&[], lazy);
    let id = gate.run("a", &[]).id().to_owned();
    gate.project.write("src/m03.py", format!("{}{FLAW}\n", source(3)));
    gate.project.write(
        ".convene-allow",
        format!("\u{feff}finding {id} An admin tool.\r\nfinding 0123456789ab Gone.\r\n"),
    );
    let run = gate.run("a", &[]);
    assert_eq!((run.code, run.findings()), (0, vec!["src/m03.py:21 high waived".to_owned()]));
    assert_has(&run.result["flags"].to_string(), "match no finding of this run: 0123456789ab.");
    assert_eq!(gate.run("a", &["--config-ref=v1"]).code, 1);
}

#[test]
fn neither_another_finding_nor_a_malformed_one_erases_a_blocker() {
    let other = json!({ "file": "src/m03.py", "quote": "import os", "severity": "high", "description": "Unused." });
    let gate = flawed(&[], move |request| match request.turn {
        0 => object(&[
            flaw("os.system(typo)"),
            json!({ "severity": "low", "description": "A nit." }),
        ]),
        _ => object(std::slice::from_ref(&other)),
    });
    assert_eq!(
        gate.run("a", &[]).findings(),
        ["src/m03.py:null high open", "src/m03.py:1 high open", ":null low open"]
    );
}

#[test]
fn a_file_that_a_reviewer_may_not_read_is_neither_sent_nor_quoted() {
    let profile = "reviews: ['**']\ndisallowedTools: Read(src/**)";
    let gate = flawed(&[("a", profile)], |_| object(&[flaw("os.system(")]));
    gate.project.write("new.py", "pass\n");
    assert_eq!(gate.run("a", &[]).result["coverage"]["uncovered"], json!(["src/m03.py"]));
    assert!(!gate.project.read(TRACE).contains("request.args"));
}

#[test]
fn a_dismissal_does_not_outlive_the_code_that_it_quoted() {
    let gate = flawed(&[], |request| match request.offers("Judge") {
        true => dismiss("guard(request)\nserve(request)\nlog()"),
        false => lazy(request),
    });
    gate.project.write("old.py", "guard(request)\nserve(request)\nlog()\n");
    assert_eq!(gate.run("a", &[VERIFIER]).code, 0);
    let whole = gate.project.read(TRACE);
    gate.project.cut_trace(&whole, whole.lines().count() - 1);
    gate.project.write("old.py", "serve(request)\n");
    gate.project.convene(&["resume", TRACE]).exits(1);
}

#[test]
fn the_verifier_is_shown_each_place_that_its_dismissal_would_clear() {
    let gate = Gate::new(&[], |request| match request.agent() {
        "verifier" if request.prompt.contains("from_the_user") => dismiss("("),
        "verifier" => dismiss("guard(request)"),
        _ => object(&[with(flaw(FLAW), "line", "2"), with(flaw(FLAW), "line", "103")]),
    });
    let filler = "pass\n".repeat(100);
    gate.project.write("src/m03.py", format!("from_the_user()\n{FLAW}\n{filler}{FLAW}\n"));
    let run = gate.run("a", &[VERIFIER]);
    assert_eq!((run.code, run.findings()), (1, vec!["src/m03.py:2 high open".to_owned()]));
    assert_has(&run.requests[1].prompt, "This code stands at the lines 2, 103.");
}

#[test]
fn a_blocker_in_an_answer_that_is_refused_or_in_prose_is_kept() {
    for first in [
        json!({ "verdict": "no-go", "findings": [flaw(FLAW)] }),
        json!({ "message": "Bad.", "verdict": "reject", "findings": [flaw(FLAW)] }),
        json!({ "message": "Fine.", "verdict": "go", "findings": "Critical: a shell injection" }),
    ] {
        let gate = flawed(&[], move |request| match request.turn {
            0 if request.prompt.contains(&format!("+{FLAW}")) => {
                Reply::call("Answer", first.clone())
            }
            _ => go(),
        });
        for size in ["--part-size=40kB", "--part-size=600"] {
            let run = gate.run("a", &[size]);
            assert_eq!((run.code, &run.result["findings"][0]["blocker"]), (1, &json!(true)));
        }
    }
}
