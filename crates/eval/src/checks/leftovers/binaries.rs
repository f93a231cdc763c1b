//! Large binary files that are new. Every clone carries one for good.

use crate::{
    checks::{
        finding::{Finding, Level},
        paths::{self, Purpose},
        repo::{Content, File, Repo},
        scan::Source,
    },
    error::Result,
};

const WARNING_BYTES: u64 = 1_000_000;
const ERROR_BYTES: u64 = 5_000_000;
/// For what projects keep on purpose: media, and the files of tests and manuals.
const ASSET_ERROR_BYTES: u64 = 50_000_000;
/// As many bytes as git looks at to call a file binary.
const SNIFFED: usize = 8000;
const MEDIA: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "webp", "avif", "ico", "icns", "mp3", "mp4", "mov", "ogg", "wav",
    "webm", "pdf", "ttf", "ttc", "otf", "woff", "woff2",
];

pub(super) struct Binary {
    path: String,
    size: u64,
    is_program: bool,
}

impl Binary {
    pub(super) fn of(source: &Source) -> Option<Self> {
        let is_large = source.size >= WARNING_BYTES;
        (is_large && source.text.bytes().take(SNIFFED).any(|byte| byte == 0)).then(|| Self {
            path: source.path.into(),
            size: source.size,
            is_program: ["\x7fELF", "MZ"].iter().any(|magic| source.text.starts_with(magic)),
        })
    }

    fn is_surely_wrong(&self) -> bool {
        let extension = paths::stem_and_extension(&self.path).1.to_ascii_lowercase();
        if MEDIA.contains(&extension.as_str()) || paths::purpose(&self.path) != Purpose::Product {
            return self.size >= ASSET_ERROR_BYTES;
        }
        self.is_program || self.size >= ERROR_BYTES
    }
}

pub(super) fn findings(repo: &Repo, files: &[File], large: &[Binary]) -> Result<Vec<Finding>> {
    if large.is_empty() {
        return Ok(Vec::new());
    }
    let earlier = repo.earlier_commit()?;
    let listing =
        earlier.map(|commit| repo.git.run(["ls-tree", "-r", "-z", commit])).transpose()?;
    let listing = listing.unwrap_or_default();
    let mut findings = Vec::new();
    for binary in large {
        let file = files.iter().find(|file| file.path.as_os_str() == binary.path.as_str());
        let is_moved = file.is_some_and(|file| match &file.content {
            Content::Blob(blob) | Content::Disk { fallback: Some(blob) } => listing.contains(blob),
            _ => false,
        });
        if is_moved || listing.contains(&format!("\t{}\0", binary.path)) {
            continue;
        }
        let new = if earlier.is_some() { "new " } else { "" };
        let message = format!("a {new}binary file of {:.1} MB", binary.size as f64 / 1e6);
        let level = Level::error_if(earlier.is_some() && binary.is_surely_wrong());
        let finding = Finding::new(level, "large-binary", &binary.path, message);
        findings.push(finding.fix("Take it out of the history, or keep it in Git LFS."));
    }
    Ok(findings)
}
