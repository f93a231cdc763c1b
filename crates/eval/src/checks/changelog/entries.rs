//! Reads the entries of a changelog in Markdown, reStructuredText, AsciiDoc or plain text.

use pulldown_cmark::{Event, Parser, Tag};

use crate::{
    checks::{document::Lines, paths, pattern::pattern},
    version::Version,
};

/// The text under a heading that names a version.
pub(super) struct Entry {
    pub(super) file: String,
    pub(super) line: usize,
    pub(super) version: Version,
    /// The words of the heading that stand before the version, where a package may be named.
    pub(super) words_before: Vec<String>,
    pub(super) state: State,
}

/// The order is that of rising trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    Written,
    /// It has notes, and also a line that says that it is unreleased.
    Doubtful,
    /// A tool wrote the heading, and found no commit worth listing.
    Generated,
    Empty,
    Unreleased,
}

#[derive(Default)]
pub(super) struct Changelog {
    pub(super) entries: Vec<Entry>,
    /// The line of a heading such as `Unreleased` that has notes but no version.
    pub(super) unreleased: Option<usize>,
}

struct Heading<'a> {
    /// From 0.
    index: usize,
    text: &'a str,
    /// The number of its `#` or `=` signs, or else the character that underlines it.
    style: usize,
    /// Each version in it, with the words before that.
    versions: Vec<(Version, Vec<String>)>,
}

impl Changelog {
    pub(super) fn parse(file: &str, text: &str) -> Self {
        let lines = prose(file, text);
        let mut headings: Vec<Heading> =
            (0..lines.len()).filter_map(|at| marked(&lines, at)).collect();
        if headings.iter().all(|heading| heading.versions.is_empty()) {
            headings.extend((0..lines.len()).filter_map(|at| unmarked(&lines, at)));
            headings.sort_by_key(|heading| heading.index);
        }
        let mut changelog = Self::default();
        for (position, heading) in headings.iter().enumerate() {
            let is_pending = heading.versions.is_empty();
            if is_pending && (!changelog.entries.is_empty() || !is_unreleased(heading.text)) {
                continue;
            }
            let later = &headings[position + 1..];
            let end = later.iter().position(|next| next.starts_entry_after(heading));
            let (inner, next) = later.split_at(end.unwrap_or(later.len()));
            let body = heading.index + 1..next.first().map_or(lines.len(), |next| next.index);
            let is_subheading =
                |at: &usize| inner.iter().any(|it| it.index == *at && it.is_label());
            let said = body.clone().filter(|at| !is_subheading(at)).map(|at| lines[at]);
            let state = state(heading.text, said);
            if is_pending {
                let has_notes =
                    lines[body].iter().any(|line| !line.starts_with('#') && is_note(line));
                changelog.unreleased = has_notes.then_some(heading.index + 1);
            }
            for (version, words_before) in heading.versions.iter().cloned() {
                // A release that is the same as its last candidate has nothing more to say.
                let follows_candidate = next.first().and_then(|next| next.versions.first());
                let follows_candidate =
                    follows_candidate.is_some_and(|(it, _)| it.has_numbers_of(&version));
                let state =
                    if state == State::Empty && follows_candidate { State::Written } else { state };
                let (file, line) = (file.to_owned(), heading.index + 1);
                changelog.entries.push(Entry { file, line, version, words_before, state });
            }
        }
        changelog
    }
}

impl<'a> Heading<'a> {
    fn new(index: usize, text: &'a str, style: usize) -> Self {
        Self { index, text, style, versions: versions(text) }
    }

    /// A lower heading such as `Upgrade to zlib 1.3` is a part of the entry.
    fn starts_entry_after(&self, entry: &Heading) -> bool {
        self.versions.first().is_some_and(|(_, before)| {
            self.style == entry.style || before.iter().all(|word| is_filler(word))
        })
    }

    /// Whether it is one such as `Bug fixes`, which says nothing by itself.
    fn is_label(&self) -> bool {
        self.text.split_whitespace().count() <= 3
    }
}

/// The lines, with those of Markdown's fenced code and comments replaced.
fn prose<'a>(file: &str, text: &'a str) -> Vec<&'a str> {
    let mut lines: Vec<&str> = text.lines().collect();
    let is_markdown = matches!(paths::stem_and_extension(file).1, "md" | "mdx" | "markdown");
    if is_markdown && ["```", "~~~", "<!--"].iter().any(|start| text.contains(start)) {
        let numbers = Lines::of(text);
        for (event, span) in Parser::new(text).into_offset_iter() {
            let replacement = match event {
                Event::Start(Tag::CodeBlock(kind)) if kind.is_fenced() => "  code",
                Event::Start(Tag::HtmlBlock) if text[span.clone()].starts_with("<!--") => "",
                _ => continue,
            };
            let covered = numbers.at(span.start) - 1..numbers.at(span.end.saturating_sub(1));
            lines.get_mut(covered).unwrap_or_default().fill(replacement);
        }
    }
    lines
}

fn marked<'a>(lines: &[&'a str], at: usize) -> Option<Heading<'a>> {
    let line = lines[at].trim();
    if !line.contains(char::is_alphanumeric) {
        return None;
    }
    let text = line.trim_start_matches(['#', '=']);
    if text.len() < line.len() || line.starts_with("<h") {
        return Some(Heading::new(at, text, line.len() - text.len()));
    }
    let below = lines.get(at + 1)?.trim().as_bytes();
    let sign = below.first().filter(|sign| b"=-~^*+#\"".contains(sign))?;
    let is_underlined = below.len() >= 2 && below.iter().all(|other| other == sign);
    (is_underlined && !line.starts_with("- ")).then(|| Heading::new(at, line, usize::from(*sign)))
}

/// In a file with no marked headings, one is an unindented line with a version near its start.
fn unmarked<'a>(lines: &[&'a str], at: usize) -> Option<Heading<'a>> {
    let line = lines[at];
    if line.starts_with([' ', '\t']) || line.contains("]: ") || !line.contains('.') {
        return None;
    }
    let mut heading = Heading::new(at, line, 0);
    let is_item = line.starts_with("- ") || line.starts_with("* ");
    heading.versions.truncate(1);
    let (_, before) = heading.versions.first()?;
    let meaningful = before.iter().filter(|word| !is_filler(word)).count();
    (meaningful <= usize::from(!is_item)).then_some(heading)
}

fn versions(heading: &str) -> Vec<(Version, Vec<String>)> {
    let text = pattern!(r"https?:[^ )>]*|</?[a-z][^>]*>").replace_all(heading, " ");
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"._+-@/".contains(letter));
    let (mut versions, mut before) = (Vec::new(), Vec::new());
    for word in
        words.map(|word| word.trim_matches(['.', '_', '-', '/'])).filter(|it| !it.is_empty())
    {
        // The version may follow a name, as in `kite-1.2.0` and `@scope/kite@1.2.0`.
        let after_name = word.match_indices(['-', '@', '/']).map(|(at, _)| at + 1);
        let found = [0].into_iter().chain(after_name).find_map(|at| {
            let written = word[at..].split('/').next()?;
            let numbers = written.split('-').next().filter(|numbers| numbers.contains('.'));
            Some((at, numbers.and(Version::parse(written))?))
        });
        match found {
            Some((at, version)) => {
                before.extend((at > 0).then(|| word[..at - 1].to_owned()));
                versions.push((version, before.clone()));
            }
            None => before.push(word.to_owned()),
        }
    }
    versions
}

/// Whether a word is one that stands before a version without naming anything.
fn is_filler(word: &str) -> bool {
    const WORDS: &[&str] =
        &["version", "release", "released", "v", "changes", "noteworthy", "new", "in", "for"];
    !word.contains(char::is_alphabetic) || WORDS.iter().any(|it| word.eq_ignore_ascii_case(it))
}

fn is_unreleased(text: &str) -> bool {
    let marker = pattern!(
        r"(?i-u)\b(unreleased|not (yet )?released|to be released|tb[da]|yyyy)\b|\b(upcoming( release| version| changes)?|in (development|progress)|wip) *([(),.:*_\]-]|$)|[0-9]{4}-(xx|mm|[0-9]{2}-(xx|dd))|\?\?"
    );
    let without_links = text.split("](").next().unwrap_or(text);
    let after_link = text.split_once("](").and_then(|(_, rest)| rest.split_once(')'));
    marker.is_match(without_links) || after_link.is_some_and(|(_, rest)| marker.is_match(rest))
}

/// Whether a line says something, unlike a rule, a date, a link's target or a placeholder.
fn is_note(line: &str) -> bool {
    let no_note = pattern!(
        r"(?i)^((todo|wip)(:.*)?|((?-i:TODO|WIP)|tb[da]|none yet|nothing yet|unreleased|coming soon|release date)\b.*|released?:? [a-z ]{0,12}[0-9].{0,16})$"
    );
    let text = line.trim_matches(|letter: char| !letter.is_alphanumeric());
    let is_target = line.starts_with('[') && line.contains("]: ") || line.starts_with(".. _");
    text.contains(char::is_alphabetic)
        && !is_target
        && !line.starts_with("<a name")
        && !no_note.is_match(text)
}

fn state<'a>(heading: &str, body: impl Iterator<Item = &'a str>) -> State {
    let mut body = body.filter(|line| line.contains(char::is_alphanumeric)).peekable();
    let first = body.peek().copied().unwrap_or_default().trim();
    let is_item = first.starts_with("- ") || first.starts_with("* ");
    let says_unreleased = !is_item && is_unreleased(first);
    let has_date = pattern!("[0-9]{4}-[0-9]{2}-[0-9]{2}").is_match(heading);
    // A plain changelog may have the whole entry on one line.
    let words = heading.split_whitespace().filter(|it| it.chars().all(char::is_alphabetic));
    let has_notes = body.any(is_note) || words.count() >= 3;
    if is_unreleased(heading) || says_unreleased && !has_date && first.split(' ').count() <= 4 {
        State::Unreleased
    } else if !has_notes && heading.contains("/compare/") {
        State::Generated
    } else if !has_notes {
        State::Empty
    } else if says_unreleased && !is_note(first) {
        State::Doubtful
    } else {
        State::Written
    }
}

#[cfg(test)]
mod tests {
    use super::{State::*, *};

    fn state_of_1_2_3(text: &str) -> Option<State> {
        let entries = Changelog::parse("CHANGELOG.md", text).entries.into_iter();
        entries
            .filter(|it| Some(&it.version) == Version::parse("1.2.3").as_ref())
            .map(|it| it.state)
            .min()
    }

    #[test]
    fn an_entry_is_found_in_every_usual_style() {
        for heading in [
            "## [v1.2.3] - 2026-01-01",
            "## <small>[1.2.3](https://a.example/compare/v1.2.2...v1.2.3) (2026-01-01)</small>",
            "Version 1.2.3\n-------------\n\nReleased 2026-01-01",
            "1.2.3 / 2026-01-01\n===",
            "kite 1.2.3 (2026-01-01)\n~~~~~~~~~~",
            "== kite-1.2.3",
            "# @scope/kite@1.2.3",
            "**1.2.3**",
            "* Noteworthy changes in release 1.2.3 (2026-01-01)",
            "## 1.2.3\n### Upgrade zlib to 1.3.1",
        ] {
            assert_eq!(
                state_of_1_2_3(&format!("{heading}\n\n- A change.\n")),
                Some(Written),
                "{heading}"
            );
        }
    }

    #[test]
    fn a_mention_is_no_entry() {
        let text = "## 1.2.30\n## 1.2.3-rc.1\n- Towards 1.2.3\nNeeds zlib 1.2.3\n```\n# 1.2.3\n```\n\
            <!--\n## 1.2.3\n-->\n## [1.2.4](https://a.example/v1.2.3)\n[1.2.3]: https://a.example\n";
        assert_eq!(state_of_1_2_3(text), None);
    }

    #[test]
    fn an_entry_that_is_not_finished_says_why() {
        for (text, expected) in [
            ("## 1.2.3 (Unreleased)\n- A change.", Unreleased),
            ("## [1.2.3] - 2026-XX-XX\n- A change.", Unreleased),
            ("Version 1.2.3\n---\n\nUnreleased\n\n- A change.", Unreleased),
            ("## 1.2.3\n\n### Fixed\n\n- TODO\n\n## 1.2.2\n- A change.", Empty),
            ("## 1.2.3 (2026-01-01)\nUnreleased changes.\n\n- A change.", Doubtful),
            ("## 1.2.3\n- Free unreleased locks.", Written),
            ("## 1.2.3\n- Release the file lock.", Written),
            ("## 1.2.3\n- Todo items can be sorted.", Written),
            ("## 1.2.3 - Fix upcoming events\n- A change.", Written),
            ("## 1.2.3 (upcoming)\n- A change.", Unreleased),
            ("## 1.2.3\nReleased 2026-01-01", Empty),
            ("## 1.2.3\n## 1.2.3-rc.1\n- A change.", Written),
        ] {
            assert_eq!(state_of_1_2_3(text), Some(expected), "{text}");
        }
    }
}
