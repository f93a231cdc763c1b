//! Repeated runs, expectations and statistics.
