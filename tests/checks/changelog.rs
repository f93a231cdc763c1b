use super::{NONE, findings, listed, package_json, release, run, run_in};
use crate::support::project::Project;

const FIRST: &str = "## 1.0.0\n- The start.\n";

/// A package whose version 1.0.0 was released with an entry.
fn project() -> Project {
    let project = Project::new();
    project.write("package.json", package_json("kite", "1.0.0"));
    release(
        &project,
        "v1.0.0",
        &[("CHANGELOG.md", FIRST), ("CHANGELOG-0.x.md", "## 0.1.0\n- Old.\n")],
    );
    project.write("package.json", package_json("kite", "1.1.0"));
    project
}

#[test]
fn a_tagged_version_needs_a_finished_entry() {
    for (file, entry, expected) in [
        ("CHANGELOG.md", "## 1.1.0\n- New.\n", None),
        ("docs/release-notes/1.1.0.md", "New.\n", None),
        ("CHANGELOG.md", "## Unreleased\n- New.\n", Some("changelog-missing package.json:2")),
        (
            "CHANGELOG.md",
            "## 1.1.0 (Unreleased)\n- New.\n",
            Some("changelog-unreleased CHANGELOG.md:1"),
        ),
        ("CHANGELOG.md", "## 1.1.0\n### Added\n", Some("changelog-empty CHANGELOG.md:1")),
        ("CHANGELOG-0.x.md", "## 1.1.0\n- New.\n", Some("changelog-misplaced CHANGELOG-0.x.md:1")),
    ] {
        let project = project();
        let earlier = if file == "CHANGELOG.md" { FIRST } else { "" };
        release(&project, "v1.1.0", &[(file, &format!("{entry}{earlier}"))]);
        let expected = Vec::from_iter(expected.map(|finding| format!("error {finding}")));
        assert_eq!(findings(&project, "changelog"), expected, "{entry}");
    }
}

#[test]
fn a_changelog_that_is_not_kept_blocks_nothing() {
    let project = project();
    release(&project, "v1.1.0", &[]);
    release(&project, "v1.2.0", &[("package.json", &package_json("kite", "1.2.0"))]);
    assert_eq!(findings(&project, "changelog"), ["warning changelog-missing package.json:2"]);
    project.git(&["rm", "-q", "CHANGELOG.md", "CHANGELOG-0.x.md"]);
    run(&project, "changelog").exits(77);
}

#[test]
fn an_entry_that_a_tool_left_empty_only_warns() {
    let project = project();
    let entry = "## [1.1.0](https://a.example/compare/v1.0.0...v1.1.0)\n";
    release(&project, "v1.1.0", &[("CHANGELOG.md", &format!("{entry}{FIRST}"))]);
    assert_eq!(findings(&project, "changelog"), ["warning changelog-empty CHANGELOG.md:1"]);
}

#[test]
fn between_releases_only_a_new_version_is_judged() {
    let mut project = project();
    project.commit("Raise the version");
    assert_eq!(findings(&project, "changelog"), ["error changelog-missing package.json:2"]);
    project.write("CHANGELOG.md", format!("## Unreleased\n- New.\n{FIRST}"));
    assert_eq!(findings(&project, "changelog"), ["warning changelog-missing package.json:2"]);
    project.set_env("CONVENE_BASE", "HEAD");
    run(&project, "changelog").exits(77);
    for manifest in [&package_json("kite", "1.2.0-dev"), r#"{"private": true, "version": "1.2.0"}"#]
    {
        project.write("package.json", manifest);
        run(&project, "changelog").exits(77);
    }
}

#[test]
fn the_entry_must_be_for_the_package_that_is_released() {
    let project = Project::new();
    project.write("a/package.json", package_json("a", "1.1.0"));
    project.write("b/package.json", package_json("b", "1.1.0"));
    release(&project, "a@1.1.0", &[("CHANGELOG.md", "## b 1.1.0\n- New.\n## a 1.0.0\n- Old.\n")]);
    assert_eq!(findings(&project, "changelog"), ["error changelog-missing a/package.json:2"]);
    assert_eq!(listed(&run_in(&project, "b", "changelog")), NONE);
    release(&project, "b@1.1.0", &[("b/CHANGELOG.md", FIRST)]);
    assert_eq!(findings(&project, "changelog"), ["error changelog-missing b/package.json:2"]);
}

#[test]
fn a_changelog_that_was_emptied_is_still_kept() {
    let project = project();
    release(&project, "v1.1.0", &[("CHANGELOG.md", "\n"), ("CHANGELOG-0.x.md", "\n")]);
    assert_eq!(findings(&project, "changelog"), ["error changelog-missing package.json:2"]);
}
