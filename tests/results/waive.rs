//! `convene waive`.

use std::fs;

use insta::assert_snapshot;

use super::{SCRIPT, changed, first_id, linted, review};
use crate::support::{
    project::{Output, Project},
    team::assert_has,
};

const FILE: &str = ".convene-allow";

fn waive(project: &Project, args: &[&str]) -> Output {
    project.convene(&[&["waive", "trace.ndjson"], args].concat())
}

fn red() -> (Project, String) {
    let project = linted(2);
    project.session("lint", &[]).exits(1);
    let id = first_id(&project);
    (project, id)
}

#[test]
fn a_waiver_from_a_subfolder_turns_the_next_run_green_and_stays_in_its_result() {
    let project = changed();
    review(&project, SCRIPT, &[]).exits(1);
    let id = first_id(&project);
    let args =
        ["waive", "../trace.ndjson", &id.to_uppercase(), "--reason", "Only we set the host."];
    project.finish(project.command(&args).current_dir(project.path("src"))).exits(0);
    assert_eq!(project.read(FILE), format!("finding {id} Only we set the host.\n"));
    assert_snapshot!("waived", review(&project, SCRIPT, &[]).exits(0).result());
}

#[test]
fn a_baseline_repeats_no_line() {
    let (project, id) = red();
    waive(&project, &[&id, &id, "--reason=First."]).exits(0);
    let output = waive(&project, &["--all", "--reason=Baseline."]).exits(0);
    assert_snapshot!(output.stdout, @r"
    Added 1 waiver to .convene-allow. Commit it.
    .convene-allow already had 1 such waiver.
    ");
    assert_eq!(project.read(FILE).lines().count(), 2);
    project.session("lint", &[]).exits(0);
    assert_has(&waive(&project, &["--all", "--reason=Again."]).exits(0).stdout, "nothing to waive");
}

#[test]
fn the_file_keeps_its_bytes_its_encoding_and_its_line_ends() {
    let (project, id) = red();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let line = format!("finding {id} café");
    let latin = [&line.as_bytes()[..line.len() - 2], b"\xe9\n"].concat();
    for (before, added) in [
        (b"credentials a.txt".to_vec(), format!("\n{line}\n").into_bytes()),
        ("\u{feff}# ours\r\n".into(), format!("{line}\r\n").into_bytes()),
        (b"# ours\r".to_vec(), format!("{line}\r").into_bytes()),
        (utf16("\u{feff}# ours\r\n"), utf16(&format!("{line}\r\n"))),
        (b"# na\xefve\n".to_vec(), latin),
        (["# 日本".as_bytes(), b"\xff\n"].concat(), format!("{line}\n").into_bytes()),
    ] {
        project.write(FILE, &before);
        for _ in 0..2 {
            waive(&project, &[&id, "--reason=café"]).exits(0);
            assert_eq!(fs::read(project.path(FILE)).unwrap(), [&before[..], &added].concat());
        }
    }
    project.write(FILE, b"# na\xefve\n");
    assert_has(&waive(&project, &[&id, "--reason=日本"]).exits(1).stderr, "save the file as UTF-8");
    assert_eq!(fs::read(project.path(FILE)).unwrap(), b"# na\xefve\n");
}

#[test]
fn nothing_breaks_out_of_its_line() {
    let (project, id) = red();
    waive(&project, &[&id, "--reason=a\nfinding b c\rd\u{2028}e\x1b"]).exits(0);
    assert_eq!(project.read(FILE), format!("finding {id} a finding b c d e\\u{{1b}}\n"));
    waive(&project, &[&id, "--reason= \n"]).exits(2);

    fs::remove_file(project.path(FILE)).unwrap();
    project.write("trace.ndjson", project.read("trace.ndjson").replace(&id, r"x y\ncredentials *"));
    assert_has(&waive(&project, &["--all", "--reason=z"]).exits(1).stderr, "is no id");
    assert!(!project.path(FILE).exists());
}

#[test]
fn a_link_is_never_followed() {
    let (project, id) = red();
    for target in ["README.md", "missing.txt"] {
        std::os::unix::fs::symlink(target, project.path(FILE)).unwrap();
        assert_has(&waive(&project, &[&id, "--reason=x"]).exits(1).stderr, "is a link");
        fs::remove_file(project.path(FILE)).unwrap();
    }
    assert!(project.read("README.md") == "# Demo\n" && !project.path("missing.txt").exists());
}

#[test]
fn an_unknown_id_gets_a_suggestion_and_nothing_is_written() {
    let (project, id) = red();
    let output = waive(&project, &[&id, &id[..9], "--reason=x"]).exits(1);
    assert_has(
        &output.stderr,
        &format!("has no finding `{}`\nhint: did you mean `{id}`?", &id[..9]),
    );
    assert!(!project.path(FILE).exists());
    waive(&project, &["--reason=x"]).exits(2);
}

#[test]
fn no_waiver_is_advised_where_the_exit_code_may_be_a_crash() {
    let project = linted(1);
    project.write("agents/lint.md", project.read("agents/lint.md").replace("exit 1", "exit 2"));
    let futile = "No waiver lifts the no-go of lint";
    let output = project.session("lint", &[]).exits(1);
    assert!(output.stdout.contains(futile) && !output.stdout.contains("To accept"), "{output}");
    assert_has(&waive(&project, &["--all", "--reason=x"]).exits(0).stdout, futile);
    assert_has(&project.session("lint", &[]).exits(1).stdout, futile);
}

#[test]
fn a_waiver_file_in_the_repository_is_read_from_the_config_ref() {
    let (project, id) = red();
    let run = |file: &str| project.session("lint", &["--config-ref=HEAD", "--waiver-file", file]);
    let lines = format!("finding {id} First.\r\n");
    project.write("../waivers", &lines);
    assert_has(&run("../waivers").stdout, "waived: First.");
    project.write("waivers", &lines);
    assert_has(&run("waivers").exits(1).stderr, "not in the revision");
    project.write("../waivers", format!("\nfinding {id}\n"));
    assert_has(&run("../waivers").exits(1).stderr, "waivers:2: this waiver has no reason");
}

#[test]
fn a_baseline_of_a_warning_does_not_accept_a_later_blocker_on_its_line() {
    let project = linted(1);
    let lint = |level: &str| {
        let command = format!("echo 'data.txt:1: {level}: bad'");
        project.profile("lint", &format!("findings: lines\ncommand: |\n  {command}"));
        project.session("lint", &[])
    };
    lint("warning").exits(0);
    waive(&project, &["--all", "--reason=Baseline."]).exits(0);
    assert!(project.read(FILE).ends_with(" Baseline. (up to medium)\n"));
    assert_has(&lint("warning").exits(0).stdout, "waived");
    lint("error").exits(1);
    waive(&project, &["--all", "--reason=Known."]).exits(0);
    lint("error").exits(0);
}

#[test]
fn a_dismissed_finding_on_the_same_lines_does_not_widen_a_waiver() {
    let project = changed();
    let script = r#"
security:
  - Answer:
      message: Two.
      verdict: go
      findings:
        - {file: src/app.py, quote: "db.run('select ' + name)", severity: low, description: A vague name.}
        - {file: src/app.py, quote: "db.run('select ' + name)", severity: high, description: It runs input.}
logic: [Answer: {message: Fine., verdict: go}]
verifier:
  - Judge: {result: dismissed, reason: It is escaped., file: src/app.py, quote: name = escape(name)}
"#;
    review(&project, script, &[]).exits(0);
    waive(&project, &["--all", "--reason=Fine."]).exits(0);
    assert!(project.read(FILE).ends_with(" Fine. (up to low)\n"));
}
