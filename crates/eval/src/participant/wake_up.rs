//! The start and the end of a wake-up, on the record.

use convene_trace::event::{AgentStart, ConversationId, Event, Init, System, WakeEnd, WakeResult};

use super::{
    Assignment, ModeTools, WakeOutcome, instructions, model_call::milliseconds, outside,
    turns::Turns,
};
use crate::{
    engine::{Halt, Run, conversation::Wake, describe_limit},
    error::{Error, Result},
};

/// Runs one agent until it has finished, stops, or can go no further.
pub(crate) async fn wake(
    run: &Run,
    assignment: Assignment<'_>,
    mode_tools: &dyn ModeTools,
) -> Result<WakeOutcome, Halt> {
    let toolbox = run.context.tools.toolbox(assignment.place.clone(), assignment.grants);
    let toolbox = toolbox.with_extensions(&run.context.config_root);
    let turns = Turns { run, assignment: &assignment, mode_tools, toolbox };
    turns.open().await?;
    if let Some(earlier) = turns.begin()? {
        return Ok(earlier);
    }
    let ending = match assignment.member.acp() {
        Some(command) => turns.run_outside(command).await?,
        None => turns.run_turns().await?,
    };
    let (subtype, cause) = match &ending {
        WakeOutcome::Finished | WakeOutcome::Stopped { .. } => (WakeEnd::Success, None),
        WakeOutcome::OutOfTurns(limit) => (WakeEnd::ErrorMaxTurns, Some(describe_limit(limit))),
        WakeOutcome::Failed { cause, .. } => (WakeEnd::ErrorDuringExecution, Some(cause.clone())),
    };
    let is_too_long = matches!(ending, WakeOutcome::Failed { is_too_long: true, .. });
    close(run, &assignment.conversation, subtype, cause, is_too_long)?;
    Ok(ending)
}

/// Records an end for every wake-up that was cut short, so that `result` events hold all spend.
pub(crate) fn interrupt_all(run: &Run) -> Result<()> {
    let awake: Vec<_> = run
        .state()
        .conversations
        .iter()
        .filter(|(_, conversation)| conversation.is_awake())
        .map(|(id, _)| id.clone())
        .collect();
    awake.iter().try_for_each(|id| close(run, id, WakeEnd::Interrupted, None, false))
}

fn close(
    run: &Run,
    id: &ConversationId,
    subtype: WakeEnd,
    cause: Option<String>,
    is_too_long: bool,
) -> Result<()> {
    let open = run
        .state()
        .conversations
        .get(id)
        .filter(|conversation| conversation.is_awake())
        .and_then(|awake| Some((awake.opening.clone(), awake.wake.clone()?)));
    let Some((opening, Wake { spend, last_words, began, .. })) = open else { return Ok(()) };
    let words = cause.unwrap_or(last_words);
    let mut result = WakeResult::new(
        id.clone(),
        subtype,
        subtype != WakeEnd::Success,
        words,
        spend.turns,
        spend.usage,
        spend.cost_usd,
    );
    result.too_long = is_too_long;
    result.duration_ms = milliseconds(jiff::Timestamp::now().duration_since(began).unsigned_abs());
    run.record_from(&opening.start.agent, Event::Result(result)).map(drop)
}

impl Turns<'_> {
    async fn open(&self) -> Result<()> {
        if self.inspect(|_| ()).is_ok() {
            return Ok(());
        }
        // A replay offers the tools in the words of the version that made the recording.
        if let Some(recorded) =
            self.run.replaying().and_then(|recording| recording.opening(self.id()))
        {
            return self.run.record(Event::AgentStart(recorded.clone())).map(drop);
        }
        let Assignment { member, briefing, files, task, route, .. } = self.assignment;
        let persona = member.persona().ok_or_else(|| {
            Error::new(format_args!("{} has no model to do this with", member.name))
        })?;
        let route = if persona.acp.is_some() { &None } else { route };
        let model = route.as_ref().map_or(&persona.model, |(_, model)| model);
        self.toolbox.discover().await.map_err(|error| Error {
            message: format!("{}: {}", member.name, error.message),
            ..error
        })?;
        let own =
            if persona.acp.is_some() { self.toolbox.specs_to_lend() } else { self.toolbox.specs() };
        let tools = [own, self.mode_tools.tools()].concat();
        let changed = self.run.start.base.as_ref().map_or(&[][..], |base| &base.changed);
        let files = files.as_deref().unwrap_or(changed);
        let instructions =
            instructions::select(&self.run.start.instructions, &member.cwd, files, &[]);
        let of_outside =
            if persona.acp.is_some() { outside::briefing(&tools) } else { String::new() };
        let mut parts = vec![instructions.text.as_str(), briefing, &of_outside];
        parts.retain(|part| !part.is_empty());
        let mut start = AgentStart::new(
            member.name.clone(),
            self.id().clone(),
            model.clone(),
            parts.join("\n\n"),
            tools,
        );
        start.instructions = instructions.paths;
        start.task.clone_from(task);
        start.route = route.as_ref().map(|(rule, _)| rule.clone());
        self.run.record(Event::AgentStart(start)).map(drop)
    }

    /// Records the start of the wake-up. If this cue has been dealt with, returns its outcome.
    fn begin(&self) -> Result<Option<WakeOutcome>> {
        let Assignment { cue, member, .. } = self.assignment;
        match self
            .inspect(|conversation| conversation.wake.clone())?
            .filter(|wake| wake.cue == *cue)
        {
            Some(Wake { end: None, .. }) => return Ok(None),
            Some(wake @ Wake { end: Some((WakeEnd::Success, _)), .. }) => {
                return Ok(Some(self.stopped(wake).unwrap_or(WakeOutcome::Finished)));
            }
            Some(Wake {
                end: Some((WakeEnd::ErrorDuringExecution, cause)), is_too_long, ..
            }) => {
                return Ok(Some(WakeOutcome::Failed { cause, is_too_long }));
            }
            _ => close(self.run, self.id(), WakeEnd::Interrupted, None, false)?,
        }
        let opening = self.inspect(|conversation| conversation.opening.clone())?;
        let tools = opening.start.tools.iter().map(|tool| tool.name.clone()).collect();
        let mut init = Init::new(
            self.id().clone(),
            cue.clone(),
            member.cwd.clone(),
            opening.start.model.clone(),
            tools,
        );
        init.outside = member.acp().is_some();
        self.run.record_from(self.agent(), Event::System(System::Init(init)))?;
        Ok(None)
    }
}
