//! The trace page, served live.
