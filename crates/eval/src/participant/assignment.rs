//! What an agent is woken for, and how that can end.

use std::path::PathBuf;

use convene_trace::event::{
    AgentName, ConversationId, Cue, Grants, Limit, Member, StopReason, TaskId,
};

use crate::{
    engine::{Halt, Run},
    error::Error,
    tools::WorkDir,
};

/// One reason to wake one agent. `briefing`, `files`, `task` and `route` count only when the conversation
/// is new.
#[derive(Clone)]
pub(crate) struct Assignment<'a> {
    pub(crate) member: &'a Member,
    pub(crate) conversation: ConversationId,
    /// Waking a conversation again under its latest cue goes on where that left off, or returns
    /// how it ended.
    pub(crate) cue: Cue,
    pub(crate) prompt: String,
    /// What follows the profile in the system prompt.
    pub(crate) briefing: String,
    /// The files at hand, which decide its instruction files. `None` means the changed ones.
    pub(crate) files: Option<Vec<PathBuf>>,
    pub(crate) place: WorkDir,
    pub(crate) grants: &'a Grants,
    pub(crate) task: Option<TaskId>,
    /// The name of a rule, and the model that it chose in place of the member's.
    pub(crate) route: Option<(String, String)>,
}

impl<'a> Assignment<'a> {
    /// For a member in its own directory, with its own grants and model.
    pub(crate) fn new(
        run: &Run,
        member: &'a Member,
        conversation: ConversationId,
        cue: Cue,
        prompt: String,
        briefing: String,
    ) -> Self {
        let place = run.place(member, &conversation);
        Self {
            member,
            conversation,
            cue,
            prompt,
            briefing,
            place,
            grants: &member.grants,
            files: None,
            task: None,
            route: None,
        }
    }
}

/// How a wake-up ended.
#[derive(Clone, Debug)]
pub(crate) enum WakeOutcome {
    /// The agent did what it was woken for, as its [`ModeTools`] judge.
    Finished,
    /// The model ended its turn before that. Its words may be blank.
    Stopped { words: String, reason: StopReason },
    /// It has no turn left. The `limit` event has been written.
    OutOfTurns(Limit),
    /// Its provider failed or refused, and neither retries nor a fallback helped.
    /// `is_too_long` means that the conversation does not fit the model, which a resume cannot mend.
    Failed { cause: String, is_too_long: bool },
}

/// Ends a run because an agent's provider failed. A resume tries it again.
pub(crate) fn model_failed(agent: &AgentName, cause: &str) -> Halt {
    Error::new(format_args!("{agent}'s model failed: {cause}")).into()
}
