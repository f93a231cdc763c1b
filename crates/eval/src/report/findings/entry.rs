//! What a result says of one finding.

use std::path::Component;

use convene_trace::{
    event::{CodeFinding, FindingStatus, Repro},
    explain::wording,
    one_line, printable, shortened,
};

use super::{Extent, NAME_WIDTH};

// The limits of a short listing.
const OTHER_CLAIMS: usize = 3;
const OUTPUT_LINES: usize = 5;

pub(crate) struct Entry<'a> {
    pub(crate) finding: &'a CodeFinding,
    pub(crate) place: String,
    /// The severity, the author and the like.
    pub(crate) tags: Vec<String>,
    /// With line numbers. Empty where the code is not shown.
    pub(crate) code: String,
    pub(crate) description: String,
    pub(crate) details: Vec<Detail>,
}

/// A labelled fact. Any part but the label may be empty.
#[derive(Default, PartialEq)]
pub(crate) struct Detail {
    pub(crate) label: String,
    /// The runtime's own words.
    pub(crate) note: String,
    /// The words of a model, a check or a person.
    pub(crate) quote: String,
    /// Code or a command's output.
    pub(crate) block: String,
}

impl<'a> Entry<'a> {
    pub(crate) fn new(finding: &'a CodeFinding, has_previous: bool, extent: Extent) -> Self {
        let is_open = finding.status == FindingStatus::Open;
        let is_unplaced = finding.line.is_none() && finding.rule.is_none();
        let tags = [
            Some(finding.severity.to_string().as_str()),
            (has_previous && is_open).then_some(if finding.carried { "standing" } else { "new" }),
            Some(finding.agent.as_str()),
            finding.rule.as_deref().filter(|rule| *rule != finding.agent.as_str()),
            finding.deleted.then_some("deleted code"),
            (is_open && finding.outdated).then_some("its code has changed"),
            (is_open && is_unplaced && !finding.outdated).then_some("quote not found"),
        ]
        .into_iter()
        .flatten()
        .map(|tag| one_line(tag, NAME_WIDTH))
        .collect();
        let shows_code = finding.blocker || extent == Extent::Whole;
        let mut details = evidence(finding, extent);
        let (claims, more) = shortened(&finding.also, extent.most(OTHER_CLAIMS));
        for claim in claims {
            let status = (claim.status != finding.status).then(|| format!(", {}", claim.status));
            let label =
                format!("also {} ({}{})", claim.agent, claim.severity, status.unwrap_or_default());
            let mut said = Detail::quoted(&label, extent.prose(&claim.description));
            if claim.description == finding.description {
                said.quote.clear();
            }
            let is_new = |detail: &Detail| !details.iter().any(|shown| shown == detail);
            let more_evidence: Vec<_> =
                evidence(claim, extent).into_iter().filter(is_new).collect();
            details.extend([said].into_iter().chain(more_evidence));
        }
        details.extend(more.map(|more| Detail::noted("also", format!("{more} about this code"))));
        Self {
            finding,
            place: one_line(&wording::place(finding), NAME_WIDTH),
            tags,
            code: if shows_code { extent.code(&finding.code, finding.line) } else { String::new() },
            description: extent.prose(&finding.description),
            details,
        }
    }

    pub(crate) fn id(&self) -> String {
        one_line(self.finding.id.as_str(), NAME_WIDTH)
    }

    /// The check's rule. All models share one, since a finding's id does not depend on who found it.
    pub(crate) fn rule(&self) -> String {
        format!("convene/{}", one_line(self.finding.rule.as_deref().unwrap_or("review"), 200))
    }

    /// The file from the root, and the first and last line, as far as the head has them.
    pub(crate) fn location(&self) -> (Option<String>, Option<(u32, u32)>) {
        let CodeFinding { file, line, end_line, deleted, .. } = self.finding;
        let is_in_repository = matches!(file.components().next(), Some(Component::Normal(_)));
        // The numbers of deleted lines are the base's.
        let line = if is_in_repository && !deleted { *line } else { None };
        (
            is_in_repository.then(|| file.display().to_string()),
            line.map(|line| (line, end_line.unwrap_or(line).max(line))),
        )
    }

    /// For a format that needs a file and lines. The root and line 1 stand in for those it lacks.
    pub(crate) fn required_location(&self) -> (String, u32, u32) {
        let (file, lines) = self.location();
        let (first, last) = lines.unwrap_or_default();
        (file.unwrap_or_else(|| ".".to_owned()), first.max(1), last.max(1))
    }

    /// What goes wrong, the fix and the evidence, as plain lines.
    pub(crate) fn body(&self) -> String {
        let details = self.details.iter().map(|detail| detail.plain(&detail.label));
        [self.description.clone()].into_iter().chain(details).collect::<Vec<_>>().join("\n")
    }
}

/// The fix, the repro, the ruling and the waiver, as far as they still matter.
fn evidence(finding: &CodeFinding, extent: Extent) -> Vec<Detail> {
    let is_open = finding.status == FindingStatus::Open;
    let mut details = Vec::new();
    if is_open && let Some(fix) = &finding.fix {
        details.push(Detail::quoted("fix", extent.prose(fix)));
    }
    if is_open || extent == Extent::Whole {
        details.extend(finding.repro.iter().map(|repro| repro_detail(repro, extent)));
    }
    if let Some(ruling) = &finding.ruling {
        let mut detail = Detail::quoted(&wording::ruling(ruling), extent.prose(&ruling.reason));
        if let Some(place) = &ruling.place {
            let (place, code) = (one_line(place, NAME_WIDTH), extent.code(&ruling.code, None));
            detail.block = format!("{place}\n{code}");
        }
        details.push(detail);
    }
    if let (FindingStatus::Waived, Some(reason)) = (finding.status, &finding.waiver) {
        details.push(Detail::quoted("waived", extent.prose(reason)));
    }
    details
}

fn repro_detail(repro: &Repro, extent: Extent) -> Detail {
    let (label, runs) = wording::repro(repro);
    let output = printable(repro.head.output.trim_end());
    // The label gives the exit code already.
    let ending = repro.head.exit_code.map(|code| format!("[exit code {code}]")).unwrap_or_default();
    let output = output.strip_suffix(&ending).unwrap_or(&output);
    let printed: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    // A command's verdict is usually at its end.
    let skipped = printed.len().saturating_sub(extent.most(OUTPUT_LINES));
    let mut lines = vec![format!("$ {}", extent.prose(&repro.command))];
    lines.extend((skipped > 0).then(|| "…".to_owned()));
    lines.extend(printed.iter().skip(skipped).map(|line| extent.line(line)));
    Detail { block: lines.join("\n"), ..Detail::noted(label, runs) }
}

impl Detail {
    pub(super) fn quoted(label: &str, quote: String) -> Self {
        Self { label: one_line(label, NAME_WIDTH), quote, ..Self::default() }
    }

    pub(super) fn noted(label: &str, note: String) -> Self {
        Self { label: label.to_owned(), note, ..Self::default() }
    }

    /// As plain lines, with `label` in the place of its own so that a terminal can style it.
    pub(crate) fn plain(&self, label: &str) -> String {
        let mut text = label.to_owned();
        if !self.note.is_empty() || !self.quote.is_empty() {
            text += &format!(": {}{}", self.note, self.quote);
        }
        if !self.block.is_empty() {
            text += &format!("\n{}", self.block);
        }
        text.replace('\n', "\n  ")
    }
}
