//! The modes: each decides who acts next.
//!
//! A mode's driver is a state folded from events, and a loop that takes the one step that this
//! state calls for. It keeps nothing else, so a resumed run is the same loop after folding the old events.

mod collaborate;
mod facilitate;
mod finish;
mod r#loop;
mod opening;
#[cfg(test)]
mod readers_agree;
mod run;

use std::{collections::HashSet, path::PathBuf, rc::Rc};

use async_trait::async_trait;
use convene_trace::event::{Event, Mind, Mode, SessionStart, Summary};

pub(crate) use collaborate::{PlanState, Steering};
pub(crate) use finish::{run_to_end, summarize};

use crate::{
    engine::{Halt, Observer, Run, State},
    error::{Error, Result},
};

#[async_trait(?Send)]
pub(crate) trait ModeDriver: Observer {
    /// Takes the run from wherever its events have left it to an end.
    async fn drive(&self, run: &Run) -> Result<Ending, Halt>;

    /// Adds what only this mode knows to a summary, however the run ended.
    fn annotate(&self, _state: &State, _summary: &mut Summary) {}

    /// The changed files that a review has covered or excluded, which need no other mention.
    fn files_accounted_for(&self) -> HashSet<PathBuf> {
        HashSet::new()
    }

    /// What to record when a person cancels the run while no process is running it.
    fn on_cancel(&self) -> Vec<Event> {
        Vec::new()
    }

    /// Where an unfinished run stands, a line for each thing worth saying.
    fn standing(&self, _state: &State) -> Vec<String> {
        Vec::new()
    }
}

/// How a run concluded.
pub(crate) struct Ending {
    pub(crate) success: bool,
    pub(crate) summary: String,
}

pub(crate) fn driver(start: &Rc<SessionStart>) -> Result<Rc<dyn ModeDriver>> {
    if let Some(flaw) = why_invalid(start) {
        return Err(Error::new(format_args!("the run cannot be carried on: {flaw}")));
    }
    Ok(match start.mode {
        Mode::Facilitate | Mode::Supervise => Rc::new(facilitate::Facilitation::new(start.clone())),
        Mode::Run => Rc::new(run::SingleAgent::default()),
        Mode::Collaborate | Mode::Runbook => Rc::new(collaborate::PlanDriver::new(start.clone())),
        Mode::Loop => Rc::new(r#loop::Loop::new(start)),
        other => {
            return Err(Error::new(format_args!("this version cannot run the mode `{other}`")));
        }
    })
}

/// Checks what every mode assumes, since a trace from elsewhere may hold anything.
fn why_invalid(start: &SessionStart) -> Option<&'static str> {
    let names: HashSet<_> = start.roster.iter().map(|member| &member.name).collect();
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    if names.is_empty() {
        Some("it has no agents")
    } else if names.len() < start.roster.len() {
        Some("two of its agents have one name")
    } else if start.roster.iter().skip(1).any(|member| member.mind == Mind::Rules) {
        Some("its chair is not its lead")
    } else if start.run.as_str().is_empty() || !start.run.as_str().chars().all(is_plain) {
        Some("its id could not name a folder")
    } else {
        None
    }
}

/// Reads the `askId` of an Answer. Models write 3, "3" and "ask#3".
fn read_ask_id(written: &serde_json::Value) -> Option<u64> {
    written.as_u64().or_else(|| written.as_str()?.rsplit('#').next()?.trim().parse().ok())
}
