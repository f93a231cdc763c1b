//! Walks back from a run's ending to what caused it.

mod activity;
mod headline;
mod layout;
mod messages;
mod recent;
mod review;
mod text;
mod trouble;
mod work;
mod work_text;

use std::{fmt, path::PathBuf};

use serde::Serialize;

use super::Ending;
use crate::{
    event::{AgentName, Conclusion, Event, Limit, Mode, Outcome, Seq, Spend},
    query::Overview,
    read::{Line, ReadError, Reader, Skipped},
};
use activity::{Activity, AgentActivity};
use layout::TextLayout;
use messages::{Messages, Standing};
use recent::Recent;
use review::Review;
use trouble::Troubles;
use work::{WithEvidence, Work};

/// Folds a trace into an [`Explanation`], in memory that grows only with the findings.
#[derive(Debug, Default)]
pub struct Why {
    overview: Overview,
    last: Seq,
    activity: Activity,
    messages: Messages,
    review: Review,
    troubles: Troubles,
    work: Work,
    limits: Recent<At<Limit>, 20>,
    conclusion: Option<WithEvidence<Conclusion>>,
}

/// Why a run ended as it did. It displays as plain text, and serializes as `why --format json`.
#[derive(Debug, Serialize)]
pub struct Explanation {
    outcome: Ending,
    success: bool,
    cause: String,
    summary: Option<String>,
    /// The last record.
    seq: Seq,
    mode: Option<Mode>,
    conclusion: Option<WithEvidence<Conclusion>>,
    flags: Vec<String>,
    unread: Vec<PathBuf>,
    #[serde(flatten)]
    messages: Messages,
    #[serde(flatten)]
    review: Review,
    activity: Vec<AgentActivity>,
    limits: Recent<At<Limit>, 20>,
    troubles: Troubles,
    work: Option<Work>,
    totals: Spend,
    skipped_lines: u64,
    #[serde(skip)]
    roster: Vec<AgentName>,
    #[serde(skip)]
    is_narrowed: bool,
    #[serde(skip)]
    is_session_log: bool,
}

/// An event and its place in the trace.
#[derive(Clone, Debug, Serialize)]
struct At<T> {
    seq: Seq,
    #[serde(flatten)]
    event: T,
}

/// An agent's words and their place in the trace.
#[derive(Clone, Debug, Serialize)]
struct Quote {
    seq: Seq,
    agent: AgentName,
    text: String,
}

impl Why {
    /// Explains all that `reader` has left.
    pub fn read(reader: &mut Reader) -> Result<Explanation, ReadError> {
        let mut why = Self::default();
        for line in reader.by_ref() {
            why.add(&line?);
        }
        Ok(why.finish(reader.skipped()))
    }

    /// Takes the next line into account.
    pub fn add(&mut self, line: &Line) {
        let Line { source, seq, event, .. } = line;
        self.overview.add(line);
        if !line.is_rebuilt() {
            self.last = *seq;
        }
        if let Some(refusal) = self.activity.add(line) {
            self.troubles.note(*seq, Some(source), trouble::Kind::Refusal, refusal);
        }
        self.messages.add(line, &mut self.activity);
        self.review.add(*seq, event);
        self.troubles.add(*seq, source, event);
        self.work.add(*seq, event, &mut self.activity);
        match event {
            Event::Limit(limit) => self.limits.push(At::new(*seq, limit)),
            // The run went on with new budgets, so the old ones did not end it.
            Event::Resumed(_) => self.limits = Recent::default(),
            Event::Conclusion(conclusion) => {
                let evidence = self.activity.take_evidence(&conclusion.agent, None);
                self.conclusion =
                    Some(WithEvidence { seq: *seq, event: conclusion.clone(), evidence });
            }
            _ => {}
        }
    }

    /// The explanation, once the last line has been added.
    pub fn finish(self, skipped: &Skipped) -> Explanation {
        let Self { mut overview, mut messages, mut review, mut work, conclusion, .. } = self;
        overview.set_skipped(skipped);
        let summary = overview.summary();
        let mode = overview.start().map(|start| start.mode);
        messages.finish(summary.map_or(&[], |summary| &summary.votes));
        review.finish(overview.start(), &messages.votes);
        work.finish();
        let has_votes = matches!(mode, None | Some(Mode::Facilitate | Mode::Supervise));
        // An idle agent's last words matter only if it never said anything else.
        let activity = self.activity.finish(|agent| {
            messages.agents.iter().any(|participant| {
                participant.name == *agent
                    && (participant.has_answered() || participant.standing == Standing::Verifier)
            }) || conclusion.as_ref().is_some_and(|end| end.event.agent == *agent)
                || !(has_votes || mode == Some(Mode::Run))
        });
        if !has_votes {
            messages.agents.clear();
        }
        let mut explanation = Explanation {
            outcome: Ending::from(overview.outcome()),
            success: overview.is_success(),
            cause: String::new(),
            summary: overview.last_words().map(str::to_owned),
            seq: self.last,
            mode,
            conclusion,
            flags: (summary.iter().flat_map(|summary| summary.flags.clone()))
                .chain(overview.joined_runs().map(|joined| format!("Of this file: {joined}.")))
                .collect(),
            unread: summary.map(|summary| summary.unread.clone()).unwrap_or_default(),
            messages,
            review,
            activity,
            limits: self.limits,
            troubles: self.troubles,
            work: (!work.is_empty()).then_some(work),
            totals: overview.spend(),
            skipped_lines: skipped.count(),
            roster: overview.agents().iter().map(|agent| agent.name().clone()).collect(),
            is_narrowed: false,
            is_session_log: overview.is_session_log(),
        };
        explanation.cause = crate::one_line(&headline::cause(&explanation), 300);
        explanation
    }
}

impl Explanation {
    /// The outcome and its cause, on one printable line.
    pub fn headline(&self) -> String {
        format!("{}: {}", self.outcome, self.cause)
    }

    /// Everyone in the run.
    pub fn agents(&self) -> &[AgentName] {
        &self.roster
    }

    /// Keeps the ending, and of the rest only what concerns `agent`.
    pub fn narrow(&mut self, agent: &AgentName) {
        let concerns_agent =
            |owner: &Option<AgentName>| owner.as_ref().is_none_or(|name| name == agent);
        self.is_narrowed = true;
        self.messages.agents.retain(|participant| participant.name == *agent);
        self.messages.vote_changes.retain(|change| change.agent == *agent);
        self.messages.waiting.retain(|wait| wait.on == *agent || wait.question.agent == *agent);
        self.review.narrow(agent);
        self.activity.retain(|activity| activity.agent == *agent);
        self.limits.retain(|limit| concerns_agent(&limit.event.agent));
        self.troubles.0.retain(|trouble| concerns_agent(&trouble.agent));
        if let Some(work) = &mut self.work {
            work.narrow(agent);
        }
    }

    /// The text, with colours for a terminal.
    pub fn styled(&self) -> String {
        text::write(self, TextLayout::new(self.seq, true))
    }

    fn has_verdict(&self) -> bool {
        matches!(self.outcome.outcome(), Some(Outcome::Success | Outcome::Failure))
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::write(self, TextLayout::new(self.seq, false)))
    }
}

impl<T: Clone> At<T> {
    fn new(seq: Seq, event: &T) -> Self {
        Self { seq, event: event.clone() }
    }
}

impl Quote {
    fn new(seq: Seq, agent: &AgentName, text: &str) -> Self {
        Self { seq, agent: agent.clone(), text: text.to_owned() }
    }
}
