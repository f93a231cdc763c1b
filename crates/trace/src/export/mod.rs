//! Traces in other forms: SQLite, Mermaid, JSON Schema.
