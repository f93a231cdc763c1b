//! Why a run ended as it did, and whether it meets a set of conditions.

mod assert;
mod conditions;
mod why;

pub use assert::{Assessment, Finding};
pub use conditions::{ByAgent, ConditionError, Conditions, Ending};
pub use why::{Explanation, Why};

use crate::event::{AgentName, Message, MessageKind, Verdict};

/// A vote is a verdict in an answer to the lead, or a no-go that is announced.
fn is_vote(message: &Message, verdict: Verdict, lead: Option<&AgentName>) -> bool {
    let is_cast = match message.kind {
        MessageKind::Answer => message.to.iter().any(|to| Some(to) == lead),
        MessageKind::Announce => verdict == Verdict::NoGo,
        MessageKind::Ask => false,
    };
    is_cast && Some(&message.from) != lead
}

/// `a`, `a and b`, or `a, b and c`; of a long list, the first few and a count of the rest.
fn listed(items: impl IntoIterator<Item = impl ToString>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut named: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    let last = match items.count() {
        0 => named.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
