//! Links the change under review to the rows in which its parts were sent and answered.

use std::collections::HashMap;

use serde::Serialize;

use super::{
    parts,
    row::{Row, RowId},
    sent_diff::SentDiff,
};
use crate::{
    event::{AgentName, Block, Change, ConversationId, Event, PartId, SessionStart},
    explain::wording,
    state::{CoveredParts, conversation_of, filing_of, needs_coverage, part_conversation},
};

/// The maps outlive a change, since a part with the same id has the same text.
#[derive(Default)]
pub(super) struct ChangeRows {
    latest: Option<RowId>,
    /// The part that each conversation gets, and its number if its reviewer has several.
    conversations: HashMap<ConversationId, (PartId, Option<usize>)>,
    prompts: HashMap<(AgentName, PartId), RowId>,
    answers: HashMap<(AgentName, PartId), RowId>,
}

#[derive(Serialize)]
pub(super) struct ChangeState<'a> {
    /// The row that holds the files and the parts, so that they are sent only once.
    row: RowId,
    /// In the order of the change's parts.
    parts: Vec<PartState<'a>>,
    /// `None` if the run never counted the lines.
    coverage: Option<CoverageState>,
}

#[derive(Serialize)]
struct PartState<'a> {
    agent: &'a AgentName,
    prompt: Option<RowId>,
    answer: Option<RowId>,
}

#[derive(Serialize)]
struct CoverageState {
    words: String,
    is_required: bool,
    changed_lines: u64,
    covered_lines: u64,
    /// The index of each file that is not wholly covered, and the ranges of it that are.
    uncovered: Vec<(u32, Vec<(u32, u32)>)>,
}

impl ChangeRows {
    pub(super) fn link(&mut self, id: RowId, row: &mut Row, event: &Event, block: Option<&Block>) {
        if let Event::Change(change) = event {
            self.latest = Some(id);
            self.assign(change);
            row.change = Some(Box::new(change.clone()));
        }
        if let Some((agent, filing)) = filing_of(event) {
            self.answers.extend(filing.covers.clone().map(|part| ((agent.clone(), part), id)));
        }
        let conversation = match event {
            Event::PartAnswer(answer) => Some(&answer.conversation),
            Event::SentBack(answer) => Some(&answer.conversation),
            Event::Denial(denial) => Some(&denial.conversation),
            _ => conversation_of(event),
        };
        let Some((part, number)) = conversation.and_then(|id| self.conversations.get(id)) else {
            return;
        };
        row.part = *number;
        if let (Event::User(_), Some(Block::Text { text })) = (event, block)
            && let Some(diff) = SentDiff::find(text)
        {
            row.parts = parts::of_sent_diff(&diff);
            self.prompts.insert((row.agent.clone(), part.clone()), id);
        }
    }

    fn assign(&mut self, change: &Change) {
        for own in change.parts.chunk_by(|a, b| a.agent == b.agent) {
            if let [only] = own {
                self.conversations.insert(only.agent.as_str().into(), (only.id.clone(), None));
                continue;
            }
            self.conversations.extend(own.iter().zip(1..).map(|(part, number)| {
                (part_conversation(&part.agent, &part.id), (part.id.clone(), Some(number)))
            }));
        }
    }

    pub(super) fn state<'a>(
        &self,
        start: &SessionStart,
        covered: &'a CoveredParts,
    ) -> Option<ChangeState<'a>> {
        let (row, change) = self.latest.zip(covered.change())?;
        let parts = change.parts.iter().map(|part| {
            let key = (part.agent.clone(), part.id.clone());
            let [prompt, answer] =
                [&self.prompts, &self.answers].map(|rows| rows.get(&key).copied());
            PartState { agent: &part.agent, prompt, answer }
        });
        let coverage = covered.reported(start).map(|coverage| {
            let mut ranges = covered.covered_ranges(|part| covered.is_answered(part));
            // Both lists are in the order of the files.
            let mut paths = coverage.uncovered.iter().peekable();
            let files = (0..).zip(&change.files);
            let uncovered = files.filter(|(_, file)| paths.next_if_eq(&&file.path).is_some());
            let uncovered =
                uncovered.map(|(index, _)| (index, ranges.remove(&index).unwrap_or_default()));
            let uncovered = uncovered.collect();
            CoverageState {
                words: wording::coverage(&coverage),
                is_required: needs_coverage(start),
                changed_lines: coverage.changed_lines,
                covered_lines: coverage.covered_lines,
                uncovered,
            }
        });
        Some(ChangeState { row, parts: parts.collect(), coverage })
    }
}
