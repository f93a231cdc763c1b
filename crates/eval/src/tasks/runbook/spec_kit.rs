//! Reads spec-kit's `tasks.md`, whose tasks are `- [ ] T001 [P] [US1] title` under headings.
//!
//! Tasks run in the order of the file. Those marked `[P]` that follow each other under one heading
//! run side by side.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;

use super::{
    LineError,
    line::{Grammar, Line, LineKind, set_owner},
    markdown::dedent,
};
use crate::{
    config::front_matter::markdown_lines,
    error::{Context, Error, Result},
    tasks::graph::Draft,
};

struct Patterns {
    task: Regex,
    /// An item that may be meant as a task.
    item: Regex,
    aside: Regex,
    reference: Regex,
}

fn patterns() -> Result<&'static Patterns> {
    static PATTERNS: LazyLock<Result<Patterns>> = LazyLock::new(|| {
        let regex = |pattern| Regex::new(pattern).context("bad pattern");
        Ok(Patterns {
            task: regex(
                r"^\s*[-*+]\s+\[(?<mark>[ xX])\]\s+[*\[]*(?<id>T\d+(?:[a-z]|\.\d+)?)\b[*\]:.]*\s+(?<title>.*)",
            )?,
            item: regex(r"^(?:[-*+]\s+\[.?\]|(?:[-*+]|#+|\d+\.)\s+[*\[]*T\d)")?,
            aside: regex(
                r"(?i)\((?<key>depends on|depends|after|requires|blocked by|reviews):?\s+(?<list>T\d[^()]*)\)",
            )?,
            reference: regex(
                r"\b(?<first>T\d+(?:[a-z]|\.\d+)?)(?:\s*[-–]\s*(?<last>T\d+[a-z]?))?\b",
            )?,
        })
    });
    PATTERNS.as_ref().map_err(Error::clone)
}

pub(super) fn has_tasks(body: &str) -> bool {
    let is_task = |text| patterns().is_ok_and(|patterns| patterns.task.is_match(text));
    markdown_lines(body).any(|(text, is_literal)| !is_literal && is_task(text))
}

#[derive(Default)]
struct Reader {
    prose: String,
    drafts: Vec<Draft>,
    lines: Vec<usize>,
    /// Every task so far, ticked ones included.
    ids: Vec<String>,
    done: HashSet<String>,
    /// The headings above the current line, each with its level.
    headings: Vec<(usize, String)>,
    /// The tasks that the latest ones wait for, and those latest ones.
    before: Vec<String>,
    latest: Vec<String>,
    /// Whether another `[P]` task would run beside the latest ones.
    is_parallel: bool,
    section_has_tasks: bool,
    /// Whether an indented line belongs to a task, and whether that one is ticked.
    open: Option<bool>,
}

/// The prose, the tasks that are not ticked, and the line of each.
pub(super) fn read(
    grammar: &Grammar,
    body: &str,
    first_line: usize,
) -> Result<(String, Vec<Draft>, Vec<usize>), LineError> {
    let mut reader = Reader::default();
    for (number, (text, is_literal)) in (first_line..).zip(markdown_lines(body)) {
        let line = grammar.line(text);
        let taken = if is_literal { Ok(false) } else { reader.take(grammar, text, &line, number) };
        if !taken.map_err(|error| (number, error))? {
            reader.keep(text, &line);
        }
    }
    let Reader { prose, mut drafts, lines, done, .. } = reader;
    if drafts.is_empty() {
        return Err((
            first_line,
            Error::new("every task is ticked").hint("untick those that are to be done"),
        ));
    }
    for draft in &mut drafts {
        draft.depends_on.retain(|id| !done.contains(id));
        draft.detail = draft.detail.as_deref().map(str::trim_end).map(|detail| {
            let (section, own) = detail.split_once('\n').unwrap_or((detail, ""));
            format!("{}\n\n{section}", dedent(own))
        });
    }
    Ok((prose.trim().to_owned(), drafts, lines))
}

impl Reader {
    /// Returns whether the line was a task or one of its settings.
    fn take(
        &mut self,
        grammar: &Grammar,
        text: &str,
        line: &Line<'_>,
        number: usize,
    ) -> Result<bool> {
        let patterns = patterns()?;
        if let Some(found) = patterns.task.captures(text) {
            self.ids.push(found["id"].to_owned());
            (self.section_has_tasks, self.open) = (true, Some(&found["mark"] != " "));
            if &found["mark"] == " " {
                let draft = self.draft(grammar, &found["id"], &found["title"])?;
                self.drafts.push(draft);
                self.lines.push(number);
            } else {
                self.done.insert(found["id"].to_owned());
            }
            return Ok(true);
        }
        if let Some(level) = line.heading {
            self.headings.retain(|(above, _)| *above < level);
            self.headings.push((level, text.trim().trim_start_matches('#').trim().to_owned()));
            (self.is_parallel, self.section_has_tasks) = (false, false);
        }
        // Elsewhere such an item is advice, as in a checklist or a list of dependencies.
        let is_phase = |(level, title): &(usize, String)| *level == 2 && title.starts_with("Phase");
        let is_among_tasks = self.section_has_tasks || self.headings.iter().any(is_phase);
        let is_task = patterns.item.is_match(text)
            || (line.indent == 0
                && matches!(line.kind, LineKind::Task { .. } | LineKind::Owned(_)));
        if is_among_tasks && is_task {
            return Err(Error::new("this looks like a task, but not like the others")
                .hint("write it as `- [ ] T004 title`, or indent it under its task"));
        }
        let open = self.drafts.last_mut().filter(|_| self.open == Some(false) && line.indent > 0);
        match (open, &line.kind) {
            (Some(draft), LineKind::Owner(name)) => set_owner(draft, name).map(|()| true),
            (Some(draft), LineKind::Reviews(list)) => {
                draft.reviews.extend(references(list, &self.ids)?);
                Ok(true)
            }
            (Some(draft), LineKind::Dependencies(list)) => {
                draft.depends_on.extend(references(list, &self.ids)?);
                Ok(false)
            }
            _ => Ok(false),
        }
    }

    fn draft(&mut self, grammar: &Grammar, id: &str, title: &str) -> Result<Draft> {
        let is_parallel = title.contains("[P]");
        if !(is_parallel && self.is_parallel) {
            self.before = std::mem::take(&mut self.latest);
        }
        self.is_parallel = is_parallel;
        self.latest.push(id.to_owned());

        let mut draft =
            Draft { id: id.to_owned(), depends_on: self.before.clone(), ..Draft::default() };
        for aside in patterns()?.aside.captures_iter(title) {
            let is_review = aside["key"].eq_ignore_ascii_case("reviews");
            let list = if is_review { &mut draft.reviews } else { &mut draft.depends_on };
            list.extend(references(&aside["list"], &self.ids)?);
        }
        let headings = self.headings.iter().filter(|(level, _)| *level > 1);
        let section: Vec<_> = headings.map(|(_, title)| title.as_str()).collect();
        let section = if section.is_empty() {
            String::new()
        } else {
            format!("It is part of: {}", section.join(" / "))
        };
        draft.detail = Some(section + "\n");
        grammar.titled(draft, &title.replacen("[P]", "", 1))
    }

    /// Adds a line to the open task's detail, or else to the prose.
    fn keep(&mut self, text: &str, line: &Line<'_>) {
        self.open = self.open.filter(|_| line.indent > 0 || text.trim().is_empty());
        let kept = match (self.open, self.drafts.last_mut()) {
            (Some(true), _) => return,
            (Some(false), Some(draft)) => draft.detail.get_or_insert_default(),
            _ => &mut self.prose,
        };
        kept.extend([text.trim_end(), "\n"]);
    }
}

/// The tasks in `T001, T004-T006`. `ids` are those so far, in the order of the file.
fn references(list: &str, ids: &[String]) -> Result<Vec<String>> {
    let mut named = Vec::new();
    for found in patterns()?.reference.captures_iter(list) {
        let position = |id: &str| ids.iter().position(|known| known == id);
        let Some(last) = found.name("last") else {
            named.push(found["first"].to_owned());
            continue;
        };
        let range = position(&found["first"]).zip(position(last.as_str()));
        let range =
            range.and_then(|(first, last)| ids.get(first..=last)).filter(|ids| !ids.is_empty());
        named.extend_from_slice(range.ok_or_else(|| {
            Error::new(format_args!("`{}` is not a range of earlier tasks", &found[0]))
                .hint("list the tasks one by one")
        })?);
    }
    Ok(named)
}
