//! Which traces a verb reads, and what is said about reading them.

use std::path::{Path, PathBuf};

use convene_trace::read::{ReadError, Skipped};

use crate::{
    cli::console,
    error::{Context, Error, Result},
};

#[derive(clap::Args)]
#[group(required = true)]
pub(super) struct Files {
    /// Traces to read; `-` is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A trace, or a quoted glob of traces; may be repeated
    #[arg(long = "file", value_name = "FILE")]
    flagged: Vec<PathBuf>,
}

impl Files {
    pub(super) fn paths(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for given in self.files.iter().chain(&self.flagged) {
            paths.extend(expand(given)?);
        }
        Ok(paths)
    }
}

/// The files that `given` stands for: itself, unless it is a glob and no file has that name.
fn expand(given: &Path) -> Result<Vec<PathBuf>> {
    let is_glob = |text: &str| text.contains(['*', '?', '[', '{']);
    let Some(pattern) = given.to_str().filter(|text| is_glob(text) && !given.exists()) else {
        return Ok(vec![given.to_owned()]);
    };
    let base: PathBuf = given.iter().take_while(|part| !is_glob(&part.to_string_lossy())).collect();
    let rest = given.strip_prefix(&base).unwrap_or(given);
    let glob = globset::GlobBuilder::new(&rest.to_string_lossy())
        .literal_separator(true)
        .build()
        .context(format_args!("cannot read {pattern}"))?
        .compile_matcher();
    let root = Path::new(".").join(&base);
    let mut found: Vec<_> = ignore::WalkBuilder::new(&root)
        .standard_filters(false)
        .max_depth((!pattern.contains("**")).then(|| rest.iter().count()))
        .build()
        .flatten()
        .filter_map(|entry| {
            let below = entry.path().strip_prefix(&root).ok()?;
            (glob.is_match(below) && entry.path().is_file()).then(|| base.join(below))
        })
        .collect();
    found.sort();
    if found.is_empty() {
        return Err(Error::new(format_args!("no file matches {pattern}")));
    }
    Ok(found)
}

pub(super) fn warn_skipped(name: &Path, skipped: &Skipped) {
    if skipped.count() > 0 {
        console::warning(&format!("{}: {skipped}", name.display()));
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        error.hint().into_iter().fold(Self::new(&error), Self::hint)
    }
}
