//! A trace in the forms that other tools read.

mod mermaid;
mod sqlite;

pub use mermaid::Mermaid;
pub use sqlite::{Database, ExportError, Imported};
