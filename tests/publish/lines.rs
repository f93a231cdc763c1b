//! Which lines a finding is put on.

use super::{ADDED, BEFORE, INJECTION, Pull, SERVICES, Service, remarks, writes};
use crate::support::team::assert_has;

#[test]
fn added_deleted_unchanged_and_renamed_lines_each_get_their_place() {
    for service in SERVICES {
        let pull = Pull::open(service);
        pull.project.git(&["mv", "net.py", "tools.py"]);
        for name in ["a.txt", "b.txt", "c.txt"] {
            pull.project.write(name, "filler\n");
        }
        pull.push("tools.py", &[&BEFORE.replace("import os\n", ""), ADDED].concat());
        let script = remarks(&[
            ("tools.py", "import os"),
            ("tools.py", "import subprocess"),
            ("tools.py", "TIMEOUT = 5\n\n\ndef is_allowed(host):"),
            ("tools.py", "def ping(host):"),
            ("tools.py", "def trace(host):"),
        ]);
        pull.review(&script, &[]).exits(0);
        pull.published(&[]);
        assert_eq!(
            pull.forge.places(),
            ["tools.py:1", "tools.py:1 (deleted)", "tools.py:3", "tools.py:16"]
        );
        assert_has(&pull.forge.summary(), "**`tools.py:10`** low");
    }
}

#[test]
fn the_review_of_a_merge_is_put_on_the_heads_own_lines() {
    for service in SERVICES {
        let pull = Pull::open(service);
        let git = |args: &[&str]| pull.project.git(args);
        git(&["checkout", "-q", "--detach", "v1"]);
        pull.project.write("net.py", ["# Two lines\n# of others.\n", BEFORE].concat());
        pull.project.commit("Move the target on");
        git(&["merge", "-q", "--no-edit", "main"]);
        pull.forge.fetch(&pull.project);
        assert_has(&pull.review(INJECTION, &[]).exits(1).stdout, "net.py:20");
        assert_has(&pull.published(&[]), "```suggestion");
        assert!(matches!(&pull.forge.places()[..], [place] if place.ends_with("19")));
    }
}

#[test]
fn one_refused_line_goes_to_the_summary_and_the_rest_are_posted() {
    for service in SERVICES {
        let pull = Pull::open(service);
        pull.push("a.txt", "refused\n");
        pull.forge.pull().refused_file = Some("a.txt");
        pull.review(&remarks(&[("a.txt", "refused"), ("net.py", "def trace")]), &[]).exits(0);
        assert_has(&pull.publish(&[]).exits(0).stderr, "a.txt:1 goes to the summary");
        assert_eq!(writes(&pull.forge.take_transcript()), ["comment on net.py:17", "comment"]);
        assert_has(&pull.forge.summary(), "**`a.txt:1`** low");
        assert_eq!(pull.published(&[]), "");
    }
}

#[test]
fn a_flood_of_long_findings_keeps_within_the_forges_limits() {
    let pull = Pull::open(Service::GitHub);
    let command = r#"awk '{s = sprintf("%600s", ""); gsub(/ /, "<é> ", s); print "data.txt:" NR ": " $1 s}' data.txt"#;
    pull.project.profile("lint", &format!("findings: lines\ncommand: |\n  {command}"));
    let lines = (0..200).map(|n| format!("{} {n}\n", ["error", "warning"][n % 2]));
    pull.push("data.txt", &lines.collect::<String>());
    pull.project.session("lint", &["--base=v1"]).exits(1);
    pull.published(&[]);
    assert!((25..=50).contains(&pull.forge.places().len()));
    assert_has(&pull.forge.summary(), "of 100 blockers");

    pull.push("notes.txt", "Later.\n");
    assert_has(&pull.published(&["--name=stale"]), "Left out to keep this page within");
}
