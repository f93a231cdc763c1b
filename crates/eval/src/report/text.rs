//! The result on a terminal or in a log.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use convene_trace::{
    event::{CodeFinding, Gate, GateKind, Outcome, Spend, Verdict, Vote},
    explain::wording,
    one_line, printable,
};

use super::{
    Report,
    findings::{Detail, Entry, Group, Listing},
    next,
    style::{BAD, BOLD, CAUTION, DIM, GOOD},
    table::grouped,
    waiving,
};
use crate::{columns, engine::approval};

/// A passing check may print a whole test log.
pub(super) const PASSING_CHECK_WIDTH: usize = 500;
const BLOCKER_LINES: usize = 25;
const LISTED_FILES: usize = 10;

pub(crate) fn render(report: &Report) -> String {
    let summary = &report.summary;
    let style = match summary.outcome {
        Outcome::Success => GOOD,
        Outcome::Paused | Outcome::Cancelled => CAUTION,
        _ => BAD,
    };
    let mut text: String = report.gates.iter().map(|gate| show_gate(gate) + "\n").collect();
    let message = printable(summary.summary.trim()).replace('\n', "\n  ").replace("\n  \n", "\n\n");
    text += &format!("{style}{}{style:#}: {message}\n", summary.outcome);
    let listing = report.listing();
    let findings = show_findings(&listing);
    text += &findings;

    if !summary.votes.is_empty() {
        let width = columns::widest(summary.votes.iter().map(|vote| vote.agent.as_str()));
        text.push('\n');
        text.extend((!findings.is_empty()).then(|| format!("{BOLD}Votes{BOLD:#}\n")));
        text.extend(summary.votes.iter().map(|vote| show_vote(report, vote, width)));
    }
    text += &show_scope(&listing);
    let cautions = cautions(report, &listing);
    if !cautions.is_empty() {
        text.push('\n');
        text.extend(cautions.iter().map(|caution| {
            format!("{CAUTION}note{CAUTION:#}: {}\n", one_line(caution, usize::MAX))
        }));
    }
    if let Some(advice) = waiving::advice(report) {
        text += &format!("\n{}\n  {}\n", advice.lead, advice.command);
        text.extend(advice.caveat.map(|caveat| caveat + "\n"));
    }
    text += &format!("\n{}\n", totals(report));
    if let Some(revision) = &report.config_ref {
        text += &format!("gate read from: {}\n", printable(&revision.to_string()));
    }
    if let Some(trace) = &report.trace {
        text += &format!("trace: {}\n", printable(trace));
    }
    text + &next::show(&report.next)
}

/// The findings and what nobody could verify. Each section begins with an empty line.
pub(crate) fn show_findings(listing: &Listing<'_>) -> String {
    let mut text: String = listing.progress.iter().map(|line| format!("\n{line}\n")).collect();
    for section in &listing.sections {
        let style = match section.group {
            Group::Blocker => BAD,
            Group::Open => CAUTION,
            Group::Fixed => GOOD,
            Group::Dismissed | Group::Waived => BOLD,
        };
        let mut entries: Vec<_> = section.entries.iter().map(show_entry).collect();
        if section.left_out > 0 {
            entries.push(format!("  … and {} more\n", section.left_out));
        }
        let gap = if section.group == Group::Blocker { "\n" } else { "" };
        text += &format!("\n{style}{}{style:#}\n{}", section.title, entries.join(gap));
    }
    if !listing.unverified.is_empty() {
        text += &format!("\n{CAUTION}Not verified{CAUTION:#}\n");
        text.extend(listing.unverified.iter().map(|doubt| indented(&show_detail(doubt), 2)));
        text.extend(listing.more_unverified.iter().map(|more| format!("  … {more}\n")));
    }
    text
}

fn show_entry(entry: &Entry<'_>) -> String {
    let (place, tags, id) = (&entry.place, entry.tags.join(" · "), entry.id());
    let mut text = format!("  {BOLD}{place}{BOLD:#}  {tags} · {DIM}{id}{DIM:#}\n");
    text += &indented(&entry.code, 4);
    text += &indented(&entry.description, 4);
    text.extend(entry.details.iter().map(|detail| indented(&show_detail(detail), 4)));
    text
}

fn show_detail(detail: &Detail) -> String {
    detail.plain(&format!("{BOLD}{}{BOLD:#}", detail.label))
}

pub(crate) fn indented(text: &str, indent: usize) -> String {
    text.lines().map(|line| format!("{:indent$}{line}", "").trim_end().to_owned() + "\n").collect()
}

/// The coverage and the base, after an empty line.
pub(crate) fn show_scope(listing: &Listing<'_>) -> String {
    let lines: String = listing.scope.iter().map(|fact| show_detail(fact) + "\n").collect();
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}

fn show_vote(report: &Report, vote: &Vote, width: usize) -> String {
    let style = match vote.verdict {
        _ if vote.is_skipped() => DIM,
        Some(Verdict::Go) => GOOD,
        Some(_) => BAD,
        None => CAUTION,
    };
    let message = report.words(vote).unwrap_or_default();
    let mut lines: Vec<String> = match vote.verdict {
        Some(Verdict::Go) if report.is_check(vote) => vec![one_line(&message, PASSING_CHECK_WIDTH)],
        // What a go leaves open is often in its last words.
        Some(Verdict::Go) => printable(message.trim()).lines().map(str::to_owned).collect(),
        _ => printable(&message).lines().take(BLOCKER_LINES).map(str::to_owned).collect(),
    };
    if vote.verdict != Some(Verdict::Go) && message.lines().nth(BLOCKER_LINES).is_some() {
        lines.push("… the trace has the rest".to_owned());
    }
    if !vote.notes.is_empty() {
        lines.push(format!("{DIM}({}){DIM:#}", printable(&vote.notes.join("; "))));
    }
    let message = lines.join(&format!("\n{:indent$}", "", indent = width + 13));
    let (verdict, name) =
        (wording::vote(vote), columns::pad(&printable(vote.agent.as_str()), width));
    format!("  {style}{verdict:7}{style:#}  {name}  {message}").trim_end().to_owned() + "\n"
}

/// What a reader should weigh beside the verdict.
pub(super) fn cautions(report: &Report, listing: &Listing<'_>) -> Vec<String> {
    let paths = report.summary.unread.iter().map(|path| path.display().to_string());
    let listed = wording::short_list(paths, LISTED_FILES, ", ");
    // Coverage names the same files, and more exactly.
    let is_news = report.summary.verdict.is_some() && report.summary.coverage.is_none();
    let unread = (!listed.is_empty() && is_news)
        .then(|| format!("Changed files that no agent looked at: {listed}"));
    let futility = waiving::futility(report.summary.findings.iter().flat_map(CodeFinding::claims));
    let more = [unread, futility, report.omission(listing)];
    report.summary.flags.iter().cloned().chain(more.into_iter().flatten()).collect()
}

pub(crate) fn totals(report: &Report) -> String {
    let time = Duration::from_millis(report.summary.duration_ms);
    let time = match time.as_secs() {
        ..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    };
    format!("{} · {time}", show_spend(&report.summary.totals))
}

pub(crate) fn show_spend(spend: &Spend) -> String {
    let calls = spend.turns.saturating_sub(spend.reused_turns);
    let mut parts = vec![wording::counted(calls.into(), "model call")];
    // A reply that broke off is billed, and is no call.
    if calls > 0 || spend.usage.total_tokens() > 0 && spend.reused_turns == 0 {
        let [input, output] = [spend.usage.prompt_tokens(), spend.usage.output_tokens].map(grouped);
        parts.push(format!("{input} tokens in, {output} out"));
        parts.push(
            spend.cost_usd.map_or_else(|| "cost unknown".to_owned(), |cost| format!("${cost:.4}")),
        );
    }
    if spend.reused_turns > 0 {
        let saved = spend.saved_usd.map(|cost| format!(", saving ${cost:.4}")).unwrap_or_default();
        parts.push(format!("{} reused{saved}", spend.reused_turns));
    }
    parts.join(" · ")
}

/// What a person decides on, with a diff in colour.
pub(crate) fn show_gate(gate: &Gate) -> String {
    let mut text = format!(
        "{BOLD}To decide: {}{BOLD:#} {DIM}({:.12}){DIM:#}\n",
        printable(&approval::describe(gate)),
        printable(&gate.hash)
    );
    let mut is_in_diff = false;
    for line in printable(&gate.shown).lines() {
        is_in_diff |= gate.kind == GateKind::Changes && line.starts_with("diff --git ");
        let style = match line.chars().next() {
            _ if !is_in_diff => Style::new(),
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            Some('@') => AnsiColor::Cyan.on_default(),
            Some('d') => BOLD,
            _ => Style::new(),
        };
        text += &format!("  {style}{line}{style:#}\n");
    }
    text
}
