//! The entries for the events of a review.

use super::{Entry, Tone, with_findings};
use crate::{
    event::{AgentName, Event, RulingResult, Verdict},
    explain::wording,
};

pub(super) fn entry<'a>(source: &'a AgentName, event: &'a Event) -> Option<Entry<'a>> {
    Some(match event {
        Event::Tree(change) if change.expires_votes => {
            Entry::new(source, "tree", "the working tree has changed").tone(Tone::Caution)
        }
        Event::Tree(_) => {
            Entry::new(source, "tree", "untracked files have changed").tone(Tone::Quiet)
        }
        Event::Change(change) => {
            let (files, parts) = (change.files.len(), change.parts.len());
            let mut text = format!("files: {files}; parts for the reviewers: {parts}");
            if let Some(estimate) = change.estimate.as_ref().filter(|estimate| estimate.calls > 0) {
                text += &format!("; at least {} prompt tokens", estimate.tokens);
                text.extend(estimate.cost_usd.map(|cost| format!(" and ${cost:.2}")));
            }
            Entry::new(source, "change", text)
        }
        Event::PartAnswer(answer) => {
            let verdict = answer.verdict.map(|verdict| verdict.to_string()).unwrap_or_default();
            let entry = Entry::new(&answer.agent, "part", &answer.text).about(verdict);
            let tone = if answer.verdict == Some(Verdict::NoGo) { Tone::Bad } else { Tone::Aside };
            with_findings(entry.tone(tone), Some(&answer.filing))
        }
        Event::SentBack(answer) => {
            Entry::new(&answer.agent, "sent back", &answer.reason).tone(Tone::Caution)
        }
        Event::Repro(rerun) => {
            let text = format!("`{}` {}", rerun.repro.command, wording::repro(&rerun.repro).1);
            let entry = Entry::new(source, "repro", text).about(&rerun.finding);
            entry.good_if(rerun.repro.passes_at_head())
        }
        Event::Ruling(ruling) => Entry::new(&ruling.agent, "ruling", &ruling.reason)
            .about(format_args!("{} {}", ruling.finding, ruling.result))
            .good_if(!matches!(ruling.result, RulingResult::Confirmed | RulingResult::Undecided)),
        Event::StaleReuse(reuse) => {
            let files = reuse.files.iter().map(|file| file.display().to_string());
            let files = wording::short_list(files, 10, ", ");
            Entry::new(source, "reuse", format!("changed since the recording: {files}"))
                .tone(Tone::Caution)
        }
        _ => return None,
    })
}
