//! The result as JUnit XML: one case for the verdict, and one for each participant.

use std::time::Duration;

use convene_trace::{
    event::{Outcome, Verdict, Vote},
    one_line, printable,
};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Report, text};
use crate::error::{Context, Result};

pub(crate) fn render(report: &Report) -> Result<String> {
    let summary = &report.summary;
    let status = match summary.cause.unwrap_or(summary.outcome) {
        Outcome::Success => TestCaseStatus::success(),
        Outcome::Failure => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let mut verdict = case("verdict", status, &summary.summary, &text::cautions(report));
    verdict.set_time(Duration::from_millis(summary.duration_ms));

    let mut suite = TestSuite::new("convene");
    suite.add_property(("outcome", summary.outcome.to_string().as_str()));
    suite.add_test_case(verdict);
    suite.add_test_cases(summary.votes.iter().map(|vote| vote_case(vote, summary.success)));
    let mut xml = quick_junit::Report::new("convene");
    xml.add_test_suite(suite);
    xml.to_string().context("cannot write the JUnit report")
}

/// The report fails exactly when the exit code does, so a no-go that was overruled is a skip.
fn vote_case(vote: &Vote, has_succeeded: bool) -> TestCase {
    let status = match vote.verdict {
        Some(Verdict::Go) => TestCaseStatus::success(),
        Some(_) if !has_succeeded => TestCaseStatus::non_success(NonSuccessKind::Failure),
        None if vote.required => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ => TestCaseStatus::skipped(),
    };
    case(vote.agent.as_str(), status, vote.message.as_deref().unwrap_or("no vote"), &vote.notes)
}

pub(crate) fn case(
    name: &str,
    mut status: TestCaseStatus,
    message: &str,
    notes: &[String],
) -> TestCase {
    // XML cannot represent these two characters.
    let legal = |text: &str| printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    status.set_message(one_line(&legal(message), 200)).set_description(legal(message));
    let mut case = TestCase::new(name, status);
    case.set_classname("convene")
        .set_system_out(legal(&[&[message.to_owned()], notes].concat().join("\n")));
    case
}
