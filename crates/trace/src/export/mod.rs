//! A trace in the forms that other tools read.

mod mermaid;
mod sqlite;

pub use mermaid::Mermaid;
#[doc(hidden)]
pub use mermaid::escape_mermaid;
pub use sqlite::{Database, ExportError, Imported};
