//! The open findings as GitLab's Code Quality report.

use convene_trace::{event::Severity, one_line};
use serde_json::{Value, json};

use super::{Report, findings::Entry};

const DESCRIPTION_WIDTH: usize = 1_000;

pub(super) fn issues(report: &Report) -> Vec<Value> {
    // Without this, a run that broke would pass for one that found nothing.
    let breakdown = (!report.is_complete()).then(|| {
        let description = format!("The review is incomplete: {}", report.summary.summary);
        json!({
            "check_name": "convene/run",
            "description": one_line(&description, DESCRIPTION_WIDTH),
            "fingerprint": "convene-incomplete",
            "severity": "blocker",
            "location": {"path": ".", "lines": {"begin": 1, "end": 1}},
        })
    });
    breakdown.into_iter().chain(report.open_entries().map(|entry| issue(&entry))).collect()
}

fn issue(entry: &Entry<'_>) -> Value {
    let severity = match entry.finding.severity {
        _ if entry.finding.blocker => "blocker",
        Severity::Low => "minor",
        Severity::Medium => "major",
        _ => "critical",
    };
    let (path, begin, end) = entry.required_location();
    json!({
        "check_name": entry.rule(),
        "description": one_line(&entry.description, DESCRIPTION_WIDTH),
        "fingerprint": entry.id(),
        "severity": severity,
        "location": {"path": path, "lines": {"begin": begin, "end": end}},
    })
}
