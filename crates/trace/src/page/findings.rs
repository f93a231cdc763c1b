//! The findings as the page shows them: each with its evidence, in the words of every other view.

use std::collections::HashMap;

use serde::Serialize;

use super::row::{Group, Row, RowId};
use crate::{
    event::{AgentName, Block, CallId, CodeFinding, ConversationId, Event, FindingId},
    explain::wording,
    state::{conversation_of, filing_of, waiver_would_help},
};

/// The state is sent again whenever it changes, so it must stay small.
const MOST_FINDINGS: usize = 1000;

#[derive(Default)]
pub(super) struct Evidence {
    /// Each conversation's tool calls since it last answered.
    calls: HashMap<(AgentName, ConversationId), Vec<RowId>>,
    /// The conversation of each call to Answer or the like, which its event does not always name.
    callers: HashMap<(AgentName, CallId), ConversationId>,
    /// By id, author and description, since several claims can share an id.
    filed: HashMap<(FindingId, AgentName, String), RowId>,
    ruled: HashMap<(FindingId, AgentName), RowId>,
}

#[derive(Serialize)]
pub(super) struct FindingsState {
    /// The blockers first.
    listed: Vec<Listed>,
    total: usize,
    blockers: usize,
}

#[derive(Serialize)]
struct Listed {
    /// The one that speaks for the id comes first.
    claims: Vec<Claim>,
    /// The command that accepts it, where that would help.
    waive: Option<String>,
}

#[derive(Serialize)]
struct Claim {
    #[serde(flatten)]
    finding: CodeFinding,
    place: String,
    repro_words: Option<(&'static str, String)>,
    ruling_words: Option<String>,
    filed: Option<RowId>,
    ruled: Option<RowId>,
}

impl Evidence {
    /// Gives a row that answers or rules the tool calls that led up to it.
    pub(super) fn link(&mut self, id: RowId, row: &mut Row, event: &Event, block: Option<&Block>) {
        let agent = row.agent.clone();
        if let (Some(Block::ToolUse(call)), Some(conversation)) = (block, conversation_of(event)) {
            if row.group == Group::Tool {
                self.calls.entry((agent, conversation.clone())).or_default().push(id);
            } else {
                self.callers.insert((agent, call.id.clone()), conversation.clone());
            }
            return;
        }
        let mut caller =
            |call: &Option<CallId>| self.callers.remove(&(agent.clone(), call.clone()?));
        let conversation = match event {
            Event::Message(message) if message.verdict.is_some() || message.ask_id.is_some() => {
                caller(&message.call)
            }
            Event::Review(review) => caller(&review.call),
            Event::PartAnswer(answer) => Some(answer.conversation.clone()),
            Event::SentBack(answer) => Some(answer.conversation.clone()),
            Event::Ruling(ruling) => {
                self.ruled.insert((ruling.finding.clone(), ruling.agent.clone()), id);
                ruling.conversation.clone()
            }
            _ => None,
        };
        if let Some(calls) = conversation.and_then(|id| self.calls.get_mut(&(agent, id))) {
            // An Answer that was sent back is given again, and rests on the same calls.
            let is_final = !matches!(event, Event::SentBack(_));
            row.calls = if is_final { std::mem::take(calls) } else { calls.clone() };
        }
        for finding in filing_of(event).into_iter().flat_map(|(_, filing)| &filing.findings) {
            self.filed.insert(claim_key(finding), id);
        }
    }

    /// `trace` is the trace's path, quoted for a shell.
    pub(super) fn state(&self, merged: &[CodeFinding], trace: &str) -> FindingsState {
        let listed = merged.iter().take(MOST_FINDINGS).map(|finding| Listed {
            claims: finding.claims().map(|claim| self.claim(claim)).collect(),
            waive: (waiver_would_help(finding) && finding.id.is_well_formed())
                .then(|| format!("convene waive {trace} {} --reason \"...\"", finding.id)),
        });
        let blockers = merged.iter().filter(|finding| finding.blocker).count();
        FindingsState { listed: listed.collect(), total: merged.len(), blockers }
    }

    fn claim(&self, finding: &CodeFinding) -> Claim {
        let ruling = finding.ruling.as_ref();
        let ruled =
            ruling.and_then(|ruling| self.ruled.get(&(finding.id.clone(), ruling.agent.clone())));
        Claim {
            finding: CodeFinding { also: Vec::new(), ..finding.clone() },
            place: wording::place(finding),
            repro_words: finding.repro.as_ref().map(wording::repro),
            ruling_words: ruling.map(wording::ruling),
            filed: self.filed.get(&claim_key(finding)).copied(),
            ruled: ruled.copied(),
        }
    }
}

fn claim_key(finding: &CodeFinding) -> (FindingId, AgentName, String) {
    (finding.id.clone(), finding.agent.clone(), finding.description.clone())
}
