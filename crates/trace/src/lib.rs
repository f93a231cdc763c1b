//! The trace of a convene run: one JSON object a line, each an event that happened once.
//!
//! - [`event`] has the types. A [`Record`](event::Record) is one line.
//! - [`TraceWriter`] appends records under a lock, with secrets taken out by a [`Redactor`].
//! - [`read`] reads them back, and other programs' traces too; [`query`] asks questions of them.
#![forbid(unsafe_code)]

pub mod event;
pub mod explain;
pub mod export;
pub mod page;
pub mod query;
pub mod read;
mod redact;
mod text;
mod writer;

pub use redact::Redactor;
pub use text::{one_line, printable, printable_json};
pub use writer::{TraceWriter, WriteError};
