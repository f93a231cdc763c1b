//! The open findings as GitLab's Code Quality report.

use convene_trace::{event::Severity, one_line};
use serde::Serialize;

use super::{Report, findings::Entry};

const DESCRIPTION_WIDTH: usize = 1_000;

#[derive(Serialize)]
pub(super) struct Issue {
    check_name: String,
    description: String,
    fingerprint: String,
    severity: Level,
    location: Location,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Minor,
    Major,
    Critical,
    Blocker,
}

#[derive(Serialize)]
struct Location {
    path: String,
    lines: Lines,
}

#[derive(Serialize)]
struct Lines {
    begin: u32,
    end: u32,
}

pub(super) fn issues(report: &Report) -> Vec<Issue> {
    // Without this, a run that broke would pass for one that found nothing.
    let breakdown = (!report.is_complete()).then(|| Issue {
        check_name: "convene/run".to_owned(),
        description: one_line(
            &format!("The review is incomplete: {}", report.summary.summary),
            DESCRIPTION_WIDTH,
        ),
        fingerprint: "convene-incomplete".to_owned(),
        severity: Level::Blocker,
        location: Location { path: ".".to_owned(), lines: Lines { begin: 1, end: 1 } },
    });
    breakdown.into_iter().chain(report.open_entries().map(|entry| issue(&entry))).collect()
}

fn issue(entry: &Entry<'_>) -> Issue {
    let (path, begin, end) = entry.required_location();
    Issue {
        check_name: entry.rule(),
        description: one_line(&entry.description, DESCRIPTION_WIDTH),
        fingerprint: entry.id(),
        severity: match entry.finding.severity {
            _ if entry.finding.blocker => Level::Blocker,
            Severity::Low => Level::Minor,
            Severity::Medium => Level::Major,
            _ => Level::Critical,
        },
        location: Location { path, lines: Lines { begin, end } },
    }
}
