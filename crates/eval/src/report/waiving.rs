//! How a person accepts a blocker.

use std::path::Path;

use convene_trace::{one_line, printable};

use super::{Report, shell_word, shown_path};
use crate::{config::WAIVER_FILE, env::Env, git::find_root};

pub(super) struct Advice {
    /// A sentence that leads to the command.
    pub(super) lead: String,
    pub(super) command: String,
    pub(super) caveat: Option<String>,
}

/// `waive` writes to the repository that it is run in, and `--cwd` can have chosen another.
pub(super) fn command(trace: &Path, root: &Path, env: &Env) -> String {
    if find_root(&env.cwd, env) == root {
        format!("convene waive {}", shown_path(trace, env))
    } else {
        format!("cd {} && convene waive {}", shell_word(root), shell_word(&env.cwd.join(trace)))
    }
}

/// `None` where no waiver could change the result.
pub(super) fn advice(report: &Report) -> Option<Advice> {
    let mut blockers = report.summary.findings.iter().filter(|finding| finding.blocker);
    let first = blockers.next().filter(|_| !report.summary.success)?;
    let id = if blockers.next().is_none() { one_line(first.id.as_str(), 40) } else { "ID".into() };
    let (lead, command) = match &report.waive_command {
        Some(waive) => (
            format!("To accept a blocker, run this and commit {WAIVER_FILE}:"),
            format!("{} {id} --reason \"...\"", printable(waive)),
        ),
        None => (
            format!("To accept a blocker, add this line to {WAIVER_FILE}:"),
            format!("finding {id} REASON"),
        ),
    };
    Some(Advice { lead, command, caveat: report.config_ref.as_ref().map(|_| merge_caveat()) })
}

/// For a run under `--config-ref`, which does not read the working tree's waivers.
pub(crate) fn merge_caveat() -> String {
    format!(
        "This gate reads {WAIVER_FILE} from its --config-ref, so a waiver counts only once it is \
         merged there, in a change of its own."
    )
}
