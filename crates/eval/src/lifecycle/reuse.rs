//! Loads the recordings that `--reuse` names.

use std::path::{Path, PathBuf};

use convene_trace::{event::Event, read::Recorded};

use crate::engine::Recording;

/// A missing or damaged trace only costs model calls, so it is a warning and not an error.
pub(super) fn load(traces: &[PathBuf], warnings: &mut Vec<String>) -> Recording {
    let mut found = Vec::new();
    for trace in traces {
        match Recorded::load(trace) {
            Ok(recorded) => {
                if let Some(first) = recorded.records.first()
                    && let Event::SessionStart(start) = &first.event
                {
                    found.push((first.ts, Recording::of_run(start, &recorded.records)));
                }
            }
            Err(error) => warnings.push(format!("nothing to reuse there: {error}")),
        }
    }
    // The newest reply to a request wins, because that run's later requests follow from it.
    found.sort_by_key(|(began, _)| *began);
    let mut all = Recording::default();
    found.into_iter().for_each(|(_, recording)| all.add_replies(recording));
    all
}

/// The files at or under `paths` that may be traces.
pub(super) fn traces(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().flat_map(|path| traces_at(&path)).collect()
}

fn traces_at(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let is_trace = |path: &PathBuf| {
        let name = path.to_string_lossy();
        path.is_file()
            && [".ndjson", ".jsonl"]
                .iter()
                .any(|ending| name.trim_end_matches(".gz").ends_with(ending))
    };
    let walk =
        ignore::WalkBuilder::new(path).standard_filters(false).sort_by_file_path(Path::cmp).build();
    walk.flatten().map(ignore::DirEntry::into_path).filter(is_trace).collect()
}
