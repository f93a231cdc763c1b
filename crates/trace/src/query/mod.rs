//! Filters and views over traces.
