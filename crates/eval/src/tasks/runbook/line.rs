//! Classifies one line of a Markdown runbook.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    error::{Context, Error, Result},
    tasks::graph::Draft,
};

const NAME: &str = r"(?-i:\w(?:[\w.-]*\w)?)";
const SEPARATORS: [char; 6] = [' ', '\t', ':', '-', '–', '—'];

pub(super) struct Line<'a> {
    pub(super) indent: usize,
    /// The level, if it is a heading.
    pub(super) heading: Option<usize>,
    pub(super) is_bullet: bool,
    pub(super) kind: LineKind<'a>,
}

pub(super) enum LineKind<'a> {
    /// `Task 3: …`, which can be nothing but a task.
    Task {
        label: &'a str,
        rest: &'a str,
    },
    /// `3. …`, which may also be a step of one.
    Numbered {
        label: &'a str,
        rest: &'a str,
    },
    /// `- @owner: …`, which is a task in a list whose items have no labels.
    Owned(&'a str),
    /// `Step one: @owner …`, which looks like a task but has no label.
    Unlabelled,
    /// `Task 3 Add tests` as a heading or an item, which may be a task or a remark on one.
    Unclear,
    Dependencies(&'a str),
    Reviews(&'a str),
    Owner(&'a str),
    Other,
}

pub(super) struct Grammar {
    marker: Regex,
    task: Regex,
    unclear: Regex,
    misspelt_task: Regex,
    owned: Regex,
    reviews: Regex,
    numbered: Regex,
    dependencies: Regex,
    owner: Regex,
    reference: Regex,
    conjunction: Regex,
    owner_in_title: Regex,
    mention: Regex,
    dependencies_in_title: Regex,
    loose_dependency: Regex,
}

impl Grammar {
    pub(super) fn get() -> Result<&'static Self> {
        static GRAMMAR: LazyLock<Result<Grammar>> = LazyLock::new(Grammar::new);
        GRAMMAR.as_ref().map_err(Error::clone)
    }

    fn new() -> Result<Self> {
        let regex = |pattern: &str| Regex::new(&format!("(?i){pattern}")).context("bad pattern");
        let depends = r"depends[ _-]on|blocked[ _-]by|depends|dependencies|after";
        let owner = r"owner|assignee|assigned(?:[ _-]to)?";
        Ok(Self {
            marker: regex(
                r"^(?:(?<heading>#{1,6})\s+|(?<bullet>[-*+•]\s+(?:\[[ x]\]\s+)?))?[*_]*",
            )?,
            task: regex(&format!(
                r"^task(?:[\s_-]+#?|#|\B)(?<label>{NAME})[*_]*(?:\s*:|[.)](?:[\s*_]|$)|\s+[-–—]\s)[*_]*(?<rest>.*)"
            ))?,
            unclear: regex(r"^(?:task[\s_#-]*\d|(?-i:T)\d{3}\b)")?,
            owned: regex(&format!(r"^@{NAME}[*_]*(?::|\s+[-–—]\s)"))?,
            reviews: regex(r"^reviews(?:[*_]*\s*(?<colon>:)[*_]*|\s)\s*(?<list>.*)")?,
            misspelt_task: regex(&format!(
                r"^(?:(?:task[\s_#-]*)?\d+[.):]?\s*@{NAME}|@{NAME}(?::|\s+[-–—]\s))"
            ))?,
            numbered: regex(r"^(?<label>\d+(?:\.\d+)*)[.):][*_]*\s+(?:\[[ x]\]\s+)?(?<rest>.*)")?,
            dependencies: regex(&format!(
                r"^(?<key>{depends})(?:[*_]*\s*(?<colon>:)[*_]*|\s)\s*(?<list>.*)"
            ))?,
            owner: regex(&format!(r"^(?:{owner})[*_]*\s*:[*_]*\s*(?<name>.*)"))?,
            reference: regex(&format!(r"^(?:tasks?\s+)?#?(?<label>{NAME})$"))?,
            conjunction: regex(r"[,;&]|\band\b")?,
            owner_in_title: regex(&format!(
                r"^[*_]*@({NAME})[*_]*(?:[\s:]|$)|\((?:(?:{owner}):?\s*)?@({NAME})\)|\s[-–—]\s+(?:(?:{owner}):?\s*)?@({NAME})$"
            ))?,
            mention: regex(&format!(r"(?:^|[\s(])@{NAME}(?:[\s,:)]|\.?$)"))?,
            dependencies_in_title: regex(&format!(
                r"[(\[](?<inner>(?:{depends}|reviews)[\s:][^()\[\]]*)[)\]]"
            ))?,
            loose_dependency: regex(&format!(
                r"\b(?:{depends}|dependency|requires|needs|prerequisites?):?\s+(?:{})",
                r"tasks?[\s#-]*(?<task>\d\w*)|#?(?<number>\d+)(?:$|[.,;)\]](?:\s|$)|\s+(?:and|is)\b)"
            ))?,
        })
    }

    pub(super) fn line<'a>(&self, text: &'a str) -> Line<'a> {
        let blanks = text.chars().take_while(|letter| letter.is_whitespace());
        let indent = blanks.map(|blank| if blank == '\t' { 4 } else { 1 }).sum();
        let text = text.trim();
        let marker = self.marker.captures(text);
        let part = |name| marker.as_ref().and_then(|marker| marker.name(name));
        let heading = part("heading").map(|hashes| hashes.len());
        let content = &text[marker.as_ref().map_or(0, |marker| marker[0].len())..];
        let is_bullet = part("bullet").is_some();
        Line { indent, heading, is_bullet, kind: self.kind(content, heading.is_some(), is_bullet) }
    }

    fn kind<'a>(&self, content: &'a str, is_heading: bool, is_bullet: bool) -> LineKind<'a> {
        if let Some((label, rest)) = self.labelled_task(content) {
            return LineKind::Task { label, rest };
        }
        if let Some((_, [label, rest])) =
            self.numbered.captures(content).map(|found| found.extract())
        {
            return match self.labelled_task(rest.trim_start_matches(['*', '_'])) {
                Some((label, rest)) => LineKind::Task { label, rest },
                None => LineKind::Numbered { label, rest },
            };
        }
        if let Some(list) = self.dependency_list(content) {
            return LineKind::Dependencies(list);
        }
        if let Some(list) = self.review_list(content) {
            return LineKind::Reviews(list);
        }
        if let Some((_, [name])) = self.owner.captures(content).map(|found| found.extract()) {
            return LineKind::Owner(name);
        }
        match is_heading || is_bullet {
            _ if is_bullet && self.owned.is_match(content) => LineKind::Owned(content),
            _ if self.misspelt_task.is_match(content) => LineKind::Unclear,
            _ if is_heading && self.mention.is_match(content) => LineKind::Unlabelled,
            true if self.unclear.is_match(content) => LineKind::Unclear,
            true if self.names_an_owner(content) => LineKind::Unlabelled,
            _ if content.split_once(':').is_some_and(|(_, rest)| {
                self.names_an_owner(rest.trim_start_matches([' ', '*']))
            }) =>
            {
                LineKind::Unlabelled
            }
            _ => LineKind::Other,
        }
    }

    /// Reads `Task LABEL: rest`. `Task list: …` is an ordinary heading, so a word counts as a label
    /// only if an owner follows.
    fn labelled_task<'a>(&self, content: &'a str) -> Option<(&'a str, &'a str)> {
        let (_, [label, rest]) = self.task.captures(content)?.extract();
        let is_letter = label.chars().count() == 1 && !label.eq_ignore_ascii_case("s");
        let is_word = content.get(4..).is_some_and(|after| after.starts_with(' '))
            && self.names_an_owner(rest.trim());
        (is_letter || is_word || label.contains(|letter: char| letter.is_ascii_digit()))
            .then_some((label, rest))
    }

    /// Without a colon, `after` opens many a sentence, and counts only before labels.
    fn dependency_list<'a>(&self, content: &'a str) -> Option<&'a str> {
        let found = self.dependencies.captures(content)?;
        let list = found.name("list")?.as_str();
        let is_labels = || {
            let is_label = |id: &String| id.contains(|letter: char| letter.is_ascii_digit());
            self.references(list).is_ok_and(|ids| ids.iter().all(is_label))
                || self
                    .loose_dependency
                    .captures(content)
                    .is_some_and(|found| found.name("task").is_some())
        };
        let is_phrase = found["key"].contains([' ', '_', '-']);
        (found.name("colon").is_some() || is_phrase || is_labels()).then_some(list)
    }

    /// `Reviews` opens many a sentence, so it counts only before labels: numbers, or any after a colon.
    fn review_list<'a>(&self, content: &'a str) -> Option<&'a str> {
        let found = self.reviews.captures(content)?;
        let list = found.name("list")?.as_str();
        let is_number = |id: &String| id.contains(|letter: char| letter.is_ascii_digit());
        let ids = self.references(list).ok()?;
        (found.name("colon").is_some() || ids.iter().all(is_number)).then_some(list)
    }

    pub(super) fn names_an_owner(&self, title: &str) -> bool {
        self.owner_in_title.is_match(title)
    }

    /// Whether a sentence seems to name a dependency. A bare number must be a task's label.
    pub(super) fn hints_at_dependency(&self, text: &str, drafts: &[Draft]) -> bool {
        self.loose_dependency.captures_iter(text.trim()).any(|found| {
            found
                .name("number")
                .is_none_or(|number| drafts.iter().any(|draft| draft.id == number.as_str()))
        })
    }

    /// The labels in `task-1, task 2 and #3`.
    pub(super) fn references(&self, list: &str) -> Result<Vec<String>> {
        let list = list.trim_matches([' ', '.', '*', '_', '[', ']']).replace('`', "");
        if ["none", "nothing", "-", "n/a"].iter().any(|word| list.eq_ignore_ascii_case(word)) {
            return Ok(Vec::new());
        }
        let pieces = self.conjunction.split(&list).map(str::trim).filter(|piece| !piece.is_empty());
        let label = |piece| Some(self.reference.captures(piece)?["label"].to_owned());
        let labels: Option<Vec<String>> = pieces.map(label).collect();
        labels.filter(|labels| !labels.is_empty() && !list.ends_with(',')).ok_or_else(|| {
            Error::new("cannot tell which tasks this line names")
                .hint("list their labels on this line, as in `depends on: 1, 2`")
        })
    }

    /// Takes the owner and any `(after 1)` or `(reviews 1)` out of what follows a label.
    pub(super) fn draft(&self, label: &str, rest: &str) -> Result<Draft> {
        let mut draft = Draft { id: label.to_owned(), ..Draft::default() };
        let mut title = rest.trim().to_owned();
        for aside in self.dependencies_in_title.captures_iter(rest) {
            if let Some(list) = self.dependency_list(&aside["inner"]) {
                draft.depends_on.extend(self.references(list)?);
            } else if let Some(list) = self.review_list(&aside["inner"]) {
                draft.reviews.extend(self.references(list)?);
            } else {
                continue;
            }
            title = title.replace(&aside[0], "");
        }
        let draft = self.titled(draft, &title)?;
        if (draft.title.starts_with('@') || draft.owner.is_none())
            && self.mention.is_match(&draft.title)
        {
            return Err(Error::new(format_args!("cannot tell who owns task {label}"))
                .hint("put one `@owner` first, or `(@owner)` last; put any other @ in backticks"));
        }
        Ok(draft)
    }

    /// Gives a draft its title, and the owner that the title names.
    pub(super) fn titled(&self, mut draft: Draft, title: &str) -> Result<Draft> {
        let title = title.trim();
        for found in self.owner_in_title.captures_iter(title) {
            let (_, [name]) = found.extract();
            set_owner(&mut draft, name)?;
        }
        let title = self.owner_in_title.replace_all(title, " ");
        let title = title.trim_matches(SEPARATORS);
        let title = title.strip_prefix("** ").unwrap_or(title);
        // Bold may have opened before the label, or hold the whole title.
        let is_bold = title.matches("**").count() % 2 == 1
            || title.starts_with("**") && title.ends_with("**");
        draft.title = if is_bold { title.replace("**", "") } else { title.to_owned() };
        Ok(draft)
    }
}

pub(super) fn set_owner(draft: &mut Draft, name: &str) -> Result<()> {
    let name = name.trim_matches([' ', '*', '`']).trim_start_matches('@');
    if let Some(other) = draft.owner().filter(|other| !other.eq_ignore_ascii_case(name)) {
        let id = &draft.id;
        return Err(Error::new(format_args!("task {id} has two owners, {other} and {name}"))
            .hint("keep one, or split the task"));
    }
    draft.owner = Some(name.to_owned());
    Ok(())
}
