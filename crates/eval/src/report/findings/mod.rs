//! What a result says of findings and coverage. Each format only lays this out, so they agree.

mod entry;
mod extent;

use std::path::PathBuf;

use convene_trace::{
    event::{BaseName, CodeFinding, Coverage, FindingStatus, SessionStart, Vote},
    explain::wording::{self, counted},
    one_line, shortened,
};

pub(crate) use self::{
    entry::{Detail, Entry},
    extent::Extent,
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

// The limits of a short listing.
const SECTION_BYTES: usize = 60_000;
const FINDINGS: usize = 25;
/// More than of the others, since a dismissal can turn a run green.
const DISMISSALS: usize = 100;
const FILES: usize = 10;
const NAME_WIDTH: usize = 300;

/// All text in it is printable.
pub(crate) struct Listing<'a> {
    /// How the findings compare with those of the previous run.
    pub(crate) progress: Option<String>,
    pub(crate) sections: Vec<Section<'a>>,
    /// What each participant, named in the label, could not verify.
    pub(crate) unverified: Vec<Detail>,
    pub(crate) more_unverified: Option<String>,
    /// The coverage and the base.
    pub(crate) scope: Vec<Detail>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Group {
    Blocker,
    Open,
    Dismissed,
    Waived,
    Fixed,
}

pub(crate) struct Section<'a> {
    pub(crate) group: Group,
    pub(crate) title: String,
    pub(crate) entries: Vec<Entry<'a>>,
    pub(crate) left_out: usize,
}

impl<'a> Listing<'a> {
    pub(crate) fn new(review: Review<'a>, extent: Extent) -> Self {
        let doubts = review.votes.iter().flat_map(|vote| {
            let texts = vote.unverified.iter().filter(|text| !text.trim().is_empty());
            texts.map(|text| Detail::quoted(vote.agent.as_str(), extent.prose(text)))
        });
        let sections = Group::ALL.into_iter().filter_map(|group| section(group, review, extent));
        let (unverified, more_unverified) = shortened(doubts, extent.most(FINDINGS));
        Self {
            progress: review.has_previous.then(|| progress(review.findings)).flatten(),
            sections: sections.collect(),
            unverified,
            more_unverified,
            scope: scope(review, extent),
        }
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.sections.iter().flat_map(|section| &section.entries)
    }

    /// Says how many findings are not listed, if any are not.
    pub(crate) fn omission(&self) -> Option<String> {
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
pub(crate) fn tally<'a>(findings: impl Iterator<Item = &'a CodeFinding> + Clone) -> String {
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

fn scope(review: Review<'_>, extent: Extent) -> Vec<Detail> {
    let files = |label, paths: &[PathBuf]| {
        let names = paths.iter().map(|path| one_line(&path.to_string_lossy(), NAME_WIDTH));
        let list = wording::short_list(names, extent.most(FILES), ", ");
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
