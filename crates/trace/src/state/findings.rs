//! The findings of a run, and the status of each.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use crate::event::{
    AgentName, CodeFinding, Event, Filing, FindingId, FindingStatus, Location, Repro, ReproRerun,
    Ruling, RulingResult, SessionStart, Severity, Waiver,
};

/// The least severity that blocks, unless `--fail-on` names another.
pub const DEFAULT_FAIL_ON: Severity = Severity::High;

/// Several findings can share an id, since it names only the code. Each keeps its own status, so
/// that dismissing one claim about a line does not clear a different one.
#[derive(Clone, Debug)]
pub struct Findings {
    fail_on: Severity,
    waivers: BTreeMap<FindingId, Vec<Waiver>>,
    by_id: BTreeMap<FindingId, Vec<CodeFinding>>,
    /// What has been filed on the current tree, and not withdrawn.
    filed_here: BTreeSet<Claim>,
}

/// One author's finding at one place. The same code can stand on several lines of a file.
type Claim = (FindingId, AgentName, Option<u32>);

fn claim(finding: &CodeFinding) -> Claim {
    (finding.id.clone(), finding.agent.clone(), finding.line)
}

impl Default for Findings {
    fn default() -> Self {
        let (waivers, by_id, filed_here) = Default::default();
        Self { fail_on: DEFAULT_FAIL_ON, waivers, by_id, filed_here }
    }
}

/// The author and the filing of an event that has one.
pub fn filing_of(event: &Event) -> Option<(&AgentName, &Filing)> {
    match event {
        Event::Message(message) => Some((&message.from, message.filing.as_deref()?)),
        Event::PartAnswer(answer) => Some((&answer.agent, &answer.filing)),
        Event::SentBack(answer) => Some((&answer.agent, &answer.filing)),
        Event::Review(review) => Some((&review.agent, review.filing.as_deref()?)),
        _ => None,
    }
}

impl Findings {
    pub fn new(start: &SessionStart) -> Self {
        let review = start.review.as_ref();
        let fail_on = review.map_or(DEFAULT_FAIL_ON, |review| review.fail_on);
        let mut findings = Self { fail_on, ..Self::default() };
        findings.waive(&start.waivers);
        for earlier in review.iter().flat_map(|review| review.previous.iter().flatten()) {
            let mut carried = CodeFinding { carried: true, replaces: None, ..earlier.clone() };
            carried.ruling.take_if(|ruling| ruling.result != RulingResult::Dismissed);
            carried.waiver = findings.waiver_of(&carried);
            update_status(&mut carried, findings.fail_on);
            findings.by_id.entry(carried.id.clone()).or_default().push(carried);
        }
        findings
    }

    /// Returns whether the event was about findings.
    pub fn apply(&mut self, event: &Event) -> bool {
        match event {
            Event::SessionStart(start) => *self = Self::new(start),
            Event::Resumed(resumed) if !resumed.waivers.is_empty() => self.waive(&resumed.waivers),
            Event::Change(change) => {
                self.filed_here.clear();
                change.locations.iter().for_each(|place| self.relocate(place));
            }
            Event::Ruling(ruling) => self.rule(ruling),
            Event::Repro(rerun) => self.rerun(rerun),
            _ => {
                let Some((_, filing)) = filing_of(event) else { return false };
                filing.rulings.iter().for_each(|ruling| self.rule(ruling));
                filing.findings.iter().for_each(|finding| self.file(finding.clone()));
            }
        }
        true
    }

    /// Whether a finding of this severity blocks while it is open.
    pub fn would_block(&self, severity: Severity) -> bool {
        severity >= self.fail_on
    }

    /// The limit for a new waiver of `id`: none for a blocker, and else its present severity.
    pub fn waiver_limit(&self, id: &FindingId) -> Option<Severity> {
        let same = self.with_id(id);
        let open = same.iter().filter(|finding| finding.status == FindingStatus::Open);
        let gravest = open.max_by_key(|finding| finding.severity);
        let gravest = gravest.or_else(|| same.iter().max_by_key(|finding| finding.severity))?;
        (!gravest.blocker).then_some(gravest.severity)
    }

    /// Every finding, in the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = &CodeFinding> + Clone {
        self.by_id.values().flatten()
    }

    /// The findings that no ruling has closed, waived ones included.
    pub fn standing(&self) -> impl Iterator<Item = &CodeFinding> + Clone {
        self.iter().filter(|finding| is_standing(finding))
    }

    /// The findings that a new tree puts in question: standing ones, and the verifier's dismissals.
    pub fn depending_on_tree(&self) -> impl Iterator<Item = &CodeFinding> {
        self.iter().filter(|finding| depends_on_tree(finding))
    }

    pub fn with_id(&self, id: &FindingId) -> &[CodeFinding] {
        self.by_id.get(id).map_or(&[], Vec::as_slice)
    }

    /// One finding for each id, as a result shows them: blockers first, then by severity and place.
    pub fn merged(&self) -> Vec<CodeFinding> {
        let rank = |finding: &CodeFinding| {
            // An open claim must not hide behind a graver one that was dismissed.
            Reverse((finding.blocker, finding.status == FindingStatus::Open, finding.severity))
        };
        let merge = |same: &Vec<CodeFinding>| {
            let mut same = same.clone();
            same.sort_by_key(|finding| (rank(finding), Reverse(finding.is_reproduced())));
            let mut same = same.into_iter();
            let first = same.next()?;
            let also: Vec<_> = same.collect();
            let carried = first.carried || also.iter().any(|other| other.carried);
            Some(CodeFinding { also, carried, ..first })
        };
        let mut merged: Vec<_> = self.by_id.values().filter_map(merge).collect();
        merged.sort_by(|a, b| (rank(a), &a.file, a.line).cmp(&(rank(b), &b.file, b.line)));
        merged
    }

    /// The waivers that name no finding of this run.
    pub fn unused_waivers(&self) -> impl Iterator<Item = &FindingId> {
        self.waivers.keys().filter(|id| self.with_id(id).is_empty())
    }

    fn file(&mut self, mut new: CodeFinding) {
        let mut was_carried = false;
        if let Some(corrected) = new.replaces.as_ref().and_then(|id| self.by_id.get_mut(id)) {
            let is_corrected = |old: &mut CodeFinding| old.agent == new.agent && old.line.is_none();
            was_carried =
                corrected.extract_if(.., is_corrected).fold(false, |any, old| any | old.carried);
        }
        new.ruling = None;
        let same = self.by_id.entry(new.id.clone()).or_default();
        let repeats = |old: &CodeFinding| {
            let is_filed_here = self.filed_here.contains(&claim(old));
            let is_elsewhere = is_filed_here && new.rule.is_none() && old.line != new.line;
            let is_from_earlier_run = old.carried && new.severity >= old.severity;
            old.agent == new.agent
                && !is_elsewhere
                && (old.description == new.description || is_from_earlier_run)
        };
        if let Some(index) = same.iter().position(repeats) {
            let old = same.remove(index);
            new.carried |= old.carried;
            // Saying it again neither lowers a finding nor undoes the verifier's ruling on it.
            let was_judged = old.status == FindingStatus::Dismissed || is_standing(&old);
            if was_judged && new.severity <= old.severity && !new.is_reproduced() {
                new.ruling = old.ruling.clone().filter(|ruling| ruling.conversation.is_some());
            }
            if is_standing(&old) {
                new.severity = new.severity.max(old.severity);
                if new.repro.is_none()
                    || (old.is_reproduced() && !old.outdated && !new.is_reproduced())
                {
                    new.repro = old.repro;
                }
            }
        }
        new.carried |= was_carried;
        new.waiver = self.waiver_of(&new);
        update_status(&mut new, self.fail_on);
        self.filed_here.insert(claim(&new));
        let same = self.by_id.entry(new.id.clone()).or_default();
        same.push(new);
        // Agents answer side by side, and the order in which they did must not show.
        same.sort_by(|a, b| {
            (&a.agent, &a.description, a.line).cmp(&(&b.agent, &b.description, b.line))
        });
    }

    fn waive(&mut self, waivers: &[Waiver]) {
        for waiver in waivers {
            self.waivers.entry(waiver.finding.clone()).or_default().push(waiver.clone());
            self.change_standing(&waiver.finding, |finding| {
                if accepts(waiver, finding.severity) {
                    finding.waiver = Some(waiver.reason.clone());
                }
            });
        }
    }

    fn waiver_of(&self, finding: &CodeFinding) -> Option<String> {
        let mut given = self.waivers.get(&finding.id)?.iter();
        given.rfind(|waiver| accepts(waiver, finding.severity)).map(|waiver| waiver.reason.clone())
    }

    fn rule(&mut self, ruling: &Ruling) {
        if ruling.result == RulingResult::Withdrawn {
            self.filed_here
                .retain(|(id, agent, _)| (id, agent) != (&ruling.finding, &ruling.agent));
        }
        self.change_standing(&ruling.finding, |finding| {
            let applies = match ruling.result {
                RulingResult::Fixed => finding.agent == ruling.agent,
                // A bad repro in this run says nothing against what an earlier run found.
                RulingResult::Withdrawn => {
                    let has_passed = finding.repro.as_ref().is_some_and(Repro::passes_at_head);
                    finding.agent == ruling.agent && has_passed && !finding.carried
                }
                _ => needs_verifier(finding),
            };
            if applies {
                finding.ruling = Some(ruling.clone());
            }
        });
    }

    /// A repro that passes now says nothing of code that has moved or changed, nor against an author
    /// who has seen this tree and still objects.
    fn rerun(&mut self, rerun: &ReproRerun) {
        let filed_here = self.filed_here.clone();
        self.change_standing(&rerun.finding, |finding| {
            let Some(before) = &finding.repro else { return };
            if before.command != rerun.repro.command {
                return;
            }
            let is_in_question = finding.outdated || filed_here.contains(&claim(finding));
            if before.fails_at_head() && rerun.repro.passes_at_head() && !is_in_question {
                let (id, reason) = (finding.id.clone(), "Its repro passes now.".to_owned());
                let runtime = AgentName::ORCHESTRATOR.into();
                finding.ruling = Some(Ruling::new(id, runtime, RulingResult::Fixed, reason));
            }
            // A run that could not start says nothing, and must not erase a reproduction.
            if rerun.repro.head.exit_code.is_some() {
                finding.repro = Some(rerun.repro.clone());
            }
        });
    }

    /// The tree is new, so the verifier's ruling on the old one no longer holds.
    fn relocate(&mut self, location: &Location) {
        let Some(same) = self.by_id.get_mut(&location.finding) else { return };
        // An earlier run's dismissal of code that is gone concerns nobody.
        same.retain(|old| !(location.has_changed && old.carried && is_dismissed(old)));
        for finding in same.iter_mut().filter(|finding| depends_on_tree(finding)) {
            finding.outdated = location.has_changed;
            (finding.line, finding.end_line) = (location.line, location.end_line);
            finding.ruling = None;
            update_status(finding, self.fail_on);
        }
    }

    fn change_standing(&mut self, id: &FindingId, change: impl Fn(&mut CodeFinding)) {
        for finding in self.by_id.get_mut(id).into_iter().flatten() {
            if is_standing(finding) {
                change(finding);
                update_status(finding, self.fail_on);
            }
        }
    }
}

/// Whether the verifier may rule on a finding and has not. It may not on a check's finding, nor on
/// one that the runtime reproduced.
pub fn needs_verifier(finding: &CodeFinding) -> bool {
    finding.blocker
        && finding.rule.is_none()
        && finding.ruling.is_none()
        && !finding.is_reproduced()
}

/// Whether it is a blocker that a waiver would clear.
pub fn waiver_would_help(finding: &CodeFinding) -> bool {
    finding.blocker && !finding.claims().any(|claim| claim.unwaivable)
}

/// An id names only the code, so a waiver of a small flaw must not accept a grave one found later.
pub fn accepts(waiver: &Waiver, severity: Severity) -> bool {
    waiver.up_to.is_none_or(|limit| severity <= limit)
}

fn depends_on_tree(finding: &CodeFinding) -> bool {
    is_standing(finding) || is_dismissed(finding)
}

fn is_dismissed(finding: &CodeFinding) -> bool {
    finding.ruling.as_ref().is_some_and(|ruling| ruling.result == RulingResult::Dismissed)
}

fn is_standing(finding: &CodeFinding) -> bool {
    matches!(finding.status, FindingStatus::Open | FindingStatus::Waived)
}

fn update_status(finding: &mut CodeFinding, fail_on: Severity) {
    finding.status = match finding.ruling.as_ref().map(|ruling| ruling.result) {
        Some(RulingResult::Fixed) => FindingStatus::Fixed,
        Some(RulingResult::Dismissed | RulingResult::Withdrawn) => FindingStatus::Dismissed,
        _ if finding.waiver.is_some() => FindingStatus::Waived,
        _ => FindingStatus::Open,
    };
    finding.blocker = finding.status == FindingStatus::Open && finding.severity >= fail_on;
}
