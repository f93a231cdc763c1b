//! A review within a facilitated session: who is sent what, and what becomes of the findings.
//!
//! `change` divides the change among the reviewers, and `parts` has a large one answered part by
//! part. `filing` places an Answer's findings, `repro` runs their commands, and `verifier` has the
//! remaining blockers judged. What that does to the votes is in `convene_trace::state`.

mod change;
mod filing;
mod own_copy;
mod parts;
pub(super) mod prompts;
mod repro;
mod verifier;

use std::{
    cell::{Ref, RefCell},
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    rc::Rc,
};

use convene_trace::{
    event::{
        AgentName, ConversationId, Event, FindingId, Member, PartAnswer, PartId, Repro, SentBack,
        Summary, ToolSpec, ToolUse,
    },
    state::{Votes, filing_of},
};
use serde::Deserialize;
use serde_json::json;

pub(super) use self::{
    change::LoadedChange,
    filing::{AnswerCall, Filed, add_findings_to_schema},
};
use super::state::FacilitateState;
use crate::{
    engine::{Run, is_agent},
    participant::{read_input, tool},
    review::reported::{Locator, paths_meant},
    tools::Toolbox,
};

#[derive(Clone, Copy)]
pub(super) struct Review<'a> {
    pub(super) run: &'a Run,
    pub(super) session: &'a RefCell<FacilitateState>,
    pub(super) loaded: &'a RefCell<Option<Rc<LoadedChange>>>,
}

/// What the engine needs of a review beyond its votes, folded from events.
#[derive(Default)]
pub(super) struct ReviewState {
    part_answers: HashMap<(AgentName, PartId), PartAnswer>,
    /// An Answer that was sent back, until its conversation answers again.
    sent_back: HashMap<ConversationId, SentBack>,
    /// Each finding's commands that have run on the current change, and whether they passed.
    repros_run: HashMap<(FindingId, String), bool>,
}

impl ReviewState {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Change(_) => self.repros_run.clear(),
            Event::Repro(rerun) => self.note_run(&rerun.finding, &rerun.repro),
            Event::SentBack(answer) => {
                self.sent_back.insert(answer.conversation.clone(), answer.clone());
            }
            Event::PartAnswer(answer) => {
                self.sent_back.remove(&answer.conversation);
                self.part_answers
                    .insert((answer.agent.clone(), answer.part.clone()), answer.clone());
            }
            Event::Message(message) if message.ask_id.is_some() || message.filing.is_some() => {
                self.sent_back.remove(message.from.as_str());
            }
            _ => {}
        }
        let filed = filing_of(event).into_iter().flat_map(|(_, filing)| &filing.findings);
        for finding in filed {
            finding.repro.iter().for_each(|repro| self.note_run(&finding.id, repro));
        }
    }

    fn note_run(&mut self, id: &FindingId, repro: &Repro) {
        self.repros_run.insert((id.clone(), repro.command.clone()), repro.passes_at_head());
    }

    /// Whether this is how the command ends on the current change.
    fn is_current(&self, id: &FindingId, repro: &Repro) -> bool {
        self.repros_run.get(&(id.clone(), repro.command.clone())) == Some(&repro.passes_at_head())
    }
}

#[derive(Deserialize)]
struct DiffInput {
    path: Option<String>,
    offset: Option<serde_json::Value>,
}

pub(super) fn diff_tool() -> ToolSpec {
    let input = json!({
        "path": { "type": "string", "description": "A file or folder, from the root. Default: all" },
        "offset": { "type": "integer", "description": "Hunks to skip" },
    });
    tool("Diff", "Show the change under review, a page of whole hunks at a time.", input, &[])
}

impl Review<'_> {
    /// Answers a call to Diff.
    pub(super) fn diff(&self, member: &Member, call: &ToolUse) -> Result<String, String> {
        let DiffInput { path, offset } = read_input(call)?;
        let offset =
            offset.and_then(|offset| offset.as_u64().or_else(|| offset.as_str()?.parse().ok()));
        let loaded = self.change();
        let change = loaded.index.change.as_ref().ok_or("No change is under review.")?;
        let path = self.paths_meant(Path::new(""), &path.unwrap_or_default()).swap_remove(0);
        let toolbox = self.toolbox(member);
        change.page(&path, offset.unwrap_or_default() as usize, &|file| toolbox.may_read(file))
    }

    /// The votes, findings and coverage, including those of the current round.
    fn votes(&self) -> Ref<'_, Votes> {
        Ref::map(self.session.borrow(), |session| &session.votes.latest)
    }

    fn is_awake(&self, conversation: &ConversationId) -> bool {
        self.run.state().conversation(conversation.as_str()).is_some_and(|open| open.is_awake())
    }

    fn toolbox(&self, member: &Member) -> Toolbox<'_> {
        let place = self.run.place(member, &member.name.as_str().into());
        self.run.context.tools.toolbox(place, &member.grants)
    }

    fn locator<'a>(&'a self, loaded: &'a LoadedChange, member: &'a Member) -> Locator<'a> {
        let (root, env) = (&self.run.context.root, &self.run.context.env);
        Locator { index: &loaded.index, member, toolbox: self.toolbox(member), root, env }
    }

    fn paths_meant(&self, cwd: &Path, written: &str) -> Vec<PathBuf> {
        paths_meant(&self.run.context.root, cwd, written, &self.run.context.env)
    }
}

pub(super) fn annotate(session: &FacilitateState, summary: &mut Summary) {
    summary.coverage = session.votes.latest.covered.reported(&session.start);
    if summary.success
        && summary.turns == 0
        && session.start.review.is_some()
        && session.seated().iter().any(is_agent)
    {
        summary.flags.push("No model was called: nothing in the change concerns one.".to_owned());
    }
}

/// The changed files that are covered, excluded or binary, under all their names.
pub(super) fn files_accounted_for(session: &FacilitateState) -> HashSet<PathBuf> {
    let covered = &session.votes.latest.covered;
    let Some((change, coverage)) = covered.change().zip(covered.coverage()) else {
        return HashSet::new();
    };
    let uncovered: HashSet<_> = coverage.uncovered.iter().collect();
    let files = change.files.iter().filter(|file| !uncovered.contains(&file.path));
    files.flat_map(|file| file.from.iter().chain([&file.path])).cloned().collect()
}
