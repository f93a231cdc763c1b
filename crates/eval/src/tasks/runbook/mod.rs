//! A task graph that a person wrote, in YAML front matter or in Markdown.

mod front;
mod line;
mod markdown;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use convene_trace::event::{Plan, PlannedTask};

use super::graph::{Draft, Flaw, Team, validate};
use crate::{
    config::SourceFile,
    error::{Context, Error, Result},
    text::{self, Document},
};

/// A runbook that has been read, and not yet held against a team.
#[derive(Debug)]
pub(crate) struct Runbook {
    file: PathBuf,
    /// All that it says outside its tasks.
    prose: String,
    drafts: Vec<Draft>,
    source: Source,
}

#[derive(Debug)]
enum Source {
    /// The YAML, below as many blank lines as put it where it is in the file.
    FrontMatter(String),
    /// The line of each task.
    Markdown(Vec<usize>),
}

/// An error, and the line that it is on.
type Misread = (usize, Error);

impl Runbook {
    /// Reads the whole `text` of a file. `file` only names it in errors.
    pub(crate) fn parse(text: &str, file: &Path) -> Result<Self> {
        let document = split(text, file)?;
        let located = |(line, error)| locate(error, file, Some(line));
        let body = document.body;
        let yaml =
            "\n".repeat(document.front_line.saturating_sub(1)) + document.front.unwrap_or_default();
        let (prose, drafts, source) = match front::tasks(&yaml).map_err(located)? {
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

    /// The owners that a file names, in order, each with the line of its first task.
    pub(crate) fn owners_in(file: &SourceFile) -> Result<Vec<(String, Option<usize>)>> {
        let runbook = Self::parse(&file.text, &file.path)?;
        let mut owners: Vec<(String, _)> = Vec::new();
        for (place, draft) in runbook.drafts.iter().enumerate() {
            let is_new = |owner: &&str| !owners.iter().any(|it| it.0.eq_ignore_ascii_case(owner));
            if let Some(owner) = draft.owner().filter(is_new) {
                owners.push((owner.to_owned(), runbook.line_of(place)));
            }
        }
        Ok(owners)
    }

    /// Its tasks as the first version of a plan, unless `team` cannot carry them out.
    pub(crate) fn plan(&self, team: &Team) -> Result<Plan> {
        let tasks = validate(&self.drafts, team)
            .map_err(|Flaw { place, error }| locate(error, &self.file, self.line_of(place)))?;
        Ok(Plan::new(1, self.prose.clone(), tasks))
    }

    fn line_of(&self, place: usize) -> Option<usize> {
        match &self.source {
            Source::FrontMatter(yaml) => front::line_of_task(yaml, place),
            Source::Markdown(lines) => lines.get(place).copied(),
        }
    }
}

/// A runbook may be YAML from top to bottom. Its text says so, since a trace keeps no file name.
fn split<'a>(text: &'a str, file: &Path) -> Result<Document<'a>> {
    let document = text::split(text, file);
    let is_fenced = document.as_ref().is_ok_and(|document| document.front.is_some());
    if !is_fenced && text.lines().any(|line| line.starts_with("tasks:")) {
        return Ok(Document { front: Some(text), front_line: 1, body: "", body_line: 1 });
    }
    document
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
