//! `collaborate` and `runbook`.
