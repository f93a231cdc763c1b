//! The conditions on findings and coverage.

use std::{collections::BTreeSet, path::Path};

use super::{Assessment, Finding};
use crate::{
    event::{CodeFinding, FindingStatus},
    explain::{ByAgent, Percent, Places, listed, wording},
};

impl Assessment<'_> {
    pub(super) fn of_review(&self) -> Vec<Finding> {
        let wanted = self.conditions;
        let is_open: fn(&CodeFinding) -> bool = |finding| finding.status == FindingStatus::Open;
        let is_blocker: fn(&CodeFinding) -> bool = |finding| finding.blocker;
        let conditions = [
            ("finding", &wanted.finding, is_open, true),
            ("no-finding", &wanted.no_finding, is_open, false),
            ("blocker", &wanted.blocker, is_blocker, true),
            ("no-blocker", &wanted.no_blocker, is_blocker, false),
        ];
        let placed = conditions.into_iter().flat_map(|(name, all, counts, is_wanted)| {
            all.iter().map(move |places| self.at_places(name, places, counts, is_wanted))
        });
        placed.chain(wanted.min_coverage.map(|least| self.coverage(least))).collect()
    }

    fn at_places(
        &self,
        name: &str,
        places: &ByAgent<Places>,
        counts: fn(&CodeFinding) -> bool,
        is_wanted: bool,
    ) -> Finding {
        let (condition, whose) = (self.as_written(name, places), self.whose(places));
        if let Some(found) = self.unknown_agent(whose) {
            return Finding::new(condition, false, found);
        }
        let candidates = (self.votes.findings.iter())
            .filter(|finding| counts(finding) && whose.is_none_or(|name| *name == finding.agent));
        // A finding with no line proves neither that it is at a line nor that it is not.
        let seen = candidates.clone().find(|finding| places.what.contain(finding, !is_wanted));
        let unknown = places.what.paths().find(|path| !is_wanted && self.is_unknown_path(path));
        let (holds, found) = match (seen, unknown) {
            (Some(seen), _) => {
                let (agent, id, place) = (&seen.agent, &seen.id, wording::place(seen));
                (is_wanted, format!("{agent} has {id} at {place}"))
            }
            (None, Some(path)) => (false, format!("the change has no {}", path.display())),
            (None, None) => {
                match listed(BTreeSet::from_iter(candidates.map(wording::place)), 5).as_str() {
                    "" => (!is_wanted, "there is none".to_owned()),
                    others => (!is_wanted, format!("there is none; elsewhere: {others}")),
                }
            }
        };
        self.unless_incomplete(Finding::new(condition, holds, found))
    }

    /// A misspelt path must not pass for a clean file.
    fn is_unknown_path(&self, path: &Path) -> bool {
        self.votes.covered.change().is_some_and(|change| {
            let changed = change.files.iter().map(|file| &file.path);
            let mut known = changed.chain(self.votes.findings.iter().map(|found| &found.file));
            !known.any(|file| file.starts_with(path))
        })
    }

    fn coverage(&self, Percent(least): Percent) -> Finding {
        let condition = format!("min-coverage {least}");
        let start = self.overview.start();
        let Some(coverage) = start.and_then(|start| self.votes.covered.reported(start)) else {
            return Finding::new(condition, false, "the run has no coverage");
        };
        let holds = coverage.covered_lines as f64 * 100.0 >= least * coverage.changed_lines as f64;
        self.unless_incomplete(Finding::new(condition, holds, wording::coverage(&coverage)))
    }
}
