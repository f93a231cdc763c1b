//! `--verify` and `--prepare` as they are given to a run that has begun.

use convene_trace::{
    Redactor,
    event::{Check, Mode, PrepareSettings, SessionStart},
    has_marker,
};

use super::restore::{is_original, refusal};
use crate::{
    config::{COMMAND_TIMEOUT_MS, WITH_COPIES},
    error::{Error, Result},
};

/// The commands on today's command line.
#[derive(Clone, Copy, Default)]
pub(crate) struct Commands<'a> {
    pub(crate) verify: Option<&'a str>,
    pub(crate) prepare: Option<&'a str>,
}

/// Those of them that the trace does not have.
pub(super) struct Changed {
    pub(super) verify: Option<Check>,
    pub(super) prepare: Option<PrepareSettings>,
}

impl Commands<'_> {
    /// Puts them into `start`. One that the trace holds redacted must be among them.
    pub(super) fn apply_to(self, start: &mut SessionStart, redactor: &Redactor) -> Result<Changed> {
        let mode = start.mode;
        let refuse = |flag| Err(Error::new(format_args!("{flag} does not apply to `{mode}`")));
        if self.verify.is_some() && mode != Mode::Loop {
            return refuse("--verify");
        }
        if self.prepare.is_some() && !WITH_COPIES.contains(&mode) {
            return refuse("--prepare");
        }
        let mut changed = Changed { verify: None, prepare: None };
        if let Some(work) = &mut start.work {
            let recorded = work.verify.as_ref().map(|verify| verify.command.as_str());
            let is_new = is_new("--verify", self.verify, recorded, redactor)?;
            if let Some(given) = self.verify {
                let verify =
                    work.verify.get_or_insert(Check::new(String::new(), COMMAND_TIMEOUT_MS));
                given.clone_into(&mut verify.command);
                changed.verify = is_new.then(|| verify.clone());
            }
        }
        let recorded = start.prepare.as_ref().map(|prepare| prepare.command.as_str());
        let is_new = is_new("--prepare", self.prepare, recorded, redactor)?;
        if let Some(given) = self.prepare {
            let prepare = start
                .prepare
                .get_or_insert(PrepareSettings::new(String::new(), COMMAND_TIMEOUT_MS));
            given.clone_into(&mut prepare.command);
            changed.prepare = is_new.then(|| prepare.clone());
        }
        Ok(changed)
    }
}

fn is_new(
    flag: &str,
    given: Option<&str>,
    recorded: Option<&str>,
    redactor: &Redactor,
) -> Result<bool> {
    match (given, recorded) {
        (Some(given), Some(recorded)) => Ok(!is_original(given, recorded, redactor)),
        (None, Some(recorded)) if has_marker(recorded) => Err(refusal(flag, recorded)
            .hint(format_args!("give the whole command again with {flag} COMMAND"))),
        _ => Ok(given.is_some()),
    }
}
