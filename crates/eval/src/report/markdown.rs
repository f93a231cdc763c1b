//! The result as Markdown, in which a model's text is never markup.

use convene_trace::{
    event::{Outcome, Verdict},
    one_line, printable,
};

use super::{Report, text};

const CELL_WIDTH: usize = 160;

pub(crate) fn render(report: &Report) -> String {
    let summary = &report.summary;
    let mark = match summary.outcome {
        Outcome::Success => "✅",
        Outcome::Paused => "⏸️",
        _ => "❌",
    };
    let mut page =
        format!("## {mark} convene: {}\n\n{}\n", summary.outcome, fenced(&summary.summary));
    page.extend(
        text::cautions(report)
            .iter()
            .map(|caution| format!("> ⚠️ {}\n\n", code(caution, usize::MAX))),
    );
    if !summary.votes.is_empty() {
        page += "| vote | participant | required | says | notes |\n|---|---|---|---|---|\n";
    }
    for vote in &summary.votes {
        let cell = |text: &str| code_cell(text, CELL_WIDTH);
        let (name, says) =
            (cell(vote.agent.as_str()), cell(vote.message.as_deref().unwrap_or_default()));
        let required = if vote.required { "yes" } else { "no" };
        page += &format!(
            "| **{}** | {name} | {required} | {says} | {} |\n",
            text::verdict_word(vote),
            code_cell(&vote.notes.join("; "), usize::MAX)
        );
    }
    for vote in summary.votes.iter().filter(|vote| vote.verdict != Some(Verdict::Go)) {
        if let Some(message) = &vote.message {
            page +=
                &format!("\n### {}\n\n{}", code(vote.agent.as_str(), CELL_WIDTH), fenced(message));
        }
    }
    page.extend(
        report.gates.iter().map(|gate| format!("\n### To decide\n\n{}", fenced(&gate.shown))),
    );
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

/// More backticks than any run of them in `text`.
fn fence_for(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(at_least.max(longest + 1))
}

pub(crate) fn fenced(text: &str) -> String {
    let fence = fence_for(text, 3);
    format!("{fence}text\n{}\n{fence}\n", printable(text.trim()))
}

/// A code span, since escaping would still leave links and mentions live.
pub(crate) fn code(text: &str, width: usize) -> String {
    let line = one_line(text, width);
    let fence = fence_for(&line, 1);
    match line.contains('`') {
        _ if line.is_empty() => line,
        true => format!("{fence} {line} {fence}"),
        false => format!("{fence}{line}{fence}"),
    }
}

/// A code span in a table, where a bare `|` would end the cell.
pub(super) fn code_cell(text: &str, width: usize) -> String {
    code(text, width).replace('|', "\\|")
}

/// Backslash-escapes a name or a figure. Use [`code`] for a model's text.
pub(super) fn escape(text: &str) -> String {
    let is_markup = |c: char| c.is_ascii_punctuation() && !"-,.$".contains(c);
    text.chars().map(|c| if is_markup(c) { format!("\\{c}") } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    use convene_trace::event::{Summary, Vote};
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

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
            let mut summary = Summary::new(Outcome::Failure, false, words.to_owned());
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
