//! The versions of files that git holds, and that the working tree may not show.

use std::{collections::HashSet, ffi::OsStr, fmt, os::unix::ffi::OsStrExt, path::PathBuf};

use crate::{
    checks::repo::{Repo, SUBMODULE_MODE, blob_id},
    error::{Error, Result},
};

pub(super) struct Version {
    pub(super) path: PathBuf,
    pub(super) blob: String,
    /// The objects whose secrets are not new in this version: its parents', and the base's.
    pub(super) earlier: Vec<String>,
    pub(super) holder: Holder,
}

#[derive(Clone)]
pub(super) enum Holder {
    /// By its short id.
    Commit(String),
    Head,
    Index,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Commit(id) => write!(f, "added in commit {id} and removed since"),
            Self::Head => f.write_str("committed, though not in the working tree"),
            Self::Index => f.write_str("staged, though not in the working tree"),
        }
    }
}

const RAW: [&str; 4] = ["--raw", "-z", "--no-abbrev", "--no-renames"];

/// Those of each commit since the base, oldest first, or else of `HEAD`; and then of the index.
pub(super) fn versions(repo: &Repo) -> Result<Vec<Version>> {
    let pathspec = repo.pathspec();
    let raw = |args: &[&str]| repo.git.bytes([args, &RAW, &["--", &pathspec]].concat(), None);
    let mut versions = Vec::new();
    if let Some(base) = &repo.base {
        // A merge lists the files that differ from all its parents. No side branch is left out.
        let range = format!("{base}..HEAD");
        let log = ["log", "--format=%H", "--reverse", "--full-history", "--root", "-c", &range];
        versions = parse(&raw(&log)?, Holder::Head)?;
    } else if !repo.is_clean
        && repo.git.output(["rev-parse", "--verify", "-q", "HEAD"], None)?.status.success()
    {
        // Reversed, the diff's new side is what `HEAD` has.
        versions = parse(&raw(&["diff", "-R", "HEAD"])?, Holder::Head)?;
        versions.iter_mut().for_each(|version| version.earlier.clear());
    }
    if !repo.is_clean {
        versions.extend(parse(&raw(&["diff", "--cached"])?, Holder::Index)?);
    }

    let mut listed = HashSet::new();
    versions.retain(|version| listed.insert((version.path.clone(), version.blob.clone())));
    for version in &mut versions {
        let path = version.path.to_str().filter(|path| !path.contains('\n'));
        version
            .earlier
            .extend(repo.base.as_ref().zip(path).map(|(base, path)| format!("{base}:{path}")));
    }
    Ok(versions)
}

/// Reads commit ids, each followed by pairs of a header and a path. A header has a colon for each
/// parent, then the modes, the blobs and a status.
fn parse(raw: &[u8], mut holder: Holder) -> Result<Vec<Version>> {
    let mut versions = Vec::new();
    let mut fields = raw.split(|&byte| byte == 0);
    while let Some(field) = fields.next().map(<[u8]>::trim_ascii) {
        let parents = field.iter().take_while(|&&byte| byte == b':').count();
        if parents == 0 {
            if let Some(id) = field.get(..10) {
                holder = Holder::Commit(String::from_utf8_lossy(id).into());
            }
            continue;
        }
        let words: Vec<&[u8]> = field[parents..].split(|&byte| byte == b' ').collect();
        let (Some(path), true) = (fields.next(), words.len() == 2 * parents + 3) else {
            return Err(Error::new("git printed a list of changes that convene cannot read"));
        };
        let blob = |side: usize| {
            if words[side] == SUBMODULE_MODE { None } else { blob_id(words[parents + 1 + side]) }
        };
        versions.extend(blob(parents).map(|new| Version {
            path: OsStr::from_bytes(path).into(),
            blob: new,
            earlier: (0..parents).filter_map(blob).collect(),
            holder: holder.clone(),
        }));
    }
    Ok(versions)
}
