//! What a finding's `repro` decides, wherever it is run.

use convene_trace::event::{CodeFinding, Repro, SentBack};
use serde_json::{Value, json};

use super::reported::is_named;

pub(crate) fn schema() -> Value {
    json!({ "type": "string", "description": "A shell command that fails because of it" })
}

/// How `command` ended for another of `findings`, so that it need not run again.
pub(crate) fn known<'a>(
    mut findings: impl Iterator<Item = &'a CodeFinding>,
    command: &str,
) -> Option<Repro> {
    findings.find_map(|other| other.repro.clone().filter(|repro| repro.command == command))
}

/// The command that must pass before the finding it showed counts as fixed. There is none once its
/// reviewer has been told that it does not pass, and still names the finding in `fixed`.
pub(crate) fn must_pass<'a>(
    old: &'a CodeFinding,
    fixed: &[String],
    sent_back: Option<&SentBack>,
) -> Option<&'a str> {
    let was_told = sent_back.is_some_and(|sent| sent.reason.contains(&does_not_pass(old)));
    let is_overruled = was_told && is_named(old, fixed);
    let repro = old.repro.as_ref().filter(|repro| repro.fails_at_head() && !is_overruled);
    repro.map(|repro| repro.command.as_str())
}

/// What its reviewer is told of that command.
pub(crate) fn objection(old: &CodeFinding, command: &str) -> String {
    format!(
        "{}: `{command}`. Name it in `fixed` only if that command is out of date.",
        does_not_pass(old)
    )
}

fn does_not_pass(old: &CodeFinding) -> String {
    format!("- The repro of {} still does not pass", old.id)
}
