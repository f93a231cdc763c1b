//! What a finding's `repro` decides, wherever it is run.

use convene_trace::event::{CodeFinding, Repro, ReproRun, SentBack};
use serde_json::{Value, json};

use super::reported::{failing_repro, is_named};

/// What the command that once showed a finding says of it now.
pub(crate) enum Rerun {
    /// There is no such command, or its reviewer has overruled it.
    NotRun,
    Passes,
    /// With what to tell the reviewer.
    Fails(String),
}

/// How a mode runs one reviewer's commands.
pub(crate) trait ReproRunner {
    async fn run_at_head(&self, command: &str) -> ReproRun;

    /// `None` if there is no base.
    async fn run_at_base(&self, command: &str) -> Option<ReproRun>;

    /// The base is tried only if the command fails at the head.
    async fn reproduce(&self, command: &str) -> Repro {
        let mut repro = Repro::new(command.to_owned(), self.run_at_head(command).await);
        if repro.fails_at_head() {
            repro.base = self.run_at_base(command).await;
        }
        repro
    }

    /// The same, unless the command has run for one of `others`.
    async fn reproduce_once(
        &self,
        command: &str,
        others: impl Iterator<Item = &CodeFinding>,
    ) -> Repro {
        let mut known = others.filter_map(|other| other.repro.as_ref());
        match known.find(|repro| repro.command == command) {
            Some(repro) => repro.clone(),
            None => self.reproduce(command).await,
        }
    }

    /// A reviewer who has been told that it fails, and still names `old` in `fixed`, has the last word.
    async fn rerun(
        &self,
        old: &CodeFinding,
        fixed: &[String],
        sent_back: Option<&SentBack>,
    ) -> Rerun {
        let Some(command) = failing_repro(old) else { return Rerun::NotRun };
        let objection = format!("- The repro of {} still does not pass", old.id);
        let was_told = sent_back.is_some_and(|sent| sent.reason.contains(&objection));
        if was_told && is_named(old, fixed) {
            return Rerun::NotRun;
        }
        match self.run_at_head(command).await.exit_code {
            Some(0) => Rerun::Passes,
            _ => Rerun::Fails(format!(
                "{objection}: `{command}`. Name it in `fixed` only if that command is out of date."
            )),
        }
    }
}

pub(crate) fn schema() -> Value {
    json!({ "type": "string", "description": "A shell command that fails because of it" })
}
