//! Finds where a file's front matter ends and its body begins.

use std::{ops::Range, path::Path};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::error::{Error, Result};

/// A Markdown file in its two parts. Lines count from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Document<'a> {
    /// What stands between the `---` lines, if they are there.
    pub(crate) front_matter: Option<&'a str>,
    /// The line that `front_matter` starts on.
    pub(crate) front_matter_line: usize,
    pub(crate) body: &'a str,
    /// The line that `body` starts on.
    pub(crate) body_line: usize,
}

/// Splits the text of `file`. Blank lines and comments may stand above the front matter.
pub(crate) fn split<'a>(text: &'a str, file: &Path) -> Result<Document<'a>> {
    let line_of = |rest: &str| text[..text.len() - rest.len()].matches('\n').count() + 1;
    let Some(front_matter) = after_opening_fence(text) else {
        return Ok(Document { front_matter: None, front_matter_line: 1, body: text, body_line: 1 });
    };
    let front_matter_line = line_of(front_matter);
    let mut length = 0;
    for line in front_matter.split_inclusive('\n') {
        if matches!(line.trim_end(), "---" | "...") {
            let body = &front_matter[length + line.len()..];
            let (front_matter, body_line) = (Some(&front_matter[..length]), line_of(body));
            return Ok(Document { front_matter, front_matter_line, body, body_line });
        }
        length += line.len();
    }
    let location = format!("{}:{}", file.display(), front_matter_line.saturating_sub(1).max(1));
    Err(Error::new(format_args!("{location}: the front matter that opens here never ends"))
        .hint("close it with a line that is only `---`"))
}

/// Splits a session or a runbook, which may be YAML from top to bottom. A file with no front matter
/// is YAML if its name says so, or if it is a runbook with a `tasks:` line outside any code block.
/// The text must be enough for a runbook, since a trace keeps no file name.
pub(crate) fn split_session<'a>(
    text: &'a str,
    file: &Path,
    is_runbook: bool,
) -> Result<Document<'a>> {
    let document = split(text, file);
    let is_fenced = document.as_ref().is_ok_and(|document| document.front_matter.is_some());
    let has_tasks =
        || markdown_lines(text).any(|(line, is_literal)| !is_literal && line.starts_with("tasks:"));
    if !is_fenced && (has_yaml_name(file) || is_runbook && has_tasks()) {
        let front_matter = Some(text);
        return Ok(Document { front_matter, front_matter_line: 1, body: "", body_line: 1 });
    }
    document
}

pub(crate) fn has_yaml_name(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "yaml" || end == "yml")
}

/// Each line, and whether it is fenced code or a comment, where nothing counts as a task or a key.
pub(crate) fn markdown_lines(body: &str) -> impl Iterator<Item = (&str, bool)> {
    let literal = Parser::new(body).into_offset_iter().filter_map(|(event, range)| match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => Some(range),
        Event::Start(Tag::HtmlBlock) if body[range.clone()].trim_start().starts_with("<!--") => {
            Some(range)
        }
        _ => None,
    });
    let mut literal = literal.collect::<Vec<Range<usize>>>().into_iter().peekable();
    let mut start = 0;
    body.split_inclusive('\n').map(move |line| {
        let first_letter = start + line.len() - line.trim_start().len();
        start += line.len();
        while literal.next_if(|range| range.end <= first_letter).is_some() {}
        (line, literal.peek().is_some_and(|range| range.contains(&first_letter)))
    })
}

fn after_opening_fence(text: &str) -> Option<&str> {
    let mut rest = text;
    let mut under_heading = false;
    loop {
        rest = rest.trim_start();
        if let Some(comment) = rest.strip_prefix("<!--") {
            rest = comment.split_once("-->")?.1;
            continue;
        }
        let (line, below) = rest.split_once('\n')?;
        if line.trim_end() == "---" {
            // Under a `#` line, which may be a heading, `---` may be a rule in the prose.
            return (!under_heading || opens_with_key(below)).then_some(below);
        }
        if !line.starts_with('#') && !line.starts_with("//") {
            return None;
        }
        under_heading = true;
        rest = below;
    }
}

fn opens_with_key(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
    first.and_then(|line| line.split_once(':')).is_some_and(|(key, _)| {
        key.starts_with(|first: char| first.is_ascii_lowercase())
            && key.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str) -> (Option<&str>, usize, &str, usize) {
        let document = split(text, Path::new("a.md")).unwrap();
        (document.front_matter, document.front_matter_line, document.body, document.body_line)
    }

    #[test]
    fn front_matter_is_found_below_comments_and_ends_at_the_first_fence() {
        assert_eq!(parts("---\na: 1\n---\nx\n---\n"), (Some("a: 1\n"), 2, "x\n---\n", 4));
        assert_eq!(parts("\n<!-- a\nb -->\n# c\n--- \na: 1\n---"), (Some("a: 1\n"), 6, "", 7));
    }

    #[test]
    fn a_rule_in_prose_opens_nothing() {
        for text in ["# Title\n\n---\nNote: this\n---\n", "Text\n---\na: 1\n---\n", ""] {
            assert_eq!(parts(text), (None, 1, text, 1));
        }
    }

    #[test]
    fn unclosed_front_matter_is_an_error() {
        let error = split("\n---\ntools: Read\nText\n", Path::new("a.md")).unwrap_err();
        assert_eq!(error.message, "a.md:2: the front matter that opens here never ends");
    }
}
