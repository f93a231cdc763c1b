//! Tells a trace that this user began here from one that came from elsewhere.

use std::{
    fs,
    path::{Path, PathBuf},
};

use convene_trace::event::Record;
use sha2::{Digest, Sha256};

use crate::engine::control::ControlInbox;

/// An empty file, out of the agents' reach, named after a trace's path and its first line. Without
/// it nothing is lost: the trace is only vetted like any other.
pub(crate) struct LocalRunMarker(PathBuf);

impl LocalRunMarker {
    pub(crate) fn of(trace: &Path, first: &Record) -> Self {
        let trace = trace.canonicalize().unwrap_or_else(|_| trace.to_owned());
        let line = serde_json::to_vec(first).unwrap_or_default();
        let hash = Sha256::new()
            .chain_update(trace.as_os_str().as_encoded_bytes())
            .chain_update(line)
            .finalize();
        Self(ControlInbox::folder().join("begun").join(format!("{hash:x}")))
    }

    pub(crate) fn leave(&self) {
        if let (Ok(()), Some(folder)) = (ControlInbox::make_folder(), self.0.parent()) {
            let _ = fs::create_dir_all(folder).and_then(|()| fs::write(&self.0, ""));
        }
    }

    pub(crate) fn exists(&self) -> bool {
        ControlInbox::is_private() && self.0.is_file()
    }
}
