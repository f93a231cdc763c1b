//! Loads the recordings that `--reuse` names, and the findings of `--previous`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use convene_trace::{
    event::{CodeFinding, Event, Member, Mode, Record},
    read::Recorded,
    state::Findings,
};

use crate::{
    engine::Recording,
    error::{Error, Result},
    text,
};

/// A missing or damaged trace only costs model calls, so it is a warning and not an error.
///
/// Also returns the version of the prompts in the newest trace of a mode with tasks.
pub(super) fn load(traces: &[PathBuf], warnings: &mut Vec<String>) -> (Recording, Option<u32>) {
    let mut found = Vec::new();
    for trace in traces {
        if trace.metadata().is_ok_and(|found| text::is_pipe_or_device(&found))
            && !text::is_named_pipe(trace)
        {
            warnings.push(format!("nothing to reuse there: {}", text::not_a_file(trace).message));
            continue;
        }
        match Recorded::load(trace) {
            Ok(recorded) => {
                if let Some(first) = recorded.records.first()
                    && let Event::SessionStart(start) = &first.event
                {
                    let prompts = start.work.as_ref().map(|work| work.prompt_version);
                    found.push((first.ts, prompts, Recording::of_run(start, &recorded.records)));
                }
            }
            Err(error) => warnings.push(format!("nothing to reuse there: {error}")),
        }
    }
    // The newest reply to a request wins, because that run's later requests follow from it.
    found.sort_by_key(|(began, ..)| *began);
    let prompts = found.iter().rev().find_map(|(_, prompts, _)| *prompts);
    let mut all = Recording::default();
    found.into_iter().for_each(|(.., recording)| all.add_replies(recording));
    (all, prompts)
}

/// What the previous run left open, waived or dismissed. In a folder that is the newest run of the same team,
/// or else the newest facilitated run.
///
/// A first push has no previous run. But a trace that cannot be read may hold a blocker, so that
/// is an error.
pub(super) fn open_findings(
    path: &Path,
    roster: &[Member],
    warnings: &mut Vec<String>,
) -> Result<Vec<CodeFinding>> {
    let team = |roster: &[Member]| -> BTreeSet<_> {
        roster.iter().map(|member| member.name.clone()).collect()
    };
    let mut newest: Option<(_, _, Vec<Record>)> = None;
    for trace in traces_at(path).into_iter().filter(|trace| trace.exists()) {
        let recorded = Recorded::load(&trace).map_err(|error| {
            Error::new(format_args!("--previous cannot be read: {error}"))
                .hint("remove that file to review without its findings")
        })?;
        let Some(first) = recorded.records.first() else { continue };
        let Event::SessionStart(start) = &first.event else { continue };
        let rank = (team(&start.roster) == team(roster), first.ts);
        if start.mode == Mode::Facilitate && newest.as_ref().is_none_or(|(best, ..)| rank > *best) {
            newest = Some((rank, trace, recorded.records));
        }
    }
    let Some((_, trace, records)) = newest else {
        warnings.push(format!("{} holds no earlier run, so no finding is carried", path.display()));
        return Ok(Vec::new());
    };
    if !records.last().is_some_and(|last| matches!(last.event, Event::Summary(_))) {
        warnings.push(format!(
            "{} ends before its run did, so only the findings up to there are carried",
            trace.display()
        ));
    }
    let mut findings = Findings::default();
    records.iter().for_each(|record| _ = findings.apply(&record.event));
    Ok(findings.depending_on_tree().cloned().collect())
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
