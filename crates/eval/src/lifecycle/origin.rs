//! Tells a trace that this user started on this machine from one that came from elsewhere.

use std::{
    fs,
    path::{Path, PathBuf},
};

use convene_trace::event::Record;
use sha2::{Digest, Sha256};

use crate::engine::control::ControlInbox;

/// An empty file, out of the agents' reach, named after a trace's path and its first line. If it
/// is missing, the trace is only treated as one from elsewhere.
pub(super) struct LocalRunMarker(PathBuf);

impl LocalRunMarker {
    pub(super) fn of(trace: &Path, first: &Record) -> Self {
        let trace = trace.canonicalize().unwrap_or_else(|_| trace.to_owned());
        let line = serde_json::to_vec(first).unwrap_or_default();
        let hash = Sha256::new()
            .chain_update(trace.as_os_str().as_encoded_bytes())
            .chain_update(line)
            .finalize();
        Self(ControlInbox::folder().join("begun").join(format!("{hash:x}")))
    }

    pub(super) fn create(&self) {
        if let (Ok(()), Some(folder)) = (ControlInbox::make_folder(), self.0.parent()) {
            let _ = fs::create_dir_all(folder).and_then(|()| fs::write(&self.0, ""));
        }
    }

    pub(super) fn exists(&self) -> bool {
        ControlInbox::is_private() && self.0.is_file()
    }
}
