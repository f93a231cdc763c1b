//! `trace why`, `assert` and `export`, and the published format.

mod format;
