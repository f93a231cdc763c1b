//! What a trace is made of, as convene writes it.
//!
//! Agents write `system`, `assistant`, `user` and `result` events in fit-eval's shapes, and the
//! orchestrator writes the rest. Later versions may add events and fields, so the structs are
//! built with `new` and their optional fields set afterwards.

mod agent;
mod bus;
mod change;
mod content;
mod cycle;
mod ending;
mod extensions;
mod finding;
mod gate;
mod ids;
mod plan;
mod session;
mod work;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use agent::*;
pub use bus::*;
pub use change::*;
pub use content::*;
pub use cycle::*;
pub use ending::*;
pub use extensions::*;
pub use finding::*;
pub use gate::*;
pub use ids::*;
pub use plan::*;
pub use session::*;
pub use work::*;

/// The format that this version writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

/// One line of a trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Record {
    /// The agent that wrote the event, or `orchestrator`.
    pub source: AgentName,
    /// The line's number, from 0, with no gaps.
    pub seq: Seq,
    /// When the line was written, in UTC.
    #[schemars(with = "String")]
    pub ts: jiff::Timestamp,
    /// What happened.
    pub event: Event,
}

/// Something that happened in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The first line: everything the run was set up with.
    SessionStart(Box<SessionStart>),
    /// A new process resumed the run.
    Resumed(Resumed),
    /// Something a person should know, which does not stop the run.
    Warning(Warning),
    /// An agent's conversation was opened.
    AgentStart(AgentStart),
    /// An agent woke, retried a model call or began a command.
    System(System),
    /// A model's reply.
    Assistant(Assistant),
    /// Text or a tool result given to a model.
    User(User),
    /// A wake-up ended.
    Result(WakeResult),
    /// A conversation's history was replaced by a summary.
    Digest(Digest),
    /// A tool call was refused, or a command ran into the sandbox.
    Denial(Denial),
    /// A check's command began.
    CheckStart(CheckStart),
    /// A round began.
    Round(Round),
    /// An agent put a message on the bus.
    Message(Message),
    /// A round ended and its messages were delivered.
    Delivery(Delivery),
    /// An agent was reminded of an answer, verdict or report that it owes.
    Reminder(Reminder),
    /// An agent did not give an answer, verdict or report, even when reminded.
    ProtocolViolation(ProtocolViolation),
    /// The lead's Conclude was accepted.
    Conclusion(Conclusion),
    /// The working tree changed.
    Tree(TreeChange),
    /// The change under review was read and divided.
    Change(Change),
    /// A reviewer answered one part of a large change.
    PartAnswer(PartAnswer),
    /// An Answer was returned for one correction.
    SentBack(SentBack),
    /// An earlier blocker's `repro` was run again.
    Repro(ReproRerun),
    /// A finding was confirmed, dismissed or fixed.
    Ruling(Ruling),
    /// Replies are being taken from a run on another tree.
    StaleReuse(StaleReuse),
    /// A budget ran out.
    Limit(Limit),
    /// A person sent the run a message.
    Tell(Tell),
    /// The run entered a phase.
    Phase(PhaseChange),
    /// A new version of the plan.
    Plan(Plan),
    /// A planner's vote on one version.
    PlanVote(PlanVote),
    /// The summary of a plan, written for the person who reviews it.
    Recap(Recap),
    /// The run waits for a decision.
    Gate(Gate),
    /// The decision at a gate.
    Decision(Decision),
    /// The workspace was set up.
    Workspace(Workspace),
    /// The command that sets up a private copy ended.
    Prepare(Preparation),
    /// A task changed state.
    Task(TaskChange),
    /// An agent's report on its task.
    Report(Report),
    /// The files that a task or a cycle changed, according to git.
    Changes(Changes),
    /// A cycle of the loop began.
    Cycle(Cycle),
    /// The Manager's decision.
    Decide(Decide),
    /// The result of the verification command.
    Verification(Verification),
    /// The Reviewer's review.
    Review(Review),
    /// How the run ended. A summary that is not the last line is void.
    Summary(Box<Summary>),
    /// An event type that this version does not know.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
