//! Credentials in the files under review, and in what git holds besides. No secret is ever printed.

mod history;
mod judge;
mod placeholder;
mod samples;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use self::history::Version;
use super::{
    finding::{Finding, Level, Report},
    repo::{Content, File, Repo},
    scan::{LineCounter, decode, too_large},
};
use crate::{error::Result, git::Object};

const RULE: &str = "credential";
const REVOKE: &str = "Revoke it, and read the new one from the environment or a secret store. \
    Deleting it is not enough, since it stays in the history.";

pub(super) fn check(repo: &Repo) -> Result<Report> {
    let files = repo.files_under_review()?;
    let mut search =
        Search { repo, files: &files, moved: None, seen: HashSet::new(), findings: Vec::new() };
    for file in &files {
        search.in_file(file)?;
    }
    let in_files: HashSet<_> = files
        .iter()
        .filter_map(|file| match &file.content {
            Content::Blob(blob) => Some(blob),
            _ => None,
        })
        .collect();
    for version in history::versions(repo)? {
        if !in_files.contains(&version.blob) {
            search.in_version(&version)?;
        }
    }
    let extent = match &repo.base {
        None => "The history is searched only from a base on.",
        Some(_) if repo.is_shallow()? => {
            "The clone is shallow, so commits since the base may be missing."
        }
        Some(_) => "Every commit since was searched too.",
    };
    let summary = format_args!("Searched {} for credentials. {extent}", repo.scope());
    Ok(Report::new(summary, search.findings))
}

/// Tells one secret from another without holding it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Fingerprint([u8; 32]);

impl Fingerprint {
    /// Line ends and indentation do not make a private key another one.
    fn of(secret: &str) -> Self {
        let hash = secret.split_ascii_whitespace().fold(Sha256::new(), Sha256::chain_update);
        Self(hash.finalize().into())
    }

    /// A finding's id rests on this, so it is the same in a file and in the history. It is too
    /// short to confirm a guess at a long password.
    fn masked(self) -> String {
        let [a, b, c, ..] = self.0;
        format!("******** ({a:02x}{b:02x}{c:02x})")
    }
}

/// A credential that is no placeholder.
struct Secret {
    fingerprint: Fingerprint,
    line: usize,
    description: &'static str,
    /// Why it only warns.
    doubt: Option<judge::Doubt>,
}

impl Secret {
    fn finding(&self, path: &str, place: &str) -> Finding {
        let (level, doubt) = match self.doubt {
            None => (Level::Error, String::new()),
            Some(doubt) => (Level::Warning, format!(" ({doubt})")),
        };
        let advice =
            if self.doubt.is_some() { "If it is real and private, revoke it." } else { REVOKE };
        Finding::new(level, RULE, path, format_args!("{}{place}{doubt}", self.description))
            .snippet(self.fingerprint.masked())
            .fix(advice)
    }
}

fn secrets_in(path: &str, bytes: &[u8]) -> Vec<Secret> {
    let text = decode(bytes);
    let found = convene_trace::scan(text.as_bytes());
    if found.is_empty() {
        return Vec::new();
    }
    let judge = judge::Judge::new(path, &text);
    let mut lines = LineCounter::new(&text);
    let secrets = found.iter().filter_map(|credential| {
        let doubt = match judge.verdict(credential) {
            judge::Verdict::NoSecret => return None,
            judge::Verdict::Doubtful(doubt) => Some(doubt),
            judge::Verdict::Secret => None,
        };
        Some(Secret {
            fingerprint: Fingerprint::of(text.get(credential.range.clone())?),
            line: lines.line_at(credential.range.start),
            description: credential.shape.description,
            doubt,
        })
    });
    secrets.collect()
}

/// Compares secrets and not lines, so that a key pasted between unchanged armour lines is new, and
/// one that was only indented is not.
struct Search<'a> {
    repo: &'a Repo,
    files: &'a [File],
    /// The blockers that the base has in files which were since deleted or renamed.
    moved: Option<HashSet<Fingerprint>>,
    /// What was reported, so that the history does not repeat it.
    seen: HashSet<Fingerprint>,
    findings: Vec<Finding>,
}

impl Search<'_> {
    fn in_file(&mut self, file: &File) -> Result<()> {
        let Some(object) = self.repo.read(file)? else { return Ok(()) };
        let path = file.path.to_string_lossy();
        for secret in self.new_secrets(&path, &object, file.base_blob.as_slice())? {
            self.seen.insert(secret.fingerprint);
            self.findings.push(secret.finding(&path, "").line(secret.line));
        }
        Ok(())
    }

    fn in_version(&mut self, version: &Version) -> Result<()> {
        let path = version.path.to_string_lossy();
        let Some(object) = self.repo.object(&version.blob)? else {
            let message = "a version of this file is not in the clone, so it was not searched";
            let finding = Finding::new(Level::Warning, "not-searched", &path, message);
            self.findings.push(finding.fix("Clone without --filter."));
            return Ok(());
        };
        for secret in self.new_secrets(&path, &object, &version.earlier)? {
            if self.seen.insert(secret.fingerprint) {
                self.findings.push(secret.finding(&path, &format!(", {}", version.holder)));
            }
        }
        Ok(())
    }

    /// The secrets of `object` that none of the `earlier` objects has.
    fn new_secrets(
        &mut self,
        path: &str,
        object: &Object,
        earlier: &[String],
    ) -> Result<Vec<Secret>> {
        self.findings.extend(too_large(path, object));
        let mut secrets = secrets_in(path, &object.bytes);
        for name in earlier {
            if secrets.is_empty() {
                break;
            }
            let old = self.repo.object(name)?.map(|old| secrets_in(path, &old.bytes));
            let old: HashSet<_> = old.iter().flatten().map(|old| old.fingerprint).collect();
            secrets.retain(|secret| !old.contains(&secret.fingerprint));
        }
        for secret in secrets.iter_mut().filter(|secret| secret.doubt.is_none()) {
            if self.moved()?.contains(&secret.fingerprint) {
                secret.doubt = Some(judge::Doubt::Moved);
            }
        }
        Ok(secrets)
    }

    fn moved(&mut self) -> Result<&HashSet<Fingerprint>> {
        let mut moved = HashSet::new();
        if self.moved.is_none() {
            for file in self.files.iter().filter(|file| file.content == Content::Deleted) {
                let Some(blob) = &file.base_blob else { continue };
                let Some(object) = self.repo.object(blob)? else { continue };
                let secrets = secrets_in(&file.path.to_string_lossy(), &object.bytes);
                let blockers = secrets.iter().filter(|old| old.doubt.is_none());
                moved.extend(blockers.map(|old| old.fingerprint));
            }
        }
        Ok(self.moved.get_or_insert(moved))
    }
}
