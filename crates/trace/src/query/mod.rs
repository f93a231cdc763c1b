//! Totals, listings and searches over a trace.
//!
//! - [`Overview`] adds a trace up, and [`Breakdown`] splits the totals by tool and by file.
//! - [`Query`] lists [`Row`]s: one filter and one [`View`].
//! - [`describe`] says in a line what an event is.

mod breakdown;
mod continuity;
mod describe;
#[cfg(test)]
mod fast_paths;
mod filter;
mod listing;
mod overview;
mod pattern;
mod row;
mod search;
mod totals;

pub use breakdown::{Breakdown, PathTotals, ToolShare};
pub use describe::{Entry, Tone, describe};
pub use filter::{Query, Role, View};
pub use listing::Output;
pub use overview::Overview;
pub use pattern::{Pattern, PatternError};
pub use row::Row;
pub use totals::{AgentTotals, ToolTotals, Troubles};
