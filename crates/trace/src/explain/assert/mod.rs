//! Checks a trace against [`Conditions`]. A condition fails unless the trace proves it.

mod review;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::Serialize;

use super::{ByAgent, Conditions, Ending, counted, listed};
use crate::{
    event::{AgentName, Block, Event, Phase, Seq, Spend, System, Verdict},
    one_line,
    query::{Overview, Pattern},
    read::{BUS_PREFIX, Line, Skipped},
    state::{Voter, Votes, filing_of},
};

/// These names are never taken for misspellings, even in a run that did not offer the tool.
const BUILT_IN_TOOLS: &[&str] = &[
    "Read", "Grep", "Glob", "Bash", "Edit", "Write", "Ask", "Answer", "Announce", "RollCall",
    "Conclude", "Propose", "Vote", "Report", "Decide", "Review", "Diff", "Judge",
];

/// Folds a trace into a [`Finding`] for each condition.
#[derive(Debug)]
pub struct Assessment<'a> {
    conditions: &'a Conditions,
    overview: Overview,
    offered: BTreeSet<String>,
    /// The first call of each tool by each agent.
    calls: BTreeMap<(String, AgentName), Seq>,
    /// The first match of each `message`, then of each `no-message`.
    matches: Vec<Option<Match>>,
    votes: Votes,
    phases: BTreeMap<Phase, Seq>,
}

/// The record that meets a condition, and what it shows.
type Match = (Seq, String);

/// Whether one condition holds. It displays as the condition and what was found, on one line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    condition: String,
    holds: bool,
    found: String,
    seq: Option<Seq>,
}

impl Finding {
    /// A finding on a condition of the caller's own.
    pub fn new(condition: impl fmt::Display, holds: bool, found: impl fmt::Display) -> Self {
        Self { condition: condition.to_string(), holds, found: found.to_string(), seq: None }
    }

    /// Whether the condition holds.
    pub fn holds(&self) -> bool {
        self.holds
    }

    fn at(self, seq: Seq) -> Self {
        Self { seq: Some(seq), ..self }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", one_line(&self.condition, 200), one_line(&self.found, 600))?;
        self.seq.map_or(Ok(()), |seq| write!(f, " (#{seq})"))
    }
}

impl<'a> Assessment<'a> {
    /// An assessment of a trace that has no lines yet.
    pub fn new(conditions: &'a Conditions) -> Self {
        Self {
            conditions,
            overview: Overview::default(),
            offered: BUILT_IN_TOOLS.iter().map(|&name| name.to_owned()).collect(),
            calls: BTreeMap::new(),
            matches: vec![None; conditions.message.len() + conditions.no_message.len()],
            votes: Votes::default(),
            phases: BTreeMap::new(),
        }
    }

    /// Takes the next line into account.
    pub fn add(&mut self, line: &Line) {
        self.overview.add(line);
        self.votes.apply(&line.source, line.seq, &line.event);
        match &line.event {
            Event::System(System::Init(init)) => {
                init.tools.iter().for_each(|tool| self.offer(tool))
            }
            Event::Assistant(reply) => {
                for block in &reply.message.content {
                    if let Block::ToolUse(call) = block {
                        self.offer(&call.name);
                        self.calls
                            .entry((call.name.clone(), line.source.clone()))
                            .or_insert(line.seq);
                    }
                }
            }
            Event::Phase(change) => _ = self.phases.entry(change.phase).or_insert(line.seq),
            _ => {}
        }
        for (agent, text) in statements(line) {
            self.search_text(line.seq, agent, text);
        }
    }

    /// The findings, once the last line has been added. With no condition, there is one that fails.
    pub fn finish(mut self, skipped: &Skipped) -> Vec<Finding> {
        self.overview.set_skipped(skipped);
        let wanted = self.conditions;
        let mut findings = Vec::new();
        let ending = Ending::from(self.overview.outcome());
        findings.extend(wanted.outcome.map(|outcome| {
            Finding::new(format!("outcome {outcome}"), ending == outcome, format!("it is {ending}"))
        }));
        findings.extend(wanted.vote.iter().map(|(agent, verdict)| self.vote(agent, *verdict)));
        findings.extend(wanted.called.iter().map(|tool| self.call("called", tool, true)));
        findings
            .extend(wanted.never_called.iter().map(|tool| self.call("never-called", tool, false)));
        for (at, (pattern, seen)) in patterns(wanted).zip(&self.matches).enumerate() {
            let is_wanted = at < wanted.message.len();
            let name = if is_wanted { "message" } else { "no-message" };
            findings.push(self.match_finding(name, pattern, seen.clone(), is_wanted));
        }
        findings.extend(self.of_review());
        findings.extend(wanted.phase.iter().map(|phase| self.phase(*phase)));
        findings.extend(self.maximum("max-cost", wanted.max_cost, |spend| spend.cost_usd));
        let [turns, tokens] = [wanted.max_turns, wanted.max_tokens].map(|most| Some(most? as f64));
        findings.extend(self.maximum("max-turns", turns, |spend| Some(spend.turns.into())));
        let total_tokens = |spend: &Spend| Some(spend.usage.total_tokens() as f64);
        findings.extend(self.maximum("max-tokens", tokens, total_tokens));
        if findings.is_empty() {
            findings.push(Finding::new("some condition", false, "none was given"));
        }
        let joined = self.overview.joined_runs().map(|_| "the file holds several; give each apart");
        findings.extend(joined.map(|found| Finding::new("one run", false, found)));
        let unknown = self.unknown_agent(wanted.agent.as_ref());
        findings.extend(unknown.map(|found| Finding::new("agent", false, found)));
        findings
    }

    fn offer(&mut self, tool: &str) {
        let tool = tool.trim_start_matches(BUS_PREFIX);
        if !self.offered.contains(tool) {
            self.offered.insert(tool.to_owned());
        }
    }

    fn search_text(&mut self, seq: Seq, agent: &AgentName, text: &str) {
        let conditions = self.conditions;
        for (pattern, seen) in patterns(conditions).zip(&mut self.matches) {
            let whose = pattern.agent.as_ref().or(conditions.agent.as_ref());
            if seen.is_none()
                && whose.is_none_or(|name| name == agent)
                && let Some(found) = pattern.what.0.find(text)
            {
                let line_start = text[..found.start()].rfind('\n').map_or(0, |at| at + 1);
                let start =
                    if found.start() - line_start < 60 { line_start } else { found.start() };
                let what = format!("{agent} said \"{}\"", one_line(&text[start..], 120));
                *seen = Some((seq, what));
            }
        }
    }

    fn vote(&self, agent: &AgentName, wanted: Verdict) -> Finding {
        let condition = format!("vote {agent}:{wanted}");
        let vote = self.votes.get(agent).map(Voter::to_vote);
        if let Some(found) = self.unknown_agent(Some(agent)) {
            return Finding::new(condition, false, found);
        }
        let Some((cast, vote)) = vote.and_then(|vote| Some((vote.verdict?, vote))) else {
            return Finding::new(condition, false, "it did not vote");
        };
        let aside = if vote.is_skipped() { ", since it was skipped" } else { "" };
        let finding = Finding::new(condition, cast == wanted, format!("it is {cast}{aside}"));
        self.unless_incomplete(Finding { seq: vote.seq, ..finding })
    }

    fn call(&self, name: &str, tool: &ByAgent<String>, is_wanted: bool) -> Finding {
        let whose = self.whose(tool);
        let first = (self.calls.iter())
            .filter(|((called, by), _)| *called == tool.what && whose.is_none_or(|name| name == by))
            .min_by_key(|(_, seq)| **seq)
            .map(|((_, by), &seq)| (seq, format!("{by} called it")));
        let finding = self.match_finding(name, tool, first, is_wanted);
        if self.offered.contains(&tool.what) {
            return finding;
        }
        let tools = listed(&self.offered, 60);
        Finding::new(finding.condition, false, format!("no tool has that name; there are {tools}"))
    }

    fn match_finding<T: fmt::Display>(
        &self,
        name: &str,
        of: &ByAgent<T>,
        seen: Option<Match>,
        is_wanted: bool,
    ) -> Finding {
        let condition = self.as_written(name, of);
        match (self.unknown_agent(self.whose(of)), seen) {
            (Some(found), _) => Finding::new(condition, false, found),
            (None, Some((seq, what))) => Finding::new(condition, is_wanted, what).at(seq),
            (None, None) => {
                self.unless_incomplete(Finding::new(condition, !is_wanted, "there is none"))
            }
        }
    }

    fn phase(&self, phase: Phase) -> Finding {
        let condition = format!("phase {phase}");
        match self.phases.get(&phase) {
            Some(&seq) => Finding::new(condition, true, "it was reached").at(seq),
            None => Finding::new(condition, false, "it was never reached"),
        }
    }

    fn maximum(
        &self,
        name: &str,
        most: Option<f64>,
        amount: fn(&Spend) -> Option<f64>,
    ) -> Option<Finding> {
        let most = most?;
        let condition = format!("{name} {most}");
        let (spend, is_lower_bound) = match &self.conditions.agent {
            None => (self.overview.spend(), self.overview.is_lower_bound()),
            Some(name) => match self.overview.agents().iter().find(|agent| agent.name() == name) {
                Some(agent) => (agent.spend(), agent.is_lower_bound()),
                None => return Some(Finding::new(condition, false, "there is no such agent")),
            },
        };
        // Prices are given to a millionth of a dollar, and their sums have digits beyond that.
        let (holds, found) = match amount(&spend).map(|amount| (amount * 1e9).round() / 1e9) {
            None => (false, "it is unknown".to_owned()),
            Some(sum) if is_lower_bound => {
                (false, format!("it is known only to be at least {sum}"))
            }
            Some(sum) => (sum <= most, format!("it is {sum}")),
        };
        Some(self.unless_incomplete(Finding::new(condition, holds, found)))
    }

    /// Fails a finding that holds if the trace is incomplete, since a missing line could undo it.
    fn unless_incomplete(&self, finding: Finding) -> Finding {
        match self.why_incomplete() {
            Some(gap) if finding.holds => {
                Finding { holds: false, found: format!("{}, but {gap}", finding.found), ..finding }
            }
            _ => finding,
        }
    }

    fn why_incomplete(&self) -> Option<String> {
        let may_be_unfinished = self.conditions.outcome == Some(Ending::from(None));
        match self.overview.skipped().count() {
            0 if self.overview.has_gaps() => Some("lines are missing".into()),
            0 if self.overview.outcome().is_some() || may_be_unfinished => None,
            0 => Some("the run has not ended".into()),
            skipped => Some(format!("{} could not be read", counted(skipped, "line"))),
        }
    }

    /// A condition as a person would write it, such as `called reviewer:Read`.
    fn as_written(&self, name: &str, condition: &ByAgent<impl fmt::Display>) -> String {
        let prefix = self.whose(condition).map(|agent| format!("{agent}:")).unwrap_or_default();
        format!("{name} {prefix}{}", condition.what)
    }

    fn whose<'b, T>(&'b self, condition: &'b ByAgent<T>) -> Option<&'b AgentName> {
        condition.agent.as_ref().or(self.conditions.agent.as_ref())
    }

    /// The message for a name that no agent of the run has.
    fn unknown_agent(&self, name: Option<&AgentName>) -> Option<String> {
        let names = || self.overview.agents().iter().map(|agent| agent.name());
        let name = name.filter(|name| names().all(|known| known != *name))?;
        Some(format!("no agent is named `{name}`; the run has {}", listed(names(), 20)))
    }
}

fn patterns(conditions: &Conditions) -> impl Iterator<Item = &ByAgent<Pattern>> {
    conditions.message.iter().chain(&conditions.no_message)
}

/// What an agent says in a line: to others, in a document, or in the text of a reply.
fn statements(line: &Line) -> Vec<(&AgentName, &String)> {
    let (agent, mut texts): (_, Vec<&String>) = match &line.event {
        Event::Message(message) => (Some(&message.from), vec![&message.text]),
        Event::PartAnswer(answer) => (Some(&answer.agent), vec![&answer.text]),
        Event::SentBack(answer) => (Some(&answer.agent), Vec::new()),
        Event::Ruling(ruling) if ruling.call.is_some() => {
            (Some(&ruling.agent), vec![&ruling.reason])
        }
        Event::Conclusion(conclusion) => (Some(&conclusion.agent), vec![&conclusion.summary]),
        Event::Plan(plan) => {
            let tasks = plan.tasks.iter().flat_map(|task| [&task.title, &task.detail]);
            (plan.author.as_ref(), tasks.chain([&plan.text]).collect())
        }
        Event::PlanVote(vote) => (Some(&vote.agent), vec![&vote.reason]),
        Event::Report(report) => (
            Some(&report.agent),
            [&report.summary, &report.tests].into_iter().chain(&report.known_issues).collect(),
        ),
        Event::Decide(decide) => {
            let task = (decide.task.iter())
                .flat_map(|task| task.acceptance.iter().chain([&task.title, &task.detail]));
            let memory =
                decide.plan.iter().chain(decide.todos.iter().flatten()).chain(&decide.handoff);
            (Some(&decide.agent), [&decide.reason].into_iter().chain(task).chain(memory).collect())
        }
        Event::Review(review) => {
            let findings = review
                .findings
                .iter()
                .flat_map(|finding| [&finding.description, &finding.evidence]);
            (Some(&review.agent), findings.chain([&review.summary]).collect())
        }
        Event::Assistant(reply) => {
            let texts = reply.message.content.iter().filter_map(|block| match block {
                Block::Text { text } => Some(text),
                _ => None,
            });
            (Some(&line.source), texts.collect())
        }
        _ => (None, Vec::new()),
    };
    if let Some((_, filing)) = filing_of(&line.event) {
        let findings = filing.findings.iter();
        texts.extend(findings.flat_map(|found| found.fix.iter().chain([&found.description])));
        texts.extend(&filing.unverified);
    }
    texts.into_iter().filter_map(|text| Some((agent?, text))).collect()
}
