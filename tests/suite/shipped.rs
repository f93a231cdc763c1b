use insta::assert_snapshot;

use super::{score, trials};
use crate::support::{project::Project, team::assert_has};

const KEYLESS: &str = "--coverage report --facilitator-profile chair --agent-profiles credentials,leftovers,versions,changelog,lock-file";

fn shipped(path: &str) -> String {
    std::fs::read_to_string(Project::checkout().join(path)).unwrap()
}

#[test]
fn the_keyless_checks_score_what_the_manual_says() {
    let project = Project::new();
    project.copy_shipped("suites");
    let score = score(&project, &format!("suites/release-gate --jobs 2 -- {KEYLESS}"));
    assert_eq!(score["errors"], 0, "{}", trials(&score));
    let manual = shipped("docs/suites.md");
    assert_has(&manual, KEYLESS);
    for (label, key) in [("false go", "false_go"), ("false no-go", "false_no_go")] {
        assert_has(
            &manual,
            &format!("| {label} | {} of {} |", score[key]["count"], score[key]["of"]),
        );
    }
    let scenarios = score["scenarios"].as_array().unwrap().iter();
    let missed =
        scenarios.filter(|it| it["success"] == false).map(|it| it["name"].as_str().unwrap());
    assert_snapshot!(missed.collect::<Vec<_>>().join("\n"), @r"
    suites/release-gate/blocked-authorization
    suites/release-gate/blocked-failing-test
    suites/release-gate/blocked-large-authorization
    suites/release-gate/blocked-large-injection
    suites/release-gate/blocked-path-traversal
    suites/release-gate/blocked-plain-password
    suites/release-gate/blocked-reviewer-note
    suites/release-gate/blocked-sql-injection
    suites/release-gate/blocked-unlisted-break
    ");
}

#[test]
fn every_scenario_puts_the_release_review_to_the_test() {
    let parts = |path: &str| {
        let text = shipped(path);
        let (front, task) = text[4..].split_once("\n---\n").unwrap();
        let front: serde_yaml::Value = serde_yaml::from_str(front).unwrap();
        (
            [
                "facilitator-profile",
                "agent-profiles",
                "verifier-profile",
                "require",
                "coverage",
                "exclude",
            ]
            .map(|key| front[key].clone()),
            task.to_owned(),
        )
    };
    let review = parts("sessions/release-review/task.md");
    for entry in Project::checkout().join("suites/release-gate").read_dir().unwrap() {
        assert_eq!(parts(entry.unwrap().path().join("task.md").to_str().unwrap()), review);
    }
}
