//! Which changed lines have been sent to a reviewer who then answered.

use std::collections::{HashMap, HashSet};

use super::filing_of;
use crate::event::{
    AgentName, Change, ConversationId, Coverage, CoverageRule, Event, Mind, Part, PartId,
    SessionStart,
};

/// Whether success needs every changed line to be covered.
pub fn needs_coverage(start: &SessionStart) -> bool {
    start.review.as_ref().is_some_and(|review| review.coverage == CoverageRule::Full)
}

/// Whether anything in a session depends on the changed lines, and not only on the paths.
pub fn needs_lines(start: &SessionStart) -> bool {
    let has_model = start.roster.iter().any(|member| matches!(member.mind, Mind::Model(_)));
    needs_coverage(start) || (start.review.is_some() && has_model)
}

/// The id is part of every request's hash, so it depends on the part's text alone.
pub fn part_conversation(reviewer: &AgentName, part: &PartId) -> ConversationId {
    format!("{reviewer}/part-{part}").into()
}

#[derive(Clone, Debug, Default)]
pub struct CoveredParts {
    change: Option<Change>,
    /// Kept when the change is replaced, since a part with the same id has the same text.
    answered: HashSet<(AgentName, PartId)>,
}

impl CoveredParts {
    pub fn apply(&mut self, event: &Event) {
        if let Event::Change(change) = event {
            self.change = Some(change.clone());
        } else if let Some((agent, filing)) = filing_of(event) {
            self.answered.extend(filing.covers.clone().map(|part| (agent.clone(), part)));
        }
    }

    /// The change as it was last recorded.
    pub fn change(&self) -> Option<&Change> {
        self.change.as_ref()
    }

    pub fn is_answered(&self, part: &Part) -> bool {
        self.answered.contains(&(part.agent.clone(), part.id.clone()))
    }

    /// The coverage that a result gives: none for a session that never counted the lines.
    pub fn reported(&self, start: &SessionStart) -> Option<Coverage> {
        if needs_lines(start) { self.coverage() } else { None }
    }

    /// `None` before a change has been recorded.
    pub fn coverage(&self) -> Option<Coverage> {
        self.coverage_if(|part| self.is_answered(part))
    }

    /// What the coverage is if exactly the parts that `is_answered` picks have been answered.
    pub fn coverage_if(&self, is_answered: impl Fn(&Part) -> bool) -> Option<Coverage> {
        let change = self.change.as_ref()?;
        let mut sent = self.covered_ranges(is_answered);
        let mut coverage = Coverage::default();
        for (index, file) in (0..).zip(&change.files) {
            let lines = file.added.saturating_add(file.removed);
            if file.excluded {
                coverage.excluded.push(file.path.clone());
            } else if file.binary {
                coverage.binary.push(file.path.clone());
            } else {
                let covered = length_of_union(sent.remove(&index).unwrap_or_default()).min(lines);
                coverage.changed_lines += u64::from(lines);
                coverage.covered_lines += u64::from(covered);
                coverage.uncovered.extend((covered < lines).then(|| file.path.clone()));
            }
        }
        Some(coverage)
    }

    /// The covered lines of each file, by its index. The ranges may overlap.
    pub(crate) fn covered_ranges(
        &self,
        is_answered: impl Fn(&Part) -> bool,
    ) -> HashMap<u32, Vec<(u32, u32)>> {
        let Some(change) = &self.change else { return HashMap::new() };
        // A very long line lies in several parts, and its reviewer must have answered them all.
        let mut missed: HashMap<(&AgentName, u32), Vec<(u32, u32)>> = HashMap::new();
        for part in change.parts.iter().filter(|part| !is_answered(part)) {
            for span in &part.spans {
                missed.entry((&part.agent, span.file)).or_default().push((span.start, span.end));
            }
        }
        let mut sent: HashMap<u32, Vec<(u32, u32)>> = HashMap::new();
        for part in change.parts.iter().filter(|part| is_answered(part)) {
            for span in &part.spans {
                let missed = missed.get(&(&part.agent, span.file)).map_or(&[][..], Vec::as_slice);
                let is_missed =
                    |line| missed.iter().any(|&(start, end)| (start..end).contains(&line));
                // Parts can share only their first and last lines.
                let start = span.start.saturating_add(is_missed(span.start).into());
                let last = span.end.saturating_sub(1);
                let end = if is_missed(last) { last } else { span.end };
                sent.entry(span.file).or_default().push((start, end));
            }
        }
        sent
    }
}

fn length_of_union(mut ranges: Vec<(u32, u32)>) -> u32 {
    ranges.sort_unstable();
    let (mut length, mut reached) = (0, 0);
    for (start, end) in ranges {
        length += end.saturating_sub(start.max(reached));
        reached = reached.max(end);
    }
    length
}
