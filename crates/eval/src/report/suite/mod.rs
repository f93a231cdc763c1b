//! A suite's report as text, Markdown and JUnit XML.

pub(crate) mod labels;

use std::time::Duration;

use convene_trace::{one_line, printable};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::{
    columns::{self, Align},
    error::Result,
    report::{
        junit,
        markdown::{cell, code, fenced},
        style::{BAD, BOLD, GOOD},
        text::indented,
    },
    suite::Score,
};

/// The failures come first, so that the table and the verdict are what stays on the screen.
pub(crate) fn text(score: &Score) -> String {
    let mut page = String::new();
    for scenario in &score.scenarios {
        for (title, text) in labels::failures(scenario) {
            let name = one_line(labels::short_name(scenario, score), 200);
            page += &format!("{BAD}{name}, {title}{BAD:#}\n{}\n", indented(&printable(&text), 2));
        }
    }
    let mut rows = labels::table(score);
    rows.iter_mut().for_each(|row| row[0] = one_line(&row[0], 80));
    let lines = columns::lines(&rows, &vec![Align::Left; rows[0].len()]);
    let marks = score.scenarios.iter().map(|scenario| match scenario.success {
        true => format!("{GOOD}ok  {GOOD:#}"),
        false => format!("{BAD}FAIL{BAD:#}"),
    });
    for (mark, line) in std::iter::once("    ".to_owned()).chain(marks).zip(lines) {
        page += &format!("{mark}  {line}\n");
    }
    page.push('\n');
    for (label, figure) in labels::totals(score, str::to_owned) {
        page += &format!("{BOLD}{label:<12}{BOLD:#} {}\n", one_line(&figure, 400));
    }
    let style = if score.success { GOOD } else { BAD };
    page + &format!("\n{style}{}{style:#}\n", labels::headline(score))
}

pub(crate) fn markdown(score: &Score) -> String {
    let mark = |is_success| if is_success { "✅" } else { "❌" };
    let mut page =
        format!("## {} convene suite {}\n\n", mark(score.success), labels::headline(score));
    for (label, figure) in labels::totals(score, |names| code(names, usize::MAX)) {
        page += &format!("- **{label}**: {figure}\n");
    }
    let mut rows = labels::table(score).into_iter();
    let heading = rows.next().unwrap_or_default();
    page += &format!("\n| | {} |\n|{}\n", heading.join(" | "), "---|".repeat(heading.len() + 1));
    for (mut row, scenario) in rows.zip(&score.scenarios) {
        row[0] = cell(&code(&row[0], 200));
        page += &format!("| {} | {} |\n", mark(scenario.success), row.join(" | "));
    }
    for scenario in &score.scenarios {
        for (title, text) in labels::failures(scenario) {
            let name = code(labels::short_name(scenario, score), 200);
            page += &format!("\n### {name}, {title}\n\n{}", fenced(&text));
        }
    }
    page
}

/// A case for each scenario, so that the report fails exactly when the gate does.
pub(crate) fn junit(score: &Score) -> Result<String> {
    xml(score.scenarios.iter().map(|scenario| {
        let status = match (scenario.success, scenario.tally.wrong) {
            (true, _) => TestCaseStatus::success(),
            (false, 0) => TestCaseStatus::non_success(NonSuccessKind::Error),
            (false, _) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        let mut message = format!("passed {}", labels::proportion(scenario.tally.passed));
        for (title, text) in labels::failures(scenario) {
            message += &format!("\n\n{title}\n{text}");
        }
        let mut case = junit::case(&one_line(&scenario.name, 300), status, &message, &[]);
        case.set_time(Duration::from_millis(scenario.tally.duration_ms));
        case
    }))
}

/// For a suite that could not run, whose report must not stay as an earlier one left it.
pub(crate) fn junit_of_error(cause: &str) -> Result<String> {
    xml([junit::case("suite", TestCaseStatus::non_success(NonSuccessKind::Error), cause, &[])])
}

fn xml(cases: impl IntoIterator<Item = TestCase>) -> Result<String> {
    let mut suite = TestSuite::new("convene suite");
    suite.add_test_cases(cases);
    junit::xml(suite)
}
