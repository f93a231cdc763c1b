//! Finds the tasks in a Markdown runbook, and what belongs to each.

use super::{
    LineError,
    line::{Grammar, Line, LineKind, set_owner},
    spec_kit,
};
use crate::{
    config::front_matter::markdown_lines,
    error::{Error, Result},
    tasks::graph::Draft,
};

const AS_PROSE: &str = "write its items as `Task N: …`, or give them bullets for numbers";

#[derive(Default)]
pub(super) struct ParsedBody {
    pub(super) prose: String,
    pub(super) drafts: Vec<Draft>,
    /// The line of each draft.
    pub(super) lines: Vec<usize>,
    open: Option<Scope>,
    follows_blank: bool,
    /// The latest task is an item of a bulleted list.
    is_in_list: bool,
    /// There are tasks, and all are numbered items with no owner, as any list of prose might be.
    has_only_bare_numbers: bool,
    /// Some task is written as `Task N:`.
    has_named_tasks: bool,
    /// The tasks are bullets with no labels, and so are numbered by their position.
    is_by_position: bool,
    /// The titles and the lines of detail, each with its number.
    sentences: Vec<(usize, String)>,
}

/// Which of the following lines belong to the latest task.
#[derive(Clone, Copy)]
enum Scope {
    /// To the next heading of this level or above.
    Heading(usize),
    /// Over what is indented further than this, or follows with no blank line.
    Item(usize),
}

pub(super) fn read(body: &str, first_line: usize) -> Result<ParsedBody, LineError> {
    let grammar = Grammar::get().map_err(|error| (first_line, error))?;
    // A control character, such as a colour code copied from a terminal, could hide a task.
    let has_control =
        |text: &str| text.trim_end().contains(|letter: char| letter.is_control() && letter != '\t');
    if let Some(offset) = markdown_lines(body).position(|(text, _)| has_control(text)) {
        let error = Error::new("this line holds a control character").hint("remove it");
        return Err((first_line + offset, error));
    }
    let mut parsed = ParsedBody::default();
    if spec_kit::has_tasks(body) {
        (parsed.prose, parsed.drafts, parsed.lines) = spec_kit::read(grammar, body, first_line)?;
        return Ok(parsed);
    }
    for (number, (text, is_literal)) in (first_line..).zip(markdown_lines(body)) {
        let mut line = grammar.line(text);
        if is_literal {
            (line.heading, line.kind) = (None, LineKind::Other);
        }
        parsed.take(grammar, text, &line, number).map_err(|error| (number, error))?;
        parsed.follows_blank = text.trim().is_empty();
        if !is_literal && parsed.open.is_some() && matches!(line.kind, LineKind::Other) {
            parsed.sentences.push((number, text.to_owned()));
        }
    }
    let is_loose = |(_, text): &&(_, String)| grammar.hints_at_dependency(text, &parsed.drafts);
    if let Some((number, _)) = parsed.sentences.iter().find(is_loose) {
        let error = Error::new("this line seems to name a dependency")
            .hint("give it a line of its own, as in `depends on: 1`, or reword it");
        return Err((*number, error));
    }
    parsed.prose = parsed.prose.trim().to_owned();
    for detail in parsed.drafts.iter_mut().filter_map(|draft| draft.detail.as_mut()) {
        *detail = dedent(detail);
    }
    Ok(parsed)
}

/// Refuses a task in the body of a file whose front matter has the tasks, since it would be left
/// out.
pub(super) fn refuse_tasks(body: &str, first_line: usize) -> Result<(), LineError> {
    let grammar = Grammar::get().map_err(|error| (first_line, error))?;
    let is_task = |(text, is_literal): (&str, bool)| match grammar.line(text).kind {
        _ if is_literal => false,
        _ if spec_kit::has_tasks(text) => true,
        LineKind::Task { .. } => true,
        LineKind::Numbered { rest, .. } => grammar.names_an_owner(rest),
        _ => false,
    };
    match markdown_lines(body).position(is_task) {
        None => Ok(()),
        Some(offset) => Err((
            first_line + offset,
            Error::new("there is a task here, and there are tasks in the front matter")
                .hint("keep all tasks in one of the two"),
        )),
    }
}

impl ParsedBody {
    fn take(
        &mut self,
        grammar: &Grammar,
        text: &str,
        line: &Line<'_>,
        number: usize,
    ) -> Result<()> {
        let is_nested = matches!(self.open, Some(Scope::Item(indent)) if line.indent > indent + 1);
        let under_heading = match self.open {
            Some(Scope::Heading(level)) => line.heading.is_none_or(|own| own > level),
            _ => false,
        };
        let is_inside = is_nested || under_heading;
        let is_sibling = line.is_bullet
            && self.is_in_list
            && matches!(self.open, Some(Scope::Item(indent)) if line.indent == indent);
        match line.kind {
            LineKind::Owned(_) if self.is_by_position && is_nested => Err(self.task_or_step()),
            LineKind::Owned(rest) if self.is_by_position || self.drafts.is_empty() => {
                self.is_by_position = true;
                self.begin(grammar.draft(&(self.drafts.len() + 1).to_string(), rest)?, line, number)
            }
            LineKind::Task { .. } | LineKind::Numbered { .. }
                if self.is_by_position && !is_nested =>
            {
                Err(Error::new("this has a label, and the tasks above have none")
                    .hint("give every task a label or none, and give a list of prose bullets"))
            }
            LineKind::Task { .. } if is_nested => Err(self.task_or_step()),
            LineKind::Task { .. } if self.open.is_none() && self.has_only_bare_numbers => {
                Err(Error::new("cannot tell whether the numbered list above holds tasks too")
                    .hint(AS_PROSE))
            }
            LineKind::Task { label, rest } => self.begin(grammar.draft(label, rest)?, line, number),
            LineKind::Numbered { label, rest } => match grammar.names_an_owner(rest) {
                true if is_nested => Err(self.task_or_step()),
                false if is_nested || under_heading && line.indent > 1 => self.keep(text, line),
                false if under_heading => Err(self.task_or_step()),
                false if self.open.is_none() && self.has_named_tasks => {
                    Err(Error::new("cannot tell whether this numbered list holds tasks too")
                        .hint(AS_PROSE))
                }
                _ => self.begin(grammar.draft(label, rest)?, line, number),
            },
            LineKind::Owned(_) | LineKind::Unlabelled | LineKind::Unclear
                if !is_inside || line.heading.is_some() =>
            {
                Err(Error::new("this looks like a task, but its label is missing or unclear")
                    .hint("begin it with a number and a colon, as in `Task 4:`"))
            }
            LineKind::Reviews(list) if self.open.is_some() => {
                self.latest("a review")?.reviews.extend(grammar.references(list)?);
                Ok(())
            }
            LineKind::Dependencies(list) => {
                self.latest("a dependency")?.depends_on.extend(grammar.references(list)?);
                Ok(())
            }
            LineKind::Owner(name) if self.open.is_some() => {
                set_owner(self.latest("an owner")?, name)
            }
            LineKind::Owner(name) if name.starts_with('@') && !self.drafts.is_empty() => {
                self.latest("an owner").map(drop)
            }
            _ if is_sibling => Err(self.task_or_step()),
            _ => self.keep(text, line),
        }
    }

    fn begin(&mut self, draft: Draft, line: &Line<'_>, number: usize) -> Result<()> {
        self.open = Some(line.heading.map_or(Scope::Item(line.indent), Scope::Heading));
        self.is_in_list = line.is_bullet;
        self.has_only_bare_numbers = (self.has_only_bare_numbers || self.drafts.is_empty())
            && matches!(line.kind, LineKind::Numbered { .. })
            && draft.owner.is_none();
        self.has_named_tasks |= matches!(line.kind, LineKind::Task { .. });
        self.sentences.push((number, draft.title.clone()));
        self.drafts.push(draft);
        self.lines.push(number);
        Ok(())
    }

    /// Adds a line to the open task's detail, or else to the prose.
    fn keep(&mut self, text: &str, line: &Line<'_>) -> Result<()> {
        self.open = self.open.filter(|scope| match (*scope, line.heading) {
            (Scope::Heading(level), own) => own.is_none_or(|own| own > level),
            (Scope::Item(_), Some(_)) => false,
            (Scope::Item(indent), None) => {
                text.trim().is_empty() || line.indent > indent || !self.follows_blank
            }
        });
        let kept = match self.open.and(self.drafts.last_mut()) {
            Some(draft) => draft.detail.get_or_insert_default(),
            None => &mut self.prose,
        };
        kept.extend([text.trim_end(), "\n"]);
        Ok(())
    }

    fn latest(&mut self, what: &str) -> Result<&mut Draft> {
        self.open.and(self.drafts.last_mut()).ok_or_else(|| {
            Error::new(format_args!("this names {what}, but it is under no task"))
                .hint("put it directly below its task, or reword it")
        })
    }

    fn task_or_step(&self) -> Error {
        let above = self.drafts.last().map_or("", |draft| &draft.id);
        Error::new(format_args!("cannot tell whether this is a task, or a step of task {above}"))
            .hint(
                "write a task unindented, as `Task N: …`; indent a step, and give it no label or \
                 @owner",
            )
    }
}

pub(super) fn dedent(text: &str) -> String {
    let margin = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let least = text.lines().filter(|line| !line.is_empty()).map(margin).min().unwrap_or(0);
    text.lines().map(|line| line.get(least..).unwrap_or_default()).collect::<Vec<_>>().join("\n")
}
