use convene_trace::event::FileChangeKind;

use super::*;

#[test]
fn only_an_exact_line_ends_a_task() {
    let done = status_line("Wrote it.\nTASK_STATUS: completed\n");
    assert_eq!(done, Some((ReportStatus::Completed, "Wrote it.".to_owned())));
    assert!(status_line("```cargo test``` passes.\nTASK_STATUS: completed").is_some());
    for words in [
        "The task is completed.",
        "I will say TASK_STATUS: completed later.",
        "> TASK_STATUS: completed",
        "TASK_STATUS: completed, mostly",
        "task_status: completed",
        "```\nTASK_STATUS: completed\n```\nis what I would say.",
        "TASK_STATUS: completed\nTASK_STATUS: blocked",
    ] {
        assert_eq!(status_line(words), None, "{words}");
    }
}

#[test]
fn claims_are_held_against_the_changes_however_a_path_is_written() {
    let mut moved = FileChange::new("src/new.rs".into(), FileChangeKind::Move);
    moved.from = Some("src/old.rs".into());
    let changed = [moved, FileChange::new("docs/a.md".into(), FileChangeKind::Edit)];
    let mut report = Report::new("ann".into(), "1".into(), ReportStatus::Completed, String::new());
    assert!(disagreements(&report, &changed).is_empty());

    let claims =
        ["./src/new.rs", "old.rs", "src/", "$ROOT/src/new.rs", "ew.rs", "other/docs/a.md", "."];
    report.files_changed = claims.map(String::from).into();
    assert_eq!(
        disagreements(&report, &changed),
        [
            "the report lists ew.rs, which did not change",
            "the report lists other/docs/a.md, which did not change",
            "the report lists ., which did not change",
            "docs/a.md changed, and the report leaves it out",
        ]
    );
}
