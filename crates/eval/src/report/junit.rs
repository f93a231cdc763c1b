//! The result as JUnit XML: one case for the verdict, one for each finding and one for each
//! participant.

use std::time::Duration;

use convene_trace::{
    event::{FindingStatus, Outcome, Verdict, Vote},
    explain::wording,
    one_line, printable,
};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Report, findings::Entry, text};
use crate::error::{Context, Result};

pub(crate) fn render(report: &Report) -> Result<String> {
    let summary = &report.summary;
    let status = match summary.cause.unwrap_or(summary.outcome) {
        Outcome::Success => TestCaseStatus::success(),
        Outcome::Failure => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let listing = report.listing();
    let mut notes = text::cautions(report, &listing);
    notes.extend(listing.progress.clone());
    notes.extend(listing.scope.iter().map(|fact| fact.plain(&fact.label)));
    let mut verdict = case("verdict", status, &summary.summary, &notes);
    verdict.set_time(Duration::from_millis(summary.duration_ms));

    let mut suite = TestSuite::new("convene");
    suite.add_property(("outcome", summary.outcome.to_string().as_str()));
    suite.add_test_case(verdict);
    suite.add_test_cases(listing.entries().map(|entry| finding_case(entry, summary.success)));
    suite.add_test_cases(summary.votes.iter().map(|vote| vote_case(report, vote)));
    xml(suite)
}

/// A report of one suite, which gives it its name.
pub(super) fn xml(suite: TestSuite) -> Result<String> {
    let mut report = quick_junit::Report::new(suite.name.clone());
    report.add_test_suite(suite);
    report.to_string().context("cannot write the JUnit report")
}

/// The report fails exactly when the exit code does, so a no-go that was overruled is a skip.
fn vote_case(report: &Report, vote: &Vote) -> TestCase {
    let status = match vote.verdict {
        _ if vote.is_skipped() => TestCaseStatus::skipped(),
        Some(Verdict::Go) => TestCaseStatus::success(),
        Some(_) if !report.summary.success => TestCaseStatus::non_success(NonSuccessKind::Failure),
        None if vote.required => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ => TestCaseStatus::skipped(),
    };
    let doubts = vote.unverified.iter().map(|doubt| format!("not verified: {doubt}"));
    let notes: Vec<_> = vote.notes.iter().cloned().chain(doubts).collect();
    let words = report.words(vote).unwrap_or_else(|| wording::vote(vote).into());
    case(vote.agent.as_str(), status, &words, &notes)
}

/// Only a fixed finding passes. One that does not fail the run is a skip.
fn finding_case(entry: &Entry<'_>, has_succeeded: bool) -> TestCase {
    let finding = entry.finding;
    let mut status = match finding.status {
        _ if finding.blocker && !has_succeeded => {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        }
        FindingStatus::Fixed => TestCaseStatus::success(),
        _ => TestCaseStatus::skipped(),
    };
    let title = format!("{}  {}", entry.place, entry.tags.join(" · "));
    let mut parts = vec![title, entry.code.clone(), entry.body()];
    parts.retain(|part| !part.is_empty());
    let text = legal(&parts.join("\n"));
    status.set_message(one_line(&legal(&entry.description), 200)).set_description(text);
    let mut case = TestCase::new(legal(&format!("{} {}", entry.place, entry.id())), status);
    case.set_classname("convene.findings");
    // GitLab links a case to its `file`.
    let (file, line) = entry.location();
    for (name, value) in [("file", file), ("line", line.map(|(first, _)| first.to_string()))] {
        if let Some(value) = value {
            case.extra.insert(name.into(), legal(&value).into());
        }
    }
    case
}

/// XML cannot represent two characters that are otherwise printable.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

pub(crate) fn case(
    name: &str,
    mut status: TestCaseStatus,
    message: &str,
    notes: &[String],
) -> TestCase {
    status.set_message(one_line(&legal(message), 200)).set_description(legal(message));
    let mut case = TestCase::new(name, status);
    case.set_classname("convene")
        .set_system_out(legal(&[&[message.to_owned()], notes].concat().join("\n")));
    case
}
