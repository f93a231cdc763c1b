//! `resume`, `status`, `tell`, `replay` and `--reuse`.

mod interrupted;
mod redacted;
mod replay;
mod reuse;
mod steer;

/// Made at run time, so that no scanner finds it in this file.
fn made_up_token() -> String {
    ["ghp", "R4nd0mR4nd0mR4nd0mR4nd0mR4nd0m12ab34"].join("_")
}
