//! `tell`, `approve` and `cancel` reach a running process through a folder that it watches, since
//! only that process may write the trace.
//!
//! The folder is under `/tmp` and not beside the trace, because the trace often lies in a directory
//! that an agent may write to. It holds a message only while its sender waits.

use std::{
    fs::{self, DirBuilder},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use convene_trace::event::{Decision, Event, SessionStart, Tell};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    engine::{Halt, Run},
    error::{Context, Error, Result},
    tools,
};

pub(crate) const CANCELLED: &str = "Cancelled by a person.";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ControlMessage {
    Tell(Tell),
    Decision(Decision),
    Cancel,
}

pub(crate) struct ControlInbox {
    /// What the names of this run's files start with.
    prefix: String,
}

impl ControlInbox {
    pub(crate) fn of(trace: &Path, start: &SessionStart) -> Self {
        let trace = trace.canonicalize().unwrap_or_else(|_| trace.to_owned());
        let hash = Sha256::new()
            .chain_update(trace.as_os_str().as_encoded_bytes())
            .chain_update(start.run.as_str());
        Self { prefix: format!("{:.32x}", hash.finalize()) }
    }

    /// Not `$TMPDIR`, which two shells of one user may not agree on.
    pub(crate) fn folder() -> PathBuf {
        format!("/tmp/convene-spool-{}", rustix::process::geteuid().as_raw()).into()
    }

    /// The agent whose grants would let it forge a message, if there is one.
    pub(crate) fn agent_that_can_write_it<'a>(
        start: &'a SessionStart,
        root: &Path,
    ) -> Option<&'a str> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = real(Path::new("/tmp")).join(Self::folder().file_name()?);
        let member = start.roster.iter().filter(|member| super::is_agent(member)).find(|member| {
            let own = tools::can_write(&member.grants).then_some(&member.cwd);
            member
                .grants
                .writable
                .iter()
                .chain(own)
                .any(|path| folder.starts_with(real(&root.join(path))))
        });
        member.map(|member| member.name.as_str())
    }

    pub(crate) fn is_private() -> bool {
        let is_ours = |found: fs::Metadata| {
            found.is_dir()
                && found.uid() == rustix::process::geteuid().as_raw()
                && found.mode() & 0o077 == 0
        };
        Self::folder().symlink_metadata().is_ok_and(is_ours)
    }

    pub(crate) fn make_folder() -> Result<()> {
        let folder = Self::folder();
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        made.context(format_args!("cannot make {}", folder.display()))?;
        let shared = || {
            Error::new(format_args!("{} is not this user's alone", folder.display()))
                .hint("remove it and try again")
        };
        Self::is_private().then_some(()).ok_or_else(shared)
    }

    /// Returns the message's file, which the run removes once it has read it.
    pub(crate) fn leave(&self, message: &ControlMessage) -> Result<PathBuf> {
        Self::make_folder()?;
        let folder = Self::folder();
        let failed = format!("cannot write to {}", folder.display());
        let now = jiff::Timestamp::now().as_nanosecond();
        let path = folder.join(format!("{}-{now}-{}", self.prefix, std::process::id()));
        let draft = tempfile::NamedTempFile::new_in(&folder).context(&failed)?;
        serde_json::to_writer(&draft, message).context(&failed)?;
        draft.persist(&path).context(&failed)?;
        Ok(path)
    }

    /// Turns waiting messages into events, oldest first.
    pub(crate) fn take_in(&self, run: &Run) -> Result<(), Halt> {
        let Some(entries) = Self::is_private().then(|| fs::read_dir(Self::folder()).ok()).flatten()
        else {
            return Ok(());
        };
        let is_ours = |entry: &fs::DirEntry| {
            entry.file_name().as_encoded_bytes().starts_with(self.prefix.as_bytes())
        };
        let mut files: Vec<_> =
            entries.flatten().filter(is_ours).map(|entry| entry.path()).collect();
        files.sort();
        for file in files {
            let message =
                fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            let applied = message.map_or(Ok(()), |message| apply(run, message));
            // Removed only now, so that a kill loses no message. One read twice has no second effect.
            let _ = fs::remove_file(&file);
            applied?;
        }
        Ok(())
    }
}

fn apply(run: &Run, message: ControlMessage) -> Result<(), Halt> {
    let event = match message {
        ControlMessage::Cancel => return Err(Halt::Cancelled(CANCELLED.to_owned())),
        ControlMessage::Tell(tell) => {
            (!run.state().tells.contains(&tell.id)).then_some(Event::Tell(tell))
        }
        ControlMessage::Decision(decision) => {
            let is_open = run
                .state()
                .open_gates
                .get(&decision.gate)
                .is_some_and(|gate| gate.hash == decision.hash);
            is_open.then_some(Event::Decision(decision))
        }
    };
    Ok(event.map_or(Ok(()), |event| run.record(event).map(drop))?)
}
