//! Writes, reads and explains the trace of a convene run: a file with one JSON object a line, each
//! an event that happened once.
//!
//! # Main types
//!
//! - A [`Record`](event::Record) is one line: an [`Event`](event::Event), with its source, number
//!   and time. [`event`] has a type for every kind of event.
//! - A [`TraceWriter`] appends events under a file lock. Its [`Redactor`] removes secrets first.
//! - A [`Reader`](read::Reader) streams a trace as [`Line`](read::Line)s. It also reads the traces
//!   of fit-eval and Claude Code, and skips damaged lines. [`Recorded`](read::Recorded) loads a
//!   whole trace and refuses damage, as resuming a run requires.
//! - An [`Overview`](query::Overview) adds lines up to an outcome, tokens and cost. A
//!   [`Query`](query::Query) lists or searches them.
//! - [`explain`] says why a run ended as it did, and checks assertions about it. [`export`] writes
//!   SQLite and Mermaid, and [`page`] writes a self-contained HTML page.
//!
//! # Example
//!
//! ```
//! use std::sync::Arc;
//!
//! use convene_trace::event::{AgentName, Event, Message, MessageKind, Outcome, Summary};
//! use convene_trace::{Redactor, TraceWriter, query::Overview, read::Reader};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("trace.ndjson");
//!
//! let redactor = Redactor::new([("DEPLOY_TOKEN", "made-up-4711")]);
//! let mut writer = TraceWriter::create(&path, Arc::new(redactor))?;
//! let message = Message::new("lead".into(), MessageKind::Announce, "Use made-up-4711".into());
//! writer.write("lead".into(), Event::Message(message))?;
//! let summary = Summary::new(Outcome::Success, true, "Ready.".into());
//! writer.write(AgentName::ORCHESTRATOR.into(), Event::Summary(Box::new(summary)))?;
//!
//! for line in Reader::open(&path)? {
//!     if let Event::Message(message) = line?.event {
//!         assert_eq!(message.text, "Use [REDACTED:DEPLOY_TOKEN]");
//!     }
//! }
//! assert!(Overview::read(&mut Reader::open(&path)?)?.is_success());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

#[macro_use]
mod macros;

pub mod event;
pub mod explain;
pub mod export;
pub mod page;
pub mod query;
pub mod read;
mod redact;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod state;
mod text;
mod writer;

pub use redact::Redactor;
#[doc(hidden)]
pub use redact::{
    markers::{fills_markers, has_marker},
    scan::{Credential, has_model_key_prefix, scan},
    shapes::{Family, Shape},
};
pub use text::{one_line, printable, printable_json};
#[doc(hidden)]
pub use text::{shell_quote, shell_word, shortened};
pub use writer::{TraceWriter, WriteError};
