//! Reads traces: ours, fit-eval's and raw Claude Code streams.
