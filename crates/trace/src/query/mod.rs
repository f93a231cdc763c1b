//! Questions to a trace: what it adds up to, and what each event says.

mod describe;
mod overview;

pub(crate) use describe::entries;
pub use describe::{Entry, Tone, describe};
pub use overview::{AgentTotals, Overview, ToolTotals};
