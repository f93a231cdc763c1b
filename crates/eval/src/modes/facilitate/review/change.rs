//! Reads the change, divides it among the reviewers, and records that.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::PathBuf,
    rc::Rc,
    sync::Arc,
};

use convene_trace::{
    event::{
        self, AgentName, Estimate, Event, Limit, LimitKind, Member, SessionStart, Usage, Warning,
    },
    state::{needs_coverage, needs_lines, part_conversation},
};
use tokio::task::spawn_blocking;

use super::Review;
use crate::{
    config::Globs,
    engine::{Halt, OwnFiles, Replies, is_agent},
    error::{Context, Result},
    modes::finish::list_files,
    review::{Change, CodeIndex, Part, Source, reported::ruling_as_fixed},
};

/// Code takes fewer, so an estimate by this is a lower bound.
const BYTES_PER_TOKEN: u64 = 4;

pub(in crate::modes::facilitate) struct LoadedChange {
    pub(super) index: CodeIndex,
    /// Reviewers with the same files share their parts.
    parts: HashMap<AgentName, Arc<[Part]>>,
    not_applicable: Vec<AgentName>,
}

/// What the division of a change depends on, beside the roster.
struct Limits {
    /// For each reviewer, the changed files that its Read rules keep from it.
    denied: HashMap<AgentName, BTreeSet<PathBuf>>,
    /// The checks with an earlier finding, which only they can call fixed.
    must_run: HashSet<AgentName>,
}

impl LoadedChange {
    pub(super) fn parts_of(&self, member: &Member) -> &[Part] {
        self.parts.get(&member.name).map_or(&[], |parts| parts)
    }

    fn divide(start: &SessionStart, index: CodeIndex, limits: &Limits) -> Result<Self> {
        let (mut parts, mut not_applicable) = (HashMap::new(), Vec::new());
        let (Some(change), Some(settings)) = (&index.change, &start.review) else {
            return Ok(Self { index, parts, not_applicable });
        };
        let mut known: HashMap<_, Arc<[Part]>> = HashMap::new();
        for member in start.roster.iter().filter(|member| member.role == event::Role::Participant) {
            let mut applies = (member.when.is_empty()
                || change.touches(&Globs::new(&member.when)?))
                && !(is_agent(member) && change.files().next().is_none());
            if let (true, Some(denied)) = (applies, limits.denied.get(&member.name)) {
                let size = settings.part_bytes.max(200) as usize;
                let own = known
                    .entry(change.select(&Globs::new(&member.reviews)?, denied))
                    .or_insert_with_key(|files| change.parts(files, size).into());
                applies = !own.is_empty();
                parts.insert(member.name.clone(), Arc::clone(own));
            }
            if !applies && !limits.must_run.contains(&member.name) {
                not_applicable.push(member.name.clone());
            }
        }
        Ok(Self { index, parts, not_applicable })
    }
}

impl Review<'_> {
    /// What was last loaded. A session that is no review has only the files of the tree.
    pub(super) fn change(&self) -> Rc<LoadedChange> {
        let mut loaded = self.loaded.borrow_mut();
        let no_change = || {
            let index = CodeIndex::new(self.run.git(), self.run.context.redactor.clone(), None);
            Rc::new(LoadedChange { index, parts: HashMap::new(), not_applicable: Vec::new() })
        };
        loaded.get_or_insert_with(no_change).clone()
    }

    /// Reads the change from the tree as it is now, and records it unless it is on record.
    pub(in crate::modes::facilitate) async fn load(&self) -> Result<()> {
        let run = self.run;
        self.loaded.replace(None);
        let Some(settings) = &run.start.review else { return Ok(()) };
        let mut own = OwnFiles::of(&run.start, &run.context);
        own.0.extend(self.session.borrow().tree.outputs.iter().cloned());
        let (start, git, redactor) =
            (SessionStart::clone(&run.start), run.git(), Arc::clone(&run.context.redactor));
        let exclude = Globs::new(&settings.exclude)?;
        // Without the lines, a session of checks would take a model's earlier finding for fixed.
        let carries_review = settings.previous.iter().flatten().any(|old| old.rule.is_none());
        let read = move || {
            let source = Source {
                git: &git,
                base: start.base.as_ref().and_then(|base| base.commit.as_deref()),
                exclude: &exclude,
                is_output: &|path| own.contains(path),
                redactor: &redactor,
                needs_lines: needs_lines(&start) || carries_review,
            };
            Change::read(&source).map(|change| (start, change))
        };
        let (start, change) = spawn_blocking(read).await.context("cannot read the change")??;
        let limits = self.limits(&change);
        let index = CodeIndex::new(run.git(), run.context.redactor.clone(), Some(change));
        let divide = move || LoadedChange::divide(&start, index, &limits);
        let loaded = spawn_blocking(divide).await.context("cannot divide the change")??;
        let loaded = Rc::new(loaded);
        self.loaded.replace(Some(loaded.clone()));
        let Some(change) = &loaded.index.change else { return Ok(()) };
        let is_recorded =
            self.votes().covered.change().is_some_and(|recorded| recorded.hash == change.hash());
        if !is_recorded {
            run.record(Event::Change(self.describe(&loaded, change)))?;
            self.warn_of_gaps(change)?;
        }
        self.close_findings_with_no_author()
    }

    fn limits(&self, change: &Change) -> Limits {
        let reviewers = self.run.start.roster.iter().filter(|member| !member.reviews.is_empty());
        let denied = reviewers.map(|member| {
            let toolbox = self.toolbox(member);
            let files = change.files().filter(|file| {
                !file.from.iter().chain([&file.path]).all(|name| toolbox.may_read(name))
            });
            (member.name.clone(), files.map(|file| file.path.clone()).collect())
        });
        let votes = self.votes();
        let of_checks = votes.findings.standing().filter(|finding| finding.rule.is_some());
        Limits {
            denied: denied.collect(),
            must_run: of_checks.map(|finding| finding.agent.clone()).collect(),
        }
    }

    fn describe(&self, loaded: &LoadedChange, change: &Change) -> event::Change {
        let mut event = event::Change::new(change.hash(), change.files().cloned().collect());
        for member in &self.run.start.roster {
            let parts = loaded.parts_of(member).iter();
            event.parts.extend(parts.map(|part| {
                event::Part::new(part.id.clone(), member.name.clone(), part.spans.clone())
            }));
        }
        event.not_applicable.clone_from(&loaded.not_applicable);
        let votes = self.votes();
        let mut seen = BTreeSet::new();
        let standing =
            votes.findings.depending_on_tree().filter(|finding| seen.insert(&finding.id));
        event.locations = standing.map(|finding| loaded.index.relocate(finding)).collect();
        event.estimate = self.estimate(loaded);
        event
    }

    /// Says before the first call what would otherwise show only in the result.
    fn warn_of_gaps(&self, change: &Change) -> Result<()> {
        let best_case = self.votes().covered.coverage_if(|_| true).unwrap_or_default();
        let too_large: Vec<_> = change.too_large().map(ToOwned::to_owned).collect();
        let unassigned: Vec<_> =
            best_case.uncovered.iter().filter(|path| !too_large.contains(path)).collect();
        let warn = |text| self.run.record(Event::Warning(Warning::new(text)));
        if !too_large.is_empty() {
            let files = list_files(&too_large);
            warn(format!("too large to be reviewed: {files}; name them in --exclude"))?;
        }
        if needs_coverage(&self.run.start) && !unassigned.is_empty() {
            let files = list_files(unassigned);
            warn(format!(
                "no reviewer is sent {files}, so --coverage full cannot be met; widen a profile's `reviews`, or name them in --exclude"
            ))?;
        }
        Ok(())
    }

    /// A finding whose code has changed is put to its author. If that one is not woken, it is
    /// fixed once its code has left the change, and until then stays open.
    fn close_findings_with_no_author(&self) -> Result<()> {
        loop {
            let votes = self.votes();
            let is_absent = |author| votes.get(author).is_none_or(|voter| !voter.is_in_scope());
            let Some(finding) = votes.findings.standing().find(|finding| {
                finding.outdated
                    && is_absent(&finding.agent)
                    && !self.change().index.is_in_change(finding)
            }) else {
                return Ok(());
            };
            let reason = "Its code is gone, and nothing in the change concerns its reviewer.";
            let ruling = ruling_as_fixed(finding, reason);
            drop(votes);
            self.run.record(Event::Ruling(ruling))?;
        }
    }

    /// For the parts that have no answer and none to reuse. A replay spends nothing.
    fn estimate(&self, loaded: &LoadedChange) -> Option<Estimate> {
        let Replies::Live { models, reuse } = &self.run.context.replies else { return None };
        let mut estimate = Estimate::new(0, 0, Some(0.0));
        for member in &self.run.start.roster {
            let Some(persona) = member.persona() else { continue };
            let parts = loaded.parts_of(member);
            for part in parts {
                let id = if parts.len() == 1 {
                    member.name.as_str().into()
                } else {
                    part_conversation(&member.name, &part.id)
                };
                if reuse.opening(&id).is_some()
                    || self.is_answered(member, part)
                    || self.run.state().conversation(id.as_str()).is_some()
                {
                    continue;
                }
                let mut usage = Usage::default();
                usage.input_tokens =
                    (part.text.len() + persona.prompt.len()) as u64 / BYTES_PER_TOKEN;
                estimate.calls += 1;
                estimate.tokens += usage.input_tokens;
                estimate.cost_usd = estimate
                    .cost_usd
                    .zip(models.cost(&persona.model, &usage))
                    .map(|(sum, cost)| sum + cost);
            }
        }
        Some(estimate)
    }

    /// Stops before the first call if the budget cannot even hold the prompts.
    pub(in crate::modes::facilitate) fn refuse_a_budget_too_small(&self) -> Result<(), Halt> {
        let Some(estimate) = self.estimate(&self.change()).filter(|estimate| estimate.calls > 0)
        else {
            return Ok(());
        };
        let (budgets, spent) = (self.run.state().budgets.clone(), self.run.state().spend);
        let tokens = spent.usage.total_tokens().saturating_add(estimate.tokens) as f64;
        let cost = spent.cost_usd.unwrap_or_default() + estimate.cost_usd.unwrap_or_default();
        let limits = [
            (LimitKind::MaxTokens, budgets.max_tokens.map(|allowed| allowed as f64), tokens),
            (LimitKind::MaxCost, budgets.max_cost_usd, cost),
        ];
        for (kind, allowed, needed) in limits {
            if let Some(allowed) = allowed.filter(|allowed| needed > *allowed) {
                let mut limit = Limit::new(kind, allowed, needed);
                limit.is_estimate = true;
                return Err(self.run.reach(limit));
            }
        }
        Ok(())
    }
}
