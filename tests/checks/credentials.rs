//! Where the credentials check looks. Which values it takes for secrets is tested beside it.

use serde_json::Value;

use super::{NONE, findings, listed, release, run, run_in};
use crate::support::{project::Project, team::assert_has};

const CHECK: &str = "credentials";

/// Made at run time, so that no scanner finds it in this file.
fn token(seed: char) -> String {
    format!("ghp_{seed}7Lm2Xv9Rt4Kw8Zb3Nc6Hd1Fg5Js0Py7Ua2E")
}

fn since(base: &str) -> Project {
    let mut project = Project::new();
    project.set_env("CONVENE_BASE", base);
    project
}

fn first_result(project: &Project) -> Value {
    run(project, CHECK).json()["runs"][0]["results"][0].take()
}

#[test]
fn a_token_that_was_removed_still_blocks_under_the_same_snippet() {
    let project = since("v1");
    release(&project, "v1", &[]);
    release(&project, "", &[("x.env", &token('a'))]);
    let commit = project.git(&["rev-parse", "--short=10", "HEAD"]);
    let present = first_result(&project);
    project.git(&["rm", "-q", "x.env"]);
    project.commit("Remove it");

    let output = run(&project, CHECK);
    assert_eq!(listed(&output), ["error credential x.env"]);
    assert_has(&output.stdout, &format!("added in commit {commit}"));
    assert!(!output.to_string().contains("7Lm2"));
    let snippet = "/locations/0/physicalLocation/region/snippet/text";
    assert_eq!(first_result(&project).pointer(snippet).unwrap(), present.pointer(snippet).unwrap());

    project.write(".convene-allow", "credentials *.env\n");
    assert_eq!(findings(&project, CHECK), NONE);
}

#[test]
fn neither_a_side_branch_nor_a_merge_hides_a_token() {
    let project = since("v1");
    release(&project, "v1", &[]);
    project.git(&["checkout", "-qb", "side"]);
    release(&project, "", &[("app/side", &token('a'))]);
    project.git(&["checkout", "-q", "main"]);
    project.git(&["merge", "-q", "--no-commit", "--no-ff", "-s", "ours", "side"]);
    release(&project, "", &[("app/merged", &token('b'))]);
    release(&project, "", &[("app/merged", "")]);
    let expected = ["error credential app/merged", "error credential app/side"];
    assert_eq!(findings(&project, CHECK), expected);
    assert_eq!(listed(&run_in(&project, "app", CHECK)), expected);
}

#[test]
fn only_a_secret_that_the_base_lacks_blocks() {
    let project = since("v1");
    let pem =
        |body: &str| format!("-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n");
    release(
        &project,
        "v1",
        &[("old", &token('a')), ("a", &token('b')), ("k.pem", &pem("PASTE IT"))],
    );
    project.git(&["mv", "a", "b"]);
    let body = token('c')[4..].repeat(2);
    release(&project, "", &[("old", &format!("\n  {}", token('a'))), ("k.pem", &pem(&body))]);
    assert_eq!(findings(&project, CHECK), ["error credential k.pem:2", "warning credential b:1"]);
}

#[test]
fn what_is_committed_staged_or_untracked_counts_whatever_the_working_tree_shows() {
    for mut project in [Project::new(), since("v1")] {
        release(&project, "v1", &[]);
        release(&project, "", &[("committed", &token('a')), ("deleted", &token('b'))]);
        project.write("staged", token('c'));
        project.git(&["add", "staged"]);
        std::fs::remove_file(project.path("deleted")).unwrap();
        for (path, text) in [("committed", ""), ("staged", ""), ("untracked", &token('d'))] {
            project.write(path, text);
        }
        project.set_env("GIT_DIR", "/nowhere");
        let found =
            findings(&project, CHECK).join(" ").replace("error credential ", "").replace(":1", "");
        assert_eq!(found, "committed deleted staged untracked");
    }
}

#[test]
fn no_attribute_encoding_or_sparse_checkout_hides_a_token() {
    for project in [Project::new(), since("v1")] {
        release(&project, "v1", &[]);
        let utf16 =
            |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        project.write("app/marked", utf16(format!("\u{feff}# Ours\r\n{}", token('a'))));
        project.write("app/recoded", utf16(token('b')));
        project.write("app/line\nbreak", format!("\0\n{}", token('c')));
        let attributes = "* -diff\nrecoded working-tree-encoding=UTF-16LE\n";
        release(&project, "", &[(".gitattributes", attributes), ("left-out/key", &token('d'))]);
        project.git(&["sparse-checkout", "set", "app"]);
        assert_eq!(
            findings(&project, CHECK).join(" ").replace("error credential ", ""),
            "app/line%0Abreak:2 app/marked:2 app/recoded:1 left-out/key:1"
        );
    }
}
