//! How a person accepts a blocker.

use std::{collections::BTreeSet, path::Path};

pub(crate) use convene_trace::state::waiver_would_help as would_help;
use convene_trace::{
    event::{CodeFinding, FindingStatus, Summary},
    one_line, printable, shell_word,
};

use super::{Report, shown_path};
use crate::{config::WAIVER_FILE, env::Env, git::find_root};

pub(crate) struct Advice {
    /// A sentence that leads to the command.
    pub(crate) lead: String,
    pub(crate) command: String,
    pub(crate) caveat: Option<String>,
}

/// `waive` writes to the repository that it is run in, and `--cwd` can have chosen another.
pub(super) fn command(trace: &Path, root: &Path, env: &Env) -> String {
    if find_root(&env.cwd, env) == root {
        format!("convene waive {}", shown_path(trace, env))
    } else {
        format!("cd {} && convene waive {}", shell_word(root), shell_word(&env.cwd.join(trace)))
    }
}

/// The id to show in advice: that of the one blocker to waive, or else a placeholder. `None` where
/// no waiver could change the result.
pub(crate) fn id_to_waive(summary: &Summary) -> Option<String> {
    let mut blockers = summary.findings.iter().filter(|finding| would_help(finding));
    let first = blockers.next()?;
    let id = if blockers.next().is_none() { one_line(first.id.as_str(), 40) } else { "ID".into() };
    (!summary.success).then_some(id)
}

/// Names the checks among the authors of `findings` that stay no-go whatever is waived.
pub(crate) fn futility<'a>(findings: impl Iterator<Item = &'a CodeFinding>) -> Option<String> {
    let stuck = findings.filter(|found| found.unwaivable && found.status != FindingStatus::Fixed);
    let checks = Vec::from_iter(stuck.map(|found| found.agent.as_str()).collect::<BTreeSet<_>>());
    (!checks.is_empty()).then(|| {
        format!(
            "No waiver lifts the no-go of {}, since an exit code other than 1 may be a crash.",
            one_line(&checks.join(", "), 300)
        )
    })
}

pub(crate) fn advice(report: &Report) -> Option<Advice> {
    let id = id_to_waive(&report.summary)?;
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

/// Advice in Markdown, for a reader who has no trace at hand.
pub(crate) fn by_commit(report: &Report, id: &str) -> String {
    let caveat = report.config_ref.as_ref().map(|_| format!(" {}", merge_caveat()));
    format!(
        "To accept a blocker, add the line `finding {id} REASON` to `{WAIVER_FILE}`.{}",
        caveat.unwrap_or_default()
    )
}

/// For a run under `--config-ref`, which does not read the working tree's waivers.
pub(crate) fn merge_caveat() -> String {
    format!(
        "This gate reads {WAIVER_FILE} from its --config-ref, so a waiver counts only once it is \
         merged there, in a change of its own."
    )
}
