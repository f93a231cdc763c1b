//! The story of a run: why it ended as it did, and conditions on it.
