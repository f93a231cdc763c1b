//! What all the checks share: the files that they see, the allowlist, and how they fail.

use super::{NONE, findings, listed, release, run, run_in};
use crate::support::project::Project;

const CHECKS: [&str; 5] = ["versions", "changelog", "lock-file", "leftovers", "conflict-markers"];

fn marker() -> String {
    format!("{} ours\n", "<".repeat(7))
}

fn places(findings: Vec<String>) -> Vec<String> {
    findings.iter().map(|it| it.replace("error conflict-marker ", "")).collect()
}

#[test]
fn no_name_attribute_encoding_or_sparse_checkout_hides_a_file() {
    let mut project = Project::new();
    for name in ["-dash", ".env", "left-out/a", "line\n1:break", "é b"] {
        project.write(name, format!("\0\n{}", marker()));
    }
    let text = format!("\u{feff}# Ours\r\n{}", marker());
    project.write("wide", text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    project.commit("Add them");
    project.git(&["sparse-checkout", "set", "other"]);
    project.write(".gitignore", ".env\n");
    project.write(".gitattributes", "* binary\n");
    project.write("untracked", marker());
    let expected = [
        "-dash:2",
        ".env:2",
        "left-out/a:2",
        "line%0A1%3Abreak:2",
        "untracked:1",
        "wide:2",
        "%C3%A9%20b:2",
    ];
    assert_eq!(places(findings(&project, "leftovers")), expected);
    project.set_env("CONVENE_BASE", "HEAD^");
    assert_eq!(places(findings(&project, "leftovers")), expected);
}

#[test]
fn a_check_covers_its_directory_and_the_lines_changed_since_the_base() {
    let mut project = Project::new();
    release(&project, "", &[("a/old", &marker()), ("b/title.md", "Heading\n=======\n")]);
    project.write("a/old", marker() + "text\n" + &">".repeat(7));
    assert_eq!(listed(&run_in(&project, "b", "conflict-markers")), NONE);
    assert_eq!(places(listed(&run_in(&project, "a", "conflict-markers"))), ["a/old:1", "a/old:3"]);
    project.set_env("CONVENE_BASE", "HEAD");
    assert_eq!(places(findings(&project, "conflict-markers")), ["a/old:3"]);
}

#[test]
fn the_allowlist_takes_globs_folders_and_lines_for_one_check_each() {
    let project = Project::new();
    for name in ["deep/er/a", "b.txt", "c (1)", "d", "セ.md"] {
        project.write(name, marker().repeat(2));
    }
    let rules = "\u{feff}leftovers deep/\r\nleftovers *.txt # meant\nconflict-markers c (1):2\n\
        changelog d\nconflict-markers セ.md\nfinding 0123abcd d\n";
    project.write(".convene-allow", rules);
    let output = run(&project, "leftovers");
    assert_eq!(places(listed(&output)), ["c%20%281%29:1", "d:1", "d:2"]);
    assert!(output.stderr.contains("Accepted by .convene-allow: 7."), "{output}");
}

#[test]
fn a_check_that_cannot_read_the_repository_gives_no_vote() {
    let mut lost_base = Project::new();
    lost_base.set_env("CONVENE_BASE", "nowhere");
    let broken_index = Project::new();
    broken_index.write(".git/index", "junk");
    for project in [Project::plain(), lost_base, broken_index] {
        for name in CHECKS {
            assert_eq!(run(&project, name).exits(5).stdout, "", "{name}");
        }
    }
}

#[test]
fn the_shipped_session_names_a_finding_and_a_pull_request_cannot_allow_its_own() {
    let project = Project::new();
    let gate = ["facilitate", "sessions/release-checks"];
    project.write(".claude/agents/changelog.md", "A model that only shares a check's name.");
    project.convene(&gate).exits(0);
    release(&project, "", &[("src/a b.py", "x = 1\nbreakpoint()\n")]);
    let output = project.convene(&gate).exits(1);
    assert!(output.stdout.contains("src/a b.py:2"), "{output}");
    release(&project, "", &[(".convene-allow", "leftovers src/\n")]);
    project.convene(&gate).exits(0);
    project.convene(&[&gate[..], &["--config-ref=HEAD^"]].concat()).exits(1);
}

#[test]
fn a_run_that_was_stored_with_the_scripts_of_0_1_0_replays_and_resumes() {
    let stored = Project::checkout().join("tests/fixtures/checks-0.1.0/release-checks.ndjson");
    let stored = std::fs::read_to_string(stored).unwrap();
    let before_any_answer: String = stored.split_inclusive('\n').take(7).collect();
    for (notes, code) in [(String::new(), 0), (marker(), 1)] {
        let project = Project::new();
        release(&project, "", &[("notes", &notes)]);
        project.write("../whole.ndjson", &stored);
        project.write("../killed.ndjson", &before_any_answer);
        project.convene(&["replay", "../whole.ndjson"]).exits(code);
        let resumed = project.convene(&["resume", "../killed.ndjson"]).exits(code);
        assert_eq!(resumed.stdout.contains("notes:1"), code == 1, "{resumed}");
    }
}

#[test]
fn the_scripts_that_init_wrote_in_0_1_0_still_run() {
    let project = Project::new();
    for file in ["conflict-markers.md", "conflict-markers.sh", "lib.sh"] {
        let written = Project::checkout().join("tests/fixtures/checks-0.1.0/init/agents/checks");
        project.write(&format!("agents/checks/{file}"), std::fs::read(written.join(file)).unwrap());
    }
    let gate =
        ["facilitate", "sessions/release-checks", "--agent-profiles=checks/conflict-markers"];
    let output = project.convene(&[&gate[..], &["--output=../trace.ndjson"]].concat()).exits(0);
    assert!(output.stdout.contains("No conflict markers in the whole tree."), "{output}");
    project.write("notes", marker());
    project.convene(&["replay", "../trace.ndjson"]).exits(1);
}
