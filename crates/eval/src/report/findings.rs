//! What a result says of findings and coverage. Each format only lays this out, so they agree.

use std::path::{Component, PathBuf};

use convene_trace::{
    event::{BaseName, CodeFinding, Coverage, FindingStatus, Repro, SessionStart, Vote},
    explain::wording::{self, counted},
    one_line, printable, shortened,
};

/// What a run found.
#[derive(Clone, Copy)]
pub(crate) struct Review<'a> {
    /// One for each id, as `Findings::merged` gives them.
    pub(crate) findings: &'a [CodeFinding],
    pub(crate) votes: &'a [Vote],
    pub(crate) coverage: Option<&'a Coverage>,
    pub(crate) base: Option<&'a BaseName>,
    pub(crate) has_previous: bool,
}

/// Whether the run was given `--previous`.
pub(crate) fn has_previous(start: &SessionStart) -> bool {
    start.review.as_ref().is_some_and(|review| review.previous.is_some())
}

/// How much a listing holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// Little enough for a log, whatever was found.
    Short,
    Whole,
}

// The limits of a short listing.
const SECTION_BYTES: usize = 60_000;
const FINDINGS: usize = 25;
/// More than of the others, since a dismissal can turn a run green.
const DISMISSALS: usize = 100;
const OTHER_CLAIMS: usize = 3;
const PROSE_LINES: usize = 25;
const PROSE_CHARS: usize = 4_000;
const CODE_LINES: usize = 8;
const CODE_WIDTH: usize = 200;
const OUTPUT_LINES: usize = 5;
const FILES: usize = 10;
const NAME_WIDTH: usize = 300;

/// All text in it is printable.
pub(crate) struct Listing<'a> {
    /// How the findings compare with those of the previous run.
    pub(super) progress: Option<String>,
    pub(super) sections: Vec<Section<'a>>,
    /// What each participant, named in the label, could not verify.
    pub(super) unverified: Vec<Detail>,
    pub(super) more_unverified: Option<String>,
    /// The coverage and the base.
    pub(super) scope: Vec<Detail>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Group {
    Blocker,
    Open,
    Dismissed,
    Waived,
    Fixed,
}

pub(super) struct Section<'a> {
    pub(super) group: Group,
    pub(super) title: String,
    pub(super) entries: Vec<Entry<'a>>,
    pub(super) left_out: usize,
}

pub(super) struct Entry<'a> {
    pub(super) finding: &'a CodeFinding,
    pub(super) place: String,
    /// The severity, the author and the like.
    pub(super) tags: Vec<String>,
    /// With line numbers. Empty where the code is not shown.
    pub(super) code: String,
    pub(super) description: String,
    pub(super) details: Vec<Detail>,
}

/// A labelled fact. Any part but the label may be empty.
#[derive(Default, PartialEq)]
pub(super) struct Detail {
    pub(super) label: String,
    /// The runtime's own words.
    pub(super) note: String,
    /// The words of a model, a check or a person.
    pub(super) quote: String,
    /// Code or a command's output.
    pub(super) block: String,
}

impl<'a> Listing<'a> {
    pub(crate) fn new(review: Review<'a>, extent: Extent) -> Self {
        let doubts = review.votes.iter().flat_map(|vote| {
            let texts = vote.unverified.iter().filter(|text| !text.trim().is_empty());
            texts.map(|text| Detail::quoted(vote.agent.as_str(), extent.prose(text)))
        });
        let (unverified, more_unverified) = shortened(doubts, extent.most(FINDINGS));
        Self {
            progress: review.has_previous.then(|| progress(review.findings)).flatten(),
            sections: Group::ALL
                .iter()
                .filter_map(|group| section(*group, review, extent))
                .collect(),
            unverified,
            more_unverified,
            scope: scope(review, extent),
        }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.sections.iter().flat_map(|section| &section.entries)
    }

    /// Says how many findings are not listed, if any are not.
    pub(super) fn omission(&self) -> Option<String> {
        let cut = self.sections.iter().filter(|section| section.left_out > 0);
        let counts: Vec<_> =
            cut.map(|section| format!("{} of {}", section.left_out, section.title)).collect();
        (!counts.is_empty()).then(|| format!("Not listed: {}.", counts.join(", ")))
    }
}

impl Group {
    const ALL: [Self; 5] = [Self::Blocker, Self::Open, Self::Dismissed, Self::Waived, Self::Fixed];

    fn of(finding: &CodeFinding) -> Self {
        match finding.status {
            _ if finding.blocker => Self::Blocker,
            FindingStatus::Dismissed => Self::Dismissed,
            FindingStatus::Waived => Self::Waived,
            FindingStatus::Fixed => Self::Fixed,
            _ => Self::Open,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Blocker => "blocker",
            Self::Open => "non-blocking finding",
            Self::Dismissed => "dismissed finding",
            Self::Waived => "waived finding",
            Self::Fixed => "fixed finding",
        }
    }
}

/// Such as `2 blockers, 1 waived finding`.
pub(super) fn tally<'a>(findings: impl Iterator<Item = &'a CodeFinding> + Clone) -> String {
    let counts = Group::ALL.into_iter().filter_map(|group| {
        let count = findings.clone().filter(|finding| Group::of(finding) == group).count();
        (count > 0).then(|| counted(count as u64, group.noun()))
    });
    counts.collect::<Vec<_>>().join(", ")
}

fn progress(findings: &[CodeFinding]) -> Option<String> {
    let count = |status, carried: Option<bool>| {
        let has_age = |finding: &&CodeFinding| carried.is_none_or(|old| finding.carried == old);
        findings.iter().filter(|finding| finding.status == status).filter(has_age).count()
    };
    let new = count(FindingStatus::Open, Some(false));
    let standing = count(FindingStatus::Open, Some(true));
    let fixed = count(FindingStatus::Fixed, None);
    (!findings.is_empty())
        .then(|| format!("Since the previous run: {new} new, {standing} standing, {fixed} fixed."))
}

fn section<'a>(group: Group, review: Review<'a>, extent: Extent) -> Option<Section<'a>> {
    let findings = review.findings.iter().filter(|finding| Group::of(finding) == group);
    let total = findings.clone().count();
    let most = extent.most(if group == Group::Dismissed { DISMISSALS } else { FINDINGS });
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for finding in findings.take(most) {
        if bytes > extent.most(SECTION_BYTES) {
            break;
        }
        let entry = Entry::new(finding, review.has_previous, extent);
        bytes += entry.body().len();
        entries.push(entry);
    }
    let (title, left_out) = (counted(total as u64, group.noun()), total - entries.len());
    (total > 0).then_some(Section { group, title, entries, left_out })
}

impl<'a> Entry<'a> {
    fn new(finding: &'a CodeFinding, has_previous: bool, extent: Extent) -> Self {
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

    pub(super) fn id(&self) -> String {
        one_line(self.finding.id.as_str(), NAME_WIDTH)
    }

    /// The file from the root, and the first and last line, as far as the head has them.
    pub(super) fn location(&self) -> (Option<String>, Option<(u32, u32)>) {
        let CodeFinding { file, line, end_line, deleted, .. } = self.finding;
        let is_in_repository = matches!(file.components().next(), Some(Component::Normal(_)));
        // The numbers of deleted lines are the base's.
        let line = line.filter(|_| is_in_repository && !deleted);
        (
            is_in_repository.then(|| file.display().to_string()),
            line.map(|line| (line, end_line.unwrap_or(line).max(line))),
        )
    }

    /// What goes wrong, the fix and the evidence, as plain lines.
    pub(super) fn body(&self) -> String {
        let details = self.details.iter().map(|detail| detail.plain(&detail.label));
        [self.description.clone()].into_iter().chain(details).collect::<Vec<_>>().join("\n")
    }
}

/// The fix, the repro, the ruling and the waiver, as far as they still matter.
fn evidence(finding: &CodeFinding, extent: Extent) -> Vec<Detail> {
    let is_open = finding.status == FindingStatus::Open;
    let fix = finding.fix.as_ref().filter(|_| is_open);
    let repro = finding.repro.as_ref().filter(|_| is_open || extent == Extent::Whole);
    let ruling = finding.ruling.as_ref().map(|ruling| {
        let mut detail = Detail::quoted(&wording::ruling(ruling), extent.prose(&ruling.reason));
        if let Some(place) = &ruling.place {
            let (place, code) = (one_line(place, NAME_WIDTH), extent.code(&ruling.code, None));
            detail.block = format!("{place}\n{code}");
        }
        detail
    });
    let waiver = finding.waiver.as_ref().filter(|_| finding.status == FindingStatus::Waived);
    [
        fix.map(|fix| Detail::quoted("fix", extent.prose(fix))),
        repro.map(|repro| repro_detail(repro, extent)),
        ruling,
        waiver.map(|reason| Detail::quoted("waived", extent.prose(reason))),
    ]
    .into_iter()
    .flatten()
    .collect()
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
    lines.extend(printed.iter().skip(skipped).map(|line| cut(line, extent.most(CODE_WIDTH))));
    Detail { block: lines.join("\n"), ..Detail::noted(label, runs) }
}

fn scope(review: Review<'_>, extent: Extent) -> Vec<Detail> {
    let files = |label, paths: &[PathBuf]| {
        let names = paths.iter().map(|path| one_line(&path.to_string_lossy(), NAME_WIDTH));
        let (names, more) = shortened(names, extent.most(FILES));
        let list = [names, Vec::from_iter(more)].concat().join(", ");
        (!paths.is_empty()).then(|| Detail::quoted(label, list))
    };
    let mut scope = Vec::new();
    if let Some(coverage) = review.coverage {
        scope.push(Detail::noted("coverage", wording::coverage(coverage)));
        scope.extend(files("not covered", &coverage.uncovered));
        scope.extend(files("excluded", &coverage.excluded));
        scope.extend(files("binary, not reviewed", &coverage.binary));
    }
    match review.base.and_then(|base| base.name.as_ref()) {
        Some(name) => scope.push(Detail::quoted("base", one_line(name, NAME_WIDTH))),
        None if review.coverage.is_some() => {
            scope.push(Detail::noted("base", "none, so the whole tree is the change".to_owned()));
        }
        None => {}
    }
    scope
}

impl Detail {
    fn quoted(label: &str, quote: String) -> Self {
        Self { label: one_line(label, NAME_WIDTH), quote, ..Self::default() }
    }

    fn noted(label: &str, note: String) -> Self {
        Self { label: label.to_owned(), note, ..Self::default() }
    }

    /// As plain lines, with `label` in the place of its own so that a terminal can style it.
    pub(super) fn plain(&self, label: &str) -> String {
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

impl Extent {
    fn most(self, when_short: usize) -> usize {
        if self == Self::Short { when_short } else { usize::MAX }
    }

    fn prose(self, text: &str) -> String {
        let text = cut(&printable(text.trim()), self.most(PROSE_CHARS));
        first_lines(text.lines().map(str::to_owned), self.most(PROSE_LINES))
    }

    /// Without the indentation that all its lines share, and numbered from `first`.
    fn code(self, code: &str, first: Option<u32>) -> String {
        let code = printable(code.trim_end());
        let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let filled = code.lines().filter(|line| !line.trim().is_empty());
        let indent = filled.map(indent_of).min().unwrap_or_default();
        let number = |at: usize| first.map(|first| format!("{} ", u64::from(first) + at as u64));
        let width = number(code.lines().count().saturating_sub(1)).map_or(0, |last| last.len());
        let lines = code.lines().enumerate().map(|(at, line)| {
            let line = cut(line.get(indent..).unwrap_or_default(), self.most(CODE_WIDTH));
            format!("{:>width$}│ {line}", number(at).unwrap_or_default()).trim_end().to_owned()
        });
        first_lines(lines, self.most(CODE_LINES))
    }
}

fn first_lines(lines: impl Iterator<Item = String>, most: usize) -> String {
    let (mut lines, more) = shortened(lines, most);
    lines.extend(more.map(|more| format!("… {more}")));
    lines.join("\n")
}

fn cut(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
