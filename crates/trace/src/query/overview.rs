//! What a trace adds up to: its outcome, and who spent what.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::continuity::Continuity;
use super::totals::{AgentTotals, Counts, ToolTotals, Troubles, at_least, sum, update};
use crate::{
    event::{
        AgentName, Assistant, Block, Event, Outcome, SessionStart, Spend, Summary, System, WakeEnd,
        WakeResult,
    },
    read::{Detail, Line, Origin, ReadError, Reader, SOLE_AGENT, Sink, Skipped, is_command},
    state::end_of,
};

/// A run's outcome and totals, which can be read after any number of lines.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    start: Option<Box<SessionStart>>,
    ending: Option<Ending>,
    agents: Vec<AgentTotals>,
    places: BTreeMap<AgentName, usize>,
    counts: BTreeMap<AgentName, Counts>,
    events: u64,
    span: Option<(Timestamp, Timestamp)>,
    skipped: Skipped,
    /// Whether the trace shows a session of several agents, and not one agent alone.
    is_session: bool,
    is_session_log: bool,
    continuity: Continuity,
    /// In a file of several runs, the ending of the first unsuccessful one (`None` if cut off).
    first_failure: Option<Option<Ending>>,
    /// Whether `narrow` named an agent that is not in the trace.
    is_agent_unknown: bool,
}

#[derive(Clone, Debug)]
enum Ending {
    Summary(Box<Summary>),
    /// The end of a wake-up, which is the end of the run only for an agent that works alone.
    Result(Outcome, String),
}

impl Overview {
    /// Reads all that is left of a trace, on all cores. Damage in the middle of a line that adds
    /// to no total may go unnoticed; [`Self::add`] each line of the reader to see all of it.
    pub fn read(reader: &mut Reader) -> Result<Self, ReadError> {
        let mut overview = Self::default();
        reader.read_into(&Detail::Totals.into(), &mut overview)?;
        overview.set_skipped(reader.skipped());
        Ok(overview)
    }

    /// Keeps one agent's figures only. The outcome stays the run's.
    pub fn narrow(&mut self, agent: &AgentName) {
        self.agents.retain(|totals| totals.name == *agent);
        self.places = self.agents.iter().map(|totals| (totals.name.clone(), 0)).collect();
        self.counts.retain(|name, _| name == agent);
        self.is_agent_unknown = self.agents.is_empty() && self.counts.is_empty();
    }

    /// Takes the next line into account.
    pub fn add(&mut self, line: &Line) {
        if !line.is_rebuilt() {
            self.note_line(line);
        }
        match &line.event {
            Event::SessionStart(start) => {
                for member in &start.roster {
                    self.agent(&member.name).model =
                        member.persona().map(|persona| persona.model.clone());
                }
                self.start = Some(start.clone());
            }
            Event::AgentStart(start) => _ = self.agent(&start.agent),
            Event::System(System::Init(_)) => {
                self.agent(&line.source).wake(line.origin != Origin::Convene);
            }
            Event::System(System::ApiRetry(_)) => self.troubles_of(&line.source).retries += 1,
            Event::System(System::LostReply(lost)) => {
                self.agent(&line.source).settled.add_lost(lost)
            }
            Event::Assistant(reply) => self.add_reply(line, reply),
            Event::User(user) => {
                let failed =
                    |block: &&Block| matches!(block, Block::ToolResult(result) if result.is_error);
                for _ in user.message.content.iter().filter(failed) {
                    self.troubles_of(&line.source).tool_errors += 1;
                }
            }
            Event::Result(result) => self.add_result(line, result),
            Event::Denial(denial) => self.troubles_of(&denial.agent).denials += 1,
            Event::ProtocolViolation(violation) => {
                self.troubles_of(&violation.agent).protocol_violations += 1;
            }
            Event::Limit(limit) => {
                self.troubles_of(limit.agent.as_ref().unwrap_or(&line.source)).limits += 1;
            }
            Event::Summary(summary) if line.source.as_str() == AgentName::ORCHESTRATOR => {
                self.ending = Some(Ending::Summary(summary.clone()));
            }
            _ => {}
        }
    }

    /// Takes the reader's skipped lines into account: a summary that a torn record follows was not
    /// the end. Call it after the last line.
    pub fn set_skipped(&mut self, skipped: &Skipped) {
        self.skipped.clone_from(skipped);
    }

    fn note_line(&mut self, line: &Line) {
        if self.continuity.begins_another_run(line) && !self.is_success() {
            self.first_failure = self.first_failure.take().or(Some(self.ending.take()));
        }
        // One agent's lines, split off from a session, have gaps in their numbers.
        self.is_session |= match line.origin {
            Origin::Bare | Origin::SessionLog => false,
            Origin::Enveloped => line.source.as_str() != SOLE_AGENT || line.seq.0 != self.events,
            Origin::Convene | Origin::Rebuilt => true,
        };
        self.is_session_log |= line.origin == Origin::SessionLog;
        self.events += 1;
        update(&mut self.counts, &line.source, |counts| counts.events += 1);
        if let Some(time) = line.time {
            self.span = Some((self.span.map_or(time, |(first, _)| first), time));
        }
        // Claude Code may add notes of its own after its result.
        let is_note = match &line.event {
            Event::User(user) => line.origin == Origin::SessionLog && is_command(user),
            event => matches!(event, Event::Unknown | Event::System(System::Unknown)),
        };
        if !(is_note && matches!(self.ending, Some(Ending::Result(..)))) {
            self.ending = None;
        }
    }

    fn add_reply(&mut self, line: &Line, reply: &Assistant) {
        let mut calls = 0;
        for block in &reply.message.content {
            let Block::ToolUse(call) = block else { continue };
            calls += 1;
            self.is_session |= matches!(&*call.name, "Ask" | "Answer" | "Announce" | "Conclude");
            update(&mut self.counts, &line.source, |counts| {
                update(&mut counts.tools, &call.name, |count| *count += 1);
            });
        }
        let agent = self.agent(&line.source);
        agent.tool_calls += calls;
        if agent.model.is_none() && !reply.message.model.is_empty() {
            agent.model = Some(reply.message.model.clone());
        }
        if line.origin == Origin::Convene {
            agent.settled.add(reply);
        } else if line.continues_reply {
            agent.open.usage += reply.message.usage;
        } else {
            agent.open.add(reply);
        }
    }

    fn add_result(&mut self, line: &Line, result: &WakeResult) {
        let outcome = match end_of(result) {
            WakeEnd::Success => Outcome::Success,
            WakeEnd::ErrorMaxTurns => Outcome::Budget,
            WakeEnd::Interrupted => Outcome::Cancelled,
            WakeEnd::ErrorDuringExecution => Outcome::Error,
        };
        if outcome == Outcome::Error {
            self.troubles_of(&line.source).api_errors += 1;
        }
        // convene's replies carry their own true figures, and its limits are events.
        if line.origin == Origin::Convene {
            return;
        }
        if outcome == Outcome::Budget {
            self.troubles_of(&line.source).limits += 1;
        }
        if !self.is_session {
            self.ending = Some(Ending::Result(outcome, result.result.clone()));
        }
        self.agent(&line.source).end_wake(result);
    }

    fn troubles_of(&mut self, agent: &AgentName) -> &mut Troubles {
        &mut self.counts.entry(agent.clone()).or_default().troubles
    }

    fn agent(&mut self, name: &AgentName) -> &mut AgentTotals {
        let place = self.places.get(name).copied().unwrap_or_else(|| {
            self.places.insert(name.clone(), self.agents.len());
            self.agents.push(AgentTotals::new(name.clone()));
            self.agents.len() - 1
        });
        &mut self.agents[place]
    }

    fn ending(&self) -> Option<&Ending> {
        if self.skipped.ends_torn {
            return None;
        }
        self.first_failure.as_ref().unwrap_or(&self.ending).as_ref()
    }

    /// How the run ended, or `None` if it is incomplete.
    pub fn outcome(&self) -> Option<Outcome> {
        Some(match self.ending()? {
            Ending::Summary(summary) => summary.outcome,
            Ending::Result(outcome, _) => *outcome,
        })
    }

    /// The outcome's name, or `incomplete`.
    pub fn outcome_name(&self) -> String {
        self.outcome().map_or_else(|| "incomplete".into(), |outcome| outcome.to_string())
    }

    /// Whether the run ended in an explicit success.
    pub fn is_success(&self) -> bool {
        self.outcome() == Some(Outcome::Success)
    }

    /// The summary, if it is the last line.
    pub fn summary(&self) -> Option<&Summary> {
        match self.ending()? {
            Ending::Summary(summary) => Some(summary),
            Ending::Result(..) => None,
        }
    }

    /// The run's final text: the summary's, or the last reply of an agent that worked alone.
    pub fn last_words(&self) -> Option<&str> {
        Some(match self.ending()? {
            Ending::Summary(summary) => &summary.summary,
            Ending::Result(_, words) => words,
        })
    }

    /// How the run was set up, which only convene's traces say.
    pub fn start(&self) -> Option<&SessionStart> {
        self.start.as_deref()
    }

    /// The agents, in the roster's order or else as they appeared.
    pub fn agents(&self) -> &[AgentTotals] {
        &self.agents
    }

    /// The tools that were called, the most used first.
    pub fn tools(&self) -> Vec<ToolTotals> {
        let mut tools = BTreeMap::<&str, ToolTotals>::new();
        for (agent, counts) in &self.counts {
            for (tool, &count) in &counts.tools {
                let new = || ToolTotals { tool: tool.clone(), count: 0, agents: BTreeMap::new() };
                let totals = tools.entry(tool).or_insert_with(new);
                totals.count += count;
                totals.agents.insert(agent.clone(), count);
            }
        }
        let mut tools: Vec<_> = tools.into_values().collect();
        tools.sort_by_key(|tool| std::cmp::Reverse(tool.count));
        tools
    }

    /// What all agents spent.
    pub fn spend(&self) -> Spend {
        let total = |part: fn(&AgentTotals) -> Spend| {
            self.agents.iter().fold(Spend::default(), |total, agent| sum(&total, &part(agent)))
        };
        let (settled, unsettled) = (total(|agent| agent.settled), total(AgentTotals::unsettled));
        at_least(&settled, &unsettled, self.is_lower_bound() || self.is_agent_unknown)
    }

    /// Whether lines or a wake-up's result are missing, so that more may have been spent than
    /// [`Self::spend`] says.
    pub fn is_lower_bound(&self) -> bool {
        self.has_gaps()
            || self.is_session_log
            || self.agents.iter().any(AgentTotals::is_lower_bound)
    }

    /// Says why the totals are lower bounds, if they are.
    #[doc(hidden)]
    pub fn lower_bound_note(&self) -> Option<&'static str> {
        self.is_lower_bound().then_some(if self.is_session_log {
            "A session log has no costs and leaves out some model calls, so tokens are lower bounds."
        } else {
            "Lines or a wake-up's figures are missing, so tokens and cost are lower bounds."
        })
    }

    /// Whether this is Claude Code's log of a session, which records neither a cost nor a success.
    pub fn is_session_log(&self) -> bool {
        self.is_session_log
    }

    /// Whether the lines' numbers show that some are missing.
    pub(crate) fn has_gaps(&self) -> bool {
        self.continuity.has_gaps
    }

    /// A warning for the user, if the file holds several runs one after another.
    pub fn joined_runs(&self) -> Option<String> {
        let runs = self.continuity.later_runs + 1;
        (runs > 1).then(|| format!("it holds {runs} runs, and is no success unless each is"))
    }

    /// How many lines of the file were events.
    pub fn events(&self) -> u64 {
        self.counts.values().map(|counts| counts.events).sum()
    }

    /// How often each kind of thing went wrong.
    pub fn troubles(&self) -> Troubles {
        self.counts.values().map(|counts| counts.troubles).fold(Troubles::default(), Troubles::plus)
    }

    /// The first and the last time that a line gives.
    pub fn span(&self) -> Option<(Timestamp, Timestamp)> {
        self.span
    }

    /// The lines that were skipped.
    pub fn skipped(&self) -> &Skipped {
        &self.skipped
    }
}

impl Sink for Overview {
    fn take(&mut self, line: &Line) {
        self.add(line);
    }
}
