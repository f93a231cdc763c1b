//! A task graph that a person wrote, in YAML front matter or in Markdown.

mod line;
mod markdown;
mod spec_kit;
#[cfg(test)]
mod tests;
mod yaml_tasks;

use std::path::{Path, PathBuf};

use convene_trace::event::{Mode, Plan, PlannedTask};

use super::graph::{Draft, Flaw, Team, validate};
use crate::{
    config::{
        LoadedSettings, RunOptions, Settings, Setup, SourceFile, front_matter::split_session,
    },
    env::Env,
    error::{Context, Error, Result},
};

/// The team of a runbook that names nobody.
const DEFAULT_OWNER: &str = "developer";

/// A parsed runbook, not yet validated against a team.
#[derive(Debug)]
pub(crate) struct Runbook {
    file: PathBuf,
    /// The text outside the tasks.
    prose: String,
    drafts: Vec<Draft>,
    source: Source,
}

#[derive(Debug)]
enum Source {
    /// The YAML, padded with blank lines so that its line numbers are the file's.
    FrontMatter(String),
    /// The line of each task.
    Markdown(Vec<usize>),
}

/// An error, and the line that it is on.
type LineError = (usize, Error);

impl Runbook {
    /// Reads the whole `text` of a file. `file` only names it in errors.
    pub(crate) fn parse(text: &str, file: &Path) -> Result<Self> {
        let document = split_session(text, file, true)?;
        let located = |(line, error)| locate(error, file, Some(line));
        let body = document.body;
        let yaml = "\n".repeat(document.front_matter_line.saturating_sub(1))
            + document.front_matter.unwrap_or_default();
        let (prose, drafts, source) = match yaml_tasks::tasks(&yaml).map_err(located)? {
            Some(drafts) => {
                markdown::refuse_tasks(body, document.body_line).map_err(located)?;
                (body.trim().to_owned(), drafts, Source::FrontMatter(yaml))
            }
            None => {
                let read = markdown::read(body, document.body_line).map_err(located)?;
                (read.prose, read.drafts, Source::Markdown(read.lines))
            }
        };
        if drafts.is_empty() {
            return Err(Error::new(format_args!("{} has no tasks", file.display())).hint(
                "write each as `- Task 1: @owner - What to do`, or list them under `tasks:` in the \
                 front matter",
            ));
        }
        Ok(Self { file: file.to_owned(), prose, drafts, source })
    }

    /// Whether a file has tasks, or a line that [`Self::parse`] refuses as one.
    pub(crate) fn has_tasks(text: &str) -> bool {
        split_session(text, Path::new(""), true).is_ok_and(|document| {
            let listed = yaml_tasks::tasks(document.front_matter.unwrap_or_default());
            matches!(listed, Ok(Some(_)))
                || markdown::read(document.body, 1).map_or(true, |read| !read.drafts.is_empty())
        })
    }

    /// The owners that a file names, in order, each with the line of its first task.
    fn owners_in(file: &SourceFile) -> Result<Vec<(String, Option<usize>)>> {
        let runbook = Self::parse(&file.text, &file.path)?;
        let mut owners: Vec<(String, _)> = Vec::new();
        for (place, draft) in runbook.drafts.iter().enumerate() {
            let is_new =
                |owner: &&str| !owners.iter().any(|(known, _)| known.eq_ignore_ascii_case(owner));
            if let Some(owner) = draft.owner().filter(is_new) {
                owners.push((owner.to_owned(), runbook.line_of(place)));
            }
        }
        Ok(owners)
    }

    /// The tasks as the first version of a plan, or an error if `team` cannot carry them out.
    pub(crate) fn plan(&self, team: &Team) -> Result<Plan> {
        let tasks = validate(&self.drafts, team)
            .map_err(|Flaw { place, error }| locate(error, &self.file, self.line_of(place)))?;
        Ok(Plan::new(1, self.prose.clone(), tasks))
    }

    fn line_of(&self, place: usize) -> Option<usize> {
        match &self.source {
            Source::FrontMatter(yaml) => yaml_tasks::line_of_task(yaml, place),
            Source::Markdown(lines) => lines.get(place).copied(),
        }
    }
}

/// Prepares a run of the runbook that `settings` name, with its owners as the default team.
pub(crate) fn prepare(settings: Settings, reports: &mut RunOptions, env: &Env) -> Result<Setup> {
    let mut loaded = LoadedSettings::read(Mode::Runbook, settings, reports, env)?;
    if let Some(file) = &loaded.source {
        let mut owners = Runbook::owners_in(file)?;
        if owners.is_empty() {
            owners.push((DEFAULT_OWNER.to_owned(), None));
        }
        loaded.default_participants(owners, env);
    }
    loaded.prepare(env)
}

fn locate(mut error: Error, file: &Path, line: Option<usize>) -> Error {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    error.message = format!("{}{line}: {}", file.display(), error.message);
    error
}

/// A runbook that reads back as these tasks. Front matter holds any title and detail as it is.
pub(crate) fn export(prose: &str, tasks: &[PlannedTask]) -> Result<String> {
    let tasks = serde_yaml::to_string(tasks).context("cannot write the tasks")?;
    let prose = match markdown::refuse_tasks(prose, 1) {
        Ok(()) => prose.to_owned(),
        // As a quotation, it no longer reads as a second list of tasks.
        Err(_) => prose.lines().map(|line| format!("> {line}\n")).collect(),
    };
    Ok(format!("---\nmode: runbook\ntasks:\n{tasks}---\n\n{prose}").trim_end().to_owned() + "\n")
}
