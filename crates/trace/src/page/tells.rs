//! What a person has told the run, until its lead has read it.

use super::row::RowId;
use crate::{
    event::{Block, Event, SessionStart},
    read::Line,
};

#[derive(Default)]
pub(super) struct UnreadTells(Vec<Unread>);

struct Unread {
    row: RowId,
    /// A prompt indents the later lines of a text, so only the first is looked for.
    first_line: String,
    is_in_prompt: bool,
}

impl UnreadTells {
    /// A tell is read once the lead has replied to a prompt that holds it.
    pub(super) fn add(&mut self, row: RowId, line: &Line, start: Option<&SessionStart>) {
        let lead = start.and_then(|start| start.roster.first());
        let is_lead = lead.is_some_and(|lead| lead.name == line.source);
        match &line.event {
            Event::Tell(tell) => {
                let first_line = tell.text.split(char::is_control).next().unwrap_or_default();
                self.0.push(Unread { row, first_line: first_line.into(), is_in_prompt: false });
            }
            Event::User(user) if is_lead => {
                for block in &user.message.content {
                    let Block::Text { text } = block else { continue };
                    for tell in &mut self.0 {
                        tell.is_in_prompt |= text.contains(&tell.first_line);
                    }
                }
            }
            Event::Assistant(_) if is_lead => self.0.retain(|tell| !tell.is_in_prompt),
            _ => {}
        }
    }

    pub(super) fn rows(&self) -> Vec<RowId> {
        self.0.iter().map(|tell| tell.row).collect()
    }
}
