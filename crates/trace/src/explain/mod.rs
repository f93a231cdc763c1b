//! Why a run ended as it did, and whether it meets a set of conditions.

mod assert;
mod conditions;
mod places;
mod why;
#[doc(hidden)]
pub mod wording;

pub use assert::{Assessment, Finding};
pub use conditions::{ByAgent, ConditionError, Conditions, Ending};
pub use places::{Percent, Places};
pub use why::{Explanation, Why};
use wording::counted;

/// `a`, `a and b`, or `a, b and c`; for a long list, the first few and a count of the rest.
fn listed(items: impl IntoIterator<Item = impl ToString>, most: usize) -> String {
    let (mut names, more) = crate::shortened(items.into_iter().map(|item| item.to_string()), most);
    let last = if names.len() > 1 && more.is_none() { names.pop() } else { None };
    match more.or(last.map(|last| format!("and {last}"))) {
        Some(end) => format!("{} {end}", names.join(", ")),
        None => names.concat(),
    }
}
