//! The result of a review as text, Markdown, JSON, JUnit and annotations.

use insta::assert_snapshot;

use super::{
    ALL_GO, APP, SCRIPT, annotations, changed, first_id, in_github_actions, linted, masked, review,
};
use crate::support::{project::Project, team::assert_has};

#[test]
fn every_format_tells_the_same_findings() {
    let mut project = changed();
    in_github_actions(&mut project);
    let output = review(&project, SCRIPT, &["--junit=out/junit.xml"]).exits(1);
    let (markdown, junit) = (project.read("../step.md"), project.read("out/junit.xml"));
    let annotations = annotations(&output).join("\n");
    assert_snapshot!("text", output.result());
    assert_snapshot!("markdown", masked(&markdown));
    assert_snapshot!("junit", masked(&junit));
    assert_snapshot!("annotations", annotations);

    let json = review(&project, SCRIPT, &["--format=json"]).json();
    let findings = json["findings"].as_array().unwrap();
    assert_eq!((findings.len(), &json["base"]["name"]), (3, &"v1".into()));
    for id in findings.iter().map(|finding| finding["id"].as_str().unwrap()) {
        assert!(output.stdout.contains(id) && markdown.contains(id));
        assert_eq!((junit.matches(id).count(), annotations.matches(id).count()), (1, 1));
    }
}

#[test]
fn a_green_review_says_what_it_left_out_and_keeps_a_go_whole() {
    let mut project = changed();
    in_github_actions(&mut project);
    let words = format!("{}But I could not run it.", "It looks right. ".repeat(12));
    let output = review(&project, &ALL_GO.replacen("Fine.", &words, 1), &[]).exits(0);
    assert_snapshot!("green", output.result());
    assert_has(&project.read("../step.md"), &words);
    let gap =
        "::warning title=convene::Only 9 of 11 changed lines sent to a reviewer who answered.";
    assert_eq!(annotations(&output), [gap]);
}

#[test]
fn after_a_push_each_finding_is_new_standing_or_fixed() {
    let project = changed();
    review(&project, SCRIPT, &[]).exits(1);
    std::fs::rename(project.path("trace.ndjson"), project.path("before.ndjson")).unwrap();
    project.write("src/app.py", APP.replace("len(host) / 0", "eval(host)"));
    project.commit("Mend one, and break another");
    let script = "
security: [Answer: {message: It stands., verdict: no-go}]
logic:
  - Answer:
      message: Worse.
      verdict: go
      findings: [{file: src/app.py, quote: import os, severity: low, description: It is unused.}]
verifier:
  - Judge: {result: dismissed, reason: It is still escaped., file: src/app.py, quote: name = escape(name)}
";
    assert_snapshot!("push", review(&project, script, &["--previous=before.ndjson"]).result());
}

#[test]
fn a_checks_findings_are_not_repeated_as_its_output() {
    let mut project = linted(2);
    in_github_actions(&mut project);
    let output = project.session("lint", &["--junit=junit.xml"]).exits(1);
    assert_snapshot!("check", output.result());
    for text in [&output.stdout, &project.read("../step.md"), &annotations(&output).join("\n")] {
        assert_eq!(text.matches("bad line0").count(), 1, "{text}");
    }
    assert_has(&project.read("junit.xml"), r#"<failure message="2 blockers. Try --fix.">"#);
}

#[test]
fn thousands_of_findings_flood_nothing() {
    let mut project = linted(3_000);
    in_github_actions(&mut project);
    let output = project.session("lint", &["--junit=junit.xml"]).exits(1);
    let said =
        "Not listed: 2975 of 3000 blockers. To see all: `convene trace findings trace.ndjson`";
    for text in
        [&output.stdout, &output.stderr, &project.read("../step.md"), &project.read("junit.xml")]
    {
        assert_has(text, said);
        assert!(text.len() < 20_000, "{text}");
    }
    let all = project.convene(&["trace", "findings", "trace.ndjson"]).exits(0);
    assert_eq!(all.stdout.matches("error: bad").count(), 3_000);
}

#[test]
fn an_annotation_is_placed_from_the_root_and_only_on_lines_of_the_head() {
    let mut project = changed();
    in_github_actions(&mut project);
    project.write("README.md", "");
    let script = "
logic:
  - Answer:
      message: See app.py:6.
      verdict: no-go
      findings:
        - {file: app.py, quote: return len(host) / 0, severity: high, description: Zero.}
        - {file: README.md, quote: '# Demo', severity: low, description: The title is gone.}
";
    project.write("src/script.yaml", script);
    let args = project.session_args("logic", &["--model=script:script.yaml", "--base=v1"]);
    let output = project.finish(project.command(&[]).args(args).current_dir(project.path("src")));
    assert_snapshot!("subfolder", annotations(&output).join("\n"));
}

#[test]
fn a_models_words_stay_text() {
    let mut project = changed();
    in_github_actions(&mut project);
    let words = r#""x\n::add-mask::y\n```\n<b>@me</b> ##[group] \e[2J ]]>""#;
    let script = format!(
        "security: [Answer: {{message: No., verdict: no-go, unverified: {words}, findings: [{{file: \
         src/app.py, quote: import os, severity: high, description: {words}, fix: {words}}}]}}]\n\
         logic: [Answer: {{message: Fine., verdict: go}}]\n\
         verifier: [Judge: {{result: confirmed, reason: {words}}}]"
    );
    let output = review(&project, &script, &["--junit=out/junit.xml"]).exits(1);
    let verbs =
        ["findings", "why"].map(|verb| project.convene(&["trace", verb, "trace.ndjson"]).stdout);
    let log = [output.stdout, output.stderr, verbs.concat()].concat();
    assert!(!log.contains("##[") && !log.contains('\x1b'), "{log}");
    assert_eq!(log.lines().filter(|line| line.trim_start().starts_with("::")).count(), 2, "{log}");
    assert!(!project.read("out/junit.xml").contains("<b>"));
}

#[test]
fn the_advice_to_waive_fits_where_the_waiver_is_read() {
    let project = changed();
    project.write("script.yaml", SCRIPT);
    project.git(&["add", "-f", "script.yaml"]);
    project.commit("Add the script, which is read from the same revision");
    let pinned = review(&project, SCRIPT, &["--config-ref=HEAD"]).exits(1);
    let id = first_id(&project);
    assert_has(&pinned.stdout, "a waiver counts only once it is merged");
    let waived = project.convene(&["waive", "trace.ndjson", &id, "--reason=Ours."]).exits(0);
    assert_has(&waived.stdout, "a waiver counts only once it is merged");
    review(&project, SCRIPT, &["--config-ref=HEAD"]).exits(1);

    std::fs::remove_file(project.path(".convene-allow")).unwrap();
    let streamed = review(&project, SCRIPT, &["--output", "-"]).exits(1);
    assert_has(
        &streamed.stderr,
        &format!("add this line to .convene-allow:\n  finding {id} REASON"),
    );

    let (elsewhere, other) = (Project::new(), linted(1));
    let (root, profiles) = (other.root().display(), other.path("agents"));
    let flags = [&format!("--cwd={root}")[..], "--profiles-dir", profiles.to_str().unwrap()];
    let output = elsewhere.finish(elsewhere.command(&[]).args(other.session_args("lint", &flags)));
    assert_has(&output.stdout, &format!("cd {root} && convene waive [ROOT]/trace.ndjson "));
}
