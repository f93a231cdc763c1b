//! Secrets in every form go, and everything else stays.
