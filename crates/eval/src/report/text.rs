//! The result on a terminal or in a log.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use convene_trace::{
    event::{Gate, GateKind, Outcome, Spend, Verdict, Vote},
    one_line, printable,
};

use super::{
    Report, next,
    style::{BAD, BOLD, CAUTION, DIM, GOOD},
};
use crate::{columns, engine::approval};

const GO_WIDTH: usize = 100;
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

    if !summary.votes.is_empty() {
        let width = columns::widest(summary.votes.iter().map(|vote| vote.agent.as_str()));
        text.push('\n');
        text.extend(summary.votes.iter().map(|vote| show_vote(vote, width)));
    }
    let cautions = cautions(report);
    if !cautions.is_empty() {
        text.push('\n');
        text.extend(cautions.iter().map(|caution| {
            format!("{CAUTION}note{CAUTION:#}: {}\n", one_line(caution, usize::MAX))
        }));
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

fn show_vote(vote: &Vote, width: usize) -> String {
    let style = match vote.verdict {
        Some(Verdict::Go) => GOOD,
        Some(_) => BAD,
        None => CAUTION,
    };
    let message = vote.message.as_deref().unwrap_or_default();
    let mut lines: Vec<String> = match vote.verdict {
        Some(Verdict::Go) => vec![one_line(message, GO_WIDTH)],
        _ => printable(message).lines().take(BLOCKER_LINES).map(str::to_owned).collect(),
    };
    if vote.verdict != Some(Verdict::Go) && message.lines().nth(BLOCKER_LINES).is_some() {
        lines.push("… the trace has the rest".to_owned());
    }
    if !vote.notes.is_empty() {
        lines.push(format!("{DIM}({}){DIM:#}", printable(&vote.notes.join("; "))));
    }
    let message = lines.join(&format!("\n{:indent$}", "", indent = width + 13));
    let (verdict, name) =
        (verdict_word(vote), columns::pad(&printable(vote.agent.as_str()), width));
    format!("  {style}{verdict:7}{style:#}  {name}  {message}").trim_end().to_owned() + "\n"
}

pub(super) fn verdict_word(vote: &Vote) -> String {
    vote.verdict.map_or_else(|| "no vote".to_owned(), |verdict| verdict.to_string())
}

/// What a reader should weigh beside the verdict.
pub(super) fn cautions(report: &Report) -> Vec<String> {
    let paths = report.summary.unread.iter().map(|path| path.display().to_string());
    let (mut listed, more) = convene_trace::shortened(paths, LISTED_FILES);
    listed.extend(more);
    let unread = (!listed.is_empty() && report.summary.verdict.is_some())
        .then(|| format!("Changed files that no agent looked at: {}", listed.join(", ")));
    report.summary.flags.iter().cloned().chain(unread).collect()
}

pub(super) fn totals(report: &Report) -> String {
    let time = Duration::from_millis(report.summary.duration_ms);
    let time = match time.as_secs() {
        ..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    };
    format!("{} · {time}", show_spend(&report.summary.totals))
}

pub(crate) fn show_spend(spend: &Spend) -> String {
    let calls = spend.turns.saturating_sub(spend.reused_turns);
    let mut parts = vec![format!("{calls} model call{}", if calls == 1 { "" } else { "s" })];
    if calls > 0 {
        let count = indicatif::HumanCount;
        parts.push(format!(
            "{} tokens in, {} out",
            count(spend.usage.prompt_tokens()),
            count(spend.usage.output_tokens)
        ));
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
