//! How another process gets a word to a live run, whose trace only the run may write.
//!
//! The spool is under `/tmp` and not beside the trace, because the trace often lies in a directory
//! that an agent may write to. It holds a word only while its sender waits.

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

    /// The agent whose grants would let it speak as the person, if there is one.
    pub(crate) fn agent_that_can_write_it<'a>(
        start: &'a SessionStart,
        root: &Path,
    ) -> Option<&'a str> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = real(Path::new("/tmp")).join(Self::folder().file_name()?);
        let member =
            start.roster.iter().filter(|member| member.persona().is_some()).find(|member| {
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

    /// Returns the word's file, which is gone once the run has taken it in.
    pub(crate) fn leave(&self, word: &ControlMessage) -> Result<PathBuf> {
        Self::make_folder()?;
        let folder = Self::folder();
        let failed = format!("cannot write to {}", folder.display());
        let now = jiff::Timestamp::now().as_nanosecond();
        let path = folder.join(format!("{}-{now}-{}", self.prefix, std::process::id()));
        let draft = tempfile::NamedTempFile::new_in(&folder).context(&failed)?;
        serde_json::to_writer(&draft, word).context(&failed)?;
        draft.persist(&path).context(&failed)?;
        Ok(path)
    }

    /// Turns waiting words into events, oldest first.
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
            let word = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            let heard = word.map_or(Ok(()), |word| hear(run, word));
            // Removed only now, so that a kill loses no word; one read twice is heard once.
            let _ = fs::remove_file(&file);
            heard?;
        }
        Ok(())
    }
}

fn hear(run: &Run, word: ControlMessage) -> Result<(), Halt> {
    let event = match word {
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
