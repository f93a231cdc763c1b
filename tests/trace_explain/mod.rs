//! trace_explain
