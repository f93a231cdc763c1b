//! trace_page
