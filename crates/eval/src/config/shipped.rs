//! The profiles and sessions that are built into the binary.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

static AGENTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/agents");
static SESSIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/sessions");

pub(crate) struct File {
    /// Its path in the project, such as `agents/chair.md`.
    pub(crate) path: PathBuf,
    pub(crate) contents: &'static [u8],
}

/// Every shipped file, in the order of their paths.
pub(crate) fn files() -> Vec<File> {
    let mut files = Vec::new();
    let mut pending = vec![("agents", &AGENTS), ("sessions", &SESSIONS)];
    while let Some((top, dir)) = pending.pop() {
        pending.extend(dir.dirs().map(|dir| (top, dir)));
        files.extend(dir.files().map(|file| File {
            path: Path::new(top).join(file.path()),
            contents: file.contents(),
        }));
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}

/// The shipped profiles, each of which is named after its file.
pub(super) fn profiles() -> impl Iterator<Item = File> {
    files().into_iter().filter(|file| {
        file.path.starts_with("agents") && file.path.extension().is_some_and(|end| end == "md")
    })
}

/// The shipped profile of this name, which may start with its folder, as in `checks/changelog`.
pub(super) fn profile(name: &str) -> Option<File> {
    profiles().find(|file| file.path.ends_with(format!("{name}.md")))
}

/// The shipped session that `path` names, with or without `sessions/` and `task.md`.
pub(super) fn session(path: &Path) -> Option<File> {
    let path = path.strip_prefix(".").unwrap_or(path);
    let path = Path::new("sessions").join(path.strip_prefix("sessions").unwrap_or(path));
    let task = path.join("task.md");
    files().into_iter().find(|file| file.path == path || file.path == task)
}

pub(super) fn session_names() -> impl Iterator<Item = &'static str> {
    SESSIONS.dirs().filter_map(|dir| dir.path().to_str())
}

impl File {
    pub(super) fn name(&self) -> &str {
        self.path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
    }

    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub(crate) fn text(&self) -> String {
        crate::text::normalize(self.contents).unwrap_or_default()
    }
}
