//! trace_verbs
