//! The result as Markdown, in which a model's text is never markup.

mod escape;

use convene_trace::{
    event::{Outcome, Verdict},
    explain::wording,
    one_line,
};

pub(crate) use self::escape::{block, cell, code, fenced, phrase, prose};
use super::{
    Report,
    findings::{Detail, Entry, Group, Listing},
    text, waiving,
};

const CELL_WIDTH: usize = 160;
/// GitHub drops a step summary of over 1 MiB. The rest is room for the page's end.
const MOST_BYTES: usize = 900_000;

pub(crate) fn render(report: &Report) -> String {
    let summary = &report.summary;
    let listing = report.listing();
    let mut blocks = vec![
        format!("## {} convene: {}\n\n", mark(summary.outcome), summary.outcome),
        fenced(&summary.summary) + "\n",
    ];
    blocks.extend(cautions(report, &listing));
    let advice = waiving::advice(report).map(|advice| {
        let caveat = advice.caveat.map(|caveat| caveat + "\n\n").unwrap_or_default();
        format!("{}\n\n{}\n{caveat}", advice.lead, fenced(&advice.command))
    });
    let findings = findings(&listing, advice, entry);
    let needs_heading = !findings.is_empty() && !summary.votes.is_empty();
    blocks.extend(findings);
    blocks.extend(needs_heading.then(|| "### Votes\n\n".to_owned()));
    blocks.extend(votes(report));
    blocks.extend(
        report.gates.iter().map(|gate| format!("\n### To decide\n\n{}", fenced(&gate.shown))),
    );
    let mut page = within_limit(blocks, MOST_BYTES);
    page += &scope(&listing);
    page += &format!("\n{}\n", text::totals(report));
    if let Some(revision) = &report.config_ref {
        page += &format!("\nGate read from: {}\n", code(&revision.to_string(), usize::MAX));
    }
    if let Some(trace) = &report.trace {
        page += &format!("\nTrace: {}\n", code(trace, usize::MAX));
    }
    if !report.next.is_empty() {
        page += &format!("\n{}", fenced(&report.next.join("\n")));
    }
    page
}

pub(crate) fn mark(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Success => "✅",
        Outcome::Paused => "⏸️",
        _ => "❌",
    }
}

pub(crate) fn cautions(report: &Report, listing: &Listing<'_>) -> Vec<String> {
    let cautions = text::cautions(report, listing);
    cautions.iter().map(|caution| format!("> ⚠️ {}\n\n", phrase(caution))).collect()
}

/// The coverage and the base, after an empty line.
pub(crate) fn scope(listing: &Listing<'_>) -> String {
    let facts = listing.scope.iter().map(detail);
    if listing.scope.is_empty() { String::new() } else { format!("\n{}", paragraph(facts)) }
}

/// Leaves out whole blocks, since a cut could open a fence to what follows.
pub(crate) fn within_limit(blocks: Vec<String>, most_bytes: usize) -> String {
    let (mut page, mut left_out) = (String::new(), 0);
    for block in blocks {
        if page.len() + block.len() <= most_bytes {
            page += &block;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        let count = wording::counted(left_out, "long text");
        page += &format!("\n> ⚠️ Left out to keep this page within its size limit: {count}.\n\n");
    }
    page
}

/// The sections of findings, with `advice` under the blockers, and what nobody could verify.
pub(crate) fn findings(
    listing: &Listing<'_>,
    mut advice: Option<String>,
    entry: impl Fn(&Entry<'_>) -> String,
) -> Vec<String> {
    let mut blocks: Vec<_> = listing.progress.iter().map(|line| format!("{line}\n\n")).collect();
    for section in &listing.sections {
        blocks.push(format!("### {}\n\n", section.title));
        blocks.extend(section.entries.iter().map(&entry));
        if section.left_out > 0 {
            blocks.push(format!("… and {} more\n\n", section.left_out));
        }
        blocks.extend(advice.take_if(|_| section.group == Group::Blocker));
    }
    if !listing.unverified.is_empty() {
        blocks.push("### Not verified\n\n".to_owned());
        blocks.extend(listing.unverified.iter().map(|doubt| paragraph([detail(doubt)]) + "\n"));
        blocks.extend(listing.more_unverified.iter().map(|more| format!("… {more}\n\n")));
    }
    blocks
}

pub(crate) fn entry(entry: &Entry<'_>) -> String {
    let (place, tags) = (code(&entry.place, usize::MAX), tags(entry));
    let title = match entry.finding.blocker {
        true => format!("#### {place} {tags}\n"),
        false => format!("**{place}** {tags}"),
    };
    let code = (!entry.code.is_empty()).then(|| block("text", &entry.code));
    let lines = [title].into_iter().chain(code).chain([prose(&entry.description)]);
    paragraph(lines.chain(entry.details.iter().map(detail))) + "\n"
}

/// The tags and the id.
pub(crate) fn tags(entry: &Entry<'_>) -> String {
    format!("{} · {}", phrase(&entry.tags.join(" · ")), code(&entry.id(), usize::MAX))
}

pub(crate) fn detail(detail: &Detail) -> String {
    let said = format!("{}{}", detail.note, prose(&detail.quote));
    let colon = if said.is_empty() { "" } else { ":" };
    let gap = if said.is_empty() || said.starts_with('\n') { "" } else { " " };
    let block = if detail.block.is_empty() { String::new() } else { block("text", &detail.block) };
    format!("**{}{colon}**{gap}{said}{block}", phrase(&detail.label))
}

/// Puts each piece on a line of its own.
pub(crate) fn paragraph(pieces: impl IntoIterator<Item = String>) -> String {
    let mut text = String::new();
    for piece in pieces.into_iter().filter(|piece| !piece.is_empty()) {
        if !text.is_empty() && !text.ends_with('\n') && !piece.starts_with('\n') {
            text += "\\\n";
        }
        text += &piece;
    }
    if text.ends_with('\n') { text } else { text + "\n" }
}

/// The table, and then the words that it cannot hold.
pub(crate) fn votes(report: &Report) -> Vec<String> {
    let votes = &report.summary.votes;
    let mut blocks = Vec::new();
    if !votes.is_empty() {
        blocks.push(
            "| vote | participant | required | says | notes |\n|---|---|---|---|---|\n".into(),
        );
    }
    let mut in_full = Vec::new();
    for vote in votes {
        let words = report.words(vote);
        let name = cell(&code(vote.agent.as_str(), CELL_WIDTH));
        let says = cell(&phrase(&one_line(words.as_deref().unwrap_or_default(), CELL_WIDTH)));
        let required = if vote.required { "yes" } else { "no" };
        blocks.push(format!(
            "| **{}** | {name} | {required} | {says} | {} |\n",
            wording::vote(vote),
            cell(&phrase(&vote.notes.join("; ")))
        ));
        let Some(words) = words else { continue };
        let is_cut = one_line(&words, CELL_WIDTH) != one_line(&words, usize::MAX);
        // Where findings give the reason, words that fit the table need no second place.
        let is_unexplained =
            vote.verdict != Some(Verdict::Go) && report.findings_of(vote).next().is_none();
        if is_cut || is_unexplained {
            let name = code(vote.agent.as_str(), CELL_WIDTH);
            let is_test_log = vote.verdict == Some(Verdict::Go) && report.is_check(vote);
            let words = match is_test_log {
                true => one_line(&words, text::PASSING_CHECK_WIDTH).into(),
                false => words,
            };
            in_full.push(format!("\n### {name}\n\n{}", fenced(&words)));
        }
    }
    [blocks, in_full].concat()
}

#[cfg(test)]
mod tests {
    use convene_trace::event::{
        CodeFinding, Repro, ReproRun, Ruling, RulingResult, Severity, Summary, Vote,
    };
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    fn finding_of(words: &str, blocker: bool) -> CodeFinding {
        let text = || words.to_owned();
        let mut finding =
            CodeFinding::new(words.into(), words.into(), words.into(), Severity::High, text());
        let mut ruling = Ruling::new(words.into(), words.into(), RulingResult::Confirmed, text());
        (ruling.place, ruling.code) = (Some(text()), text());
        (finding.code, finding.fix, finding.rule) = (text(), Some(text()), Some(text()));
        finding.repro = Some(Repro::new(text(), ReproRun::new(Some(1), text())));
        (finding.blocker, finding.ruling) = (blocker, Some(ruling));
        finding.also.push(finding.clone());
        finding
    }

    #[test]
    fn the_longest_texts_leave_the_page_under_githubs_limit() {
        let words = "`\u{202e}".repeat(30_000);
        let mut summary = Summary::new(Outcome::Failure, false, "No.".to_owned());
        summary.findings = vec![finding_of(&words, true); 30];
        let mut vote = Vote::new("a".into(), true);
        vote.message = Some(words);
        summary.votes = vec![vote; 10];
        let page = render(&Report::new(summary));
        assert!(page.len() < 1 << 20, "{}", page.len());
        assert!(page.contains("### 30 blockers") && page.contains("Left out to keep this page"));
    }

    #[test]
    fn hostile_words_make_no_markup() {
        for words in [
            "<img src=x>",
            "a | b \\| <b>c</b>",
            "``` \n<h1>x</h1>\n```",
            "` ![x](y) `",
            "\\` [x](y)",
            "x\r<b>",
        ] {
            let mut vote = Vote::new("a".into(), true);
            vote.message = Some(words.to_owned());
            vote.notes.push(words.to_owned());
            vote.unverified.push(words.to_owned());
            let mut summary = Summary::new(Outcome::Failure, false, words.to_owned());
            summary.findings = [true, false].map(|blocker| finding_of(words, blocker)).into();
            summary.votes.push(vote);
            summary.flags.push(words.to_owned());
            let page = render(&Report::new(summary));
            let markup = Parser::new_ext(&page, Options::ENABLE_TABLES).find(|event| {
                matches!(
                    event,
                    Event::Html(_)
                        | Event::InlineHtml(_)
                        | Event::Start(Tag::Link { .. } | Tag::Image { .. })
                )
            });
            assert_eq!(markup, None, "{page}");
        }
    }
}
