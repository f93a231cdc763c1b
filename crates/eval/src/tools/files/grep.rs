//! Grep. It searches the real text, so that a committed credential can be found, and shows the
//! clean text of the same lines.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use globset::GlobMatcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::types::{Types, TypesBuilder};

use super::{
    PathAccess, Stop,
    disk::{self, LARGEST_FILE},
    list::{matcher, search_start, walk},
    read::clean_text,
};
use crate::{
    config::Tool,
    text,
    tools::{
        call::{Arguments, Outcome, Refusal},
        clip::{self, Page},
    },
};

const DEFAULT_ENTRIES: usize = 250;
const MAX_CONTEXT: usize = 200;
const NAMED_FILES: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Files,
    Content,
    Count,
}

#[derive(PartialEq)]
enum Kind {
    Text,
    Binary,
}

pub(in crate::tools) fn grep(
    access: &PathAccess,
    arguments: &Arguments,
    stop: &Stop,
) -> Result<Outcome, Refusal> {
    let mode = match arguments.option("output_mode")? {
        None | Some("files_with_matches") => Mode::Files,
        Some("content") => Mode::Content,
        Some("count") => Mode::Count,
        Some(_) => {
            return Err(Refusal::error(
                "`output_mode` must be files_with_matches, content or count",
            ));
        }
    };
    let (pattern, mut searcher) = searcher(arguments, mode)?;
    let filter = Filter::new(arguments)?;
    let start = search_start(access, arguments.option("path")?.unwrap_or("."))?;
    let mut listing = Listing::new(arguments)?;
    for path in walk(access, Tool::Grep, &start, None, stop) {
        if path.is_symlink() || path != start && !filter.admits(&path, &[&start, &access.cwd]) {
            continue;
        }
        let mut hits = Hits { mode, stop, count: 0, lines: Vec::new(), skip: &mut listing.skip };
        let Ok(kind) = search(&mut searcher, &pattern, &path, &mut hits) else {
            listing.unsearched.push(access.show(&path));
            continue;
        };
        let Hits { count, lines, .. } = hits;
        match mode {
            _ if count == 0 => {}
            _ if kind == Kind::Binary => listing.binary.push(access.show(&path)),
            Mode::Files => listing.add_file(&access.show(&path)),
            Mode::Count => listing.add_file(&format!("{}:{count}", access.show(&path))),
            Mode::Content => listing.add_lines(access, path, &lines),
        }
        if listing.has_more || stop.requested() {
            break;
        }
    }
    Ok(listing.finish())
}

/// A file of ordinary size is decoded as Read would decode it, and a larger one is streamed. A
/// binary one is searched too, since one NUL in a comment makes any source file look like one.
fn search(
    searcher: &mut Searcher,
    pattern: &RegexMatcher,
    path: &Path,
    hits: &mut Hits<'_>,
) -> io::Result<Kind> {
    const ORDINARY_SIZE: u64 = 1024 * 1024;
    let mut file = disk::open(path)?;
    let mut start = Vec::new();
    let is_large =
        file.by_ref().take(ORDINARY_SIZE).read_to_end(&mut start)? as u64 == ORDINARY_SIZE;
    let text = text::decode(&start).map(|(text, _)| text);
    let kind = if text.is_some() { Kind::Text } else { Kind::Binary };
    if kind == Kind::Binary {
        hits.mode = Mode::Files;
    }
    match text {
        Some(text) if !is_large => searcher.search_slice(pattern, text.as_bytes(), hits)?,
        _ => searcher.search_reader(pattern, start.as_slice().chain(file), hits)?,
    }
    Ok(kind)
}

fn searcher(arguments: &Arguments, mode: Mode) -> Result<(RegexMatcher, Searcher), Refusal> {
    let multiline = arguments.flag("multiline")?;
    let mut pattern = RegexMatcherBuilder::new();
    pattern.case_insensitive(arguments.flag("-i")?).multi_line(true).crlf(true);
    pattern.dot_matches_new_line(multiline).line_terminator((!multiline).then_some(b'\n'));
    let pattern =
        pattern.size_limit(10 << 20).build(arguments.text("pattern")?).map_err(|error| {
            Refusal::error(format_args!("The pattern is not a valid regex: {error}"))
        })?;

    let context = arguments.number("-C")?.or(arguments.number("context")?);
    let context = |name| {
        let lines = arguments.number(name)?.or(context).unwrap_or(0);
        Ok(if mode == Mode::Content { lines.min(MAX_CONTEXT) } else { 0 })
    };
    let searcher = SearcherBuilder::new()
        .before_context(context("-B")?)
        .after_context(context("-A")?)
        .multi_line(multiline)
        .heap_limit(Some(LARGEST_FILE as usize))
        .build();
    Ok((pattern, searcher))
}

/// The `glob` and `type` arguments.
struct Filter {
    wanted: Vec<GlobMatcher>,
    unwanted: Vec<GlobMatcher>,
    types: Types,
}

impl Filter {
    fn new(arguments: &Arguments) -> Result<Self, Refusal> {
        let mut filter = Self { wanted: Vec::new(), unwanted: Vec::new(), types: Types::empty() };
        let words = arguments.option("glob")?.unwrap_or_default().split_whitespace();
        for glob in words.flat_map(|word| word.split(move |c| c == ',' && !word.contains('{'))) {
            let (list, glob) = match glob.strip_prefix('!') {
                Some(glob) => (&mut filter.unwanted, glob),
                None => (&mut filter.wanted, glob),
            };
            let anywhere = if glob.contains('/') { "" } else { "**/" };
            list.push(matcher(&format!("{anywhere}{}", glob.trim_start_matches("./")))?);
        }
        if let Some(name) = arguments.option("type")? {
            filter.types =
                TypesBuilder::new().add_defaults().select(name).build().map_err(Refusal::error)?;
        }
        Ok(filter)
    }

    /// A glob may start at any of `bases`.
    fn admits(&self, path: &Path, bases: &[&Path]) -> bool {
        let matches = |glob: &GlobMatcher| {
            bases.iter().any(|base| path.strip_prefix(base).is_ok_and(|path| glob.is_match(path)))
        };
        (self.wanted.is_empty() || self.wanted.iter().any(matches))
            && !self.unwanted.iter().any(matches)
            && !self.types.matched(path, false).is_ignore()
    }
}

/// The matches in one file.
struct Hits<'a> {
    mode: Mode,
    stop: &'a Stop,
    count: u64,
    /// Line numbers, each with `:` for a match or `-` for context.
    lines: Vec<(u64, char)>,
    /// The lines that `offset` has yet to pass over.
    skip: &'a mut usize,
}

impl Hits<'_> {
    /// Returns whether to continue the search.
    fn add(&mut self, first: Option<u64>, lines: usize, sign: char) -> bool {
        let is_full = |hits: &Self| hits.lines.len() > clip::RESULT_BYTES;
        for number in
            (first.unwrap_or(1)..).take(if self.mode == Mode::Content { lines } else { 0 })
        {
            if *self.skip > 0 {
                *self.skip -= 1;
            } else if !is_full(self) {
                self.lines.push((number, sign));
            }
        }
        self.mode != Mode::Files && !is_full(self) && !self.stop.requested()
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.count += 1;
        Ok(self.add(found.line_number(), found.lines().count(), ':'))
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.add(context.line_number(), 1, '-'))
    }
}

/// The entries from `offset` on, up to `head_limit`.
#[derive(Default)]
struct Listing {
    page: Page,
    offset: usize,
    skip: usize,
    limit: Option<usize>,
    has_more: bool,
    looked_at: Vec<PathBuf>,
    /// Files that match, but have no lines to show.
    binary: Vec<String>,
    unsearched: Vec<String>,
}

impl Listing {
    fn new(arguments: &Arguments) -> Result<Self, Refusal> {
        let offset = arguments.number("offset")?.unwrap_or(0);
        let limit = arguments.number("head_limit")?;
        let limit = limit.map(|limit| if limit == 0 { usize::MAX } else { limit });
        Ok(Self { offset, skip: offset, limit, ..Self::default() })
    }

    fn add(&mut self, prefix: &str, line: &str) -> bool {
        self.has_more = self.page.lines >= self.limit.unwrap_or(DEFAULT_ENTRIES)
            || !self.page.push(prefix, line);
        !self.has_more
    }

    fn add_file(&mut self, entry: &str) {
        if self.skip > 0 {
            self.skip -= 1;
        } else {
            self.add("", entry);
        }
    }

    fn add_lines(&mut self, access: &PathAccess, path: PathBuf, lines: &[(u64, char)]) {
        let text = disk::load(&path)
            .ok()
            .and_then(|contents| clean_text(access, &contents))
            .unwrap_or_default();
        let mut numbered = (1..).zip(text.lines());
        let (name, before) = (access.show(&path), self.page.lines);
        for &(number, sign) in lines {
            let line = numbered.find(|(at, _)| *at == number).map(|(_, line)| line);
            let line = line.unwrap_or("[beyond what Grep can show]");
            if !self.add(&format!("{name}{sign}{number}{sign}"), line) {
                break;
            }
        }
        if self.page.lines > before {
            self.looked_at.push(path);
        }
    }

    fn finish(self) -> Outcome {
        let Page { text, lines, cut_line } = self.page;
        let clipped =
            cut_line || !self.unsearched.is_empty() || self.has_more && self.limit != Some(lines);
        let mut outcome = Outcome { clipped, looked_at: self.looked_at, ..text.into() };
        if outcome.text.is_empty() && self.binary.is_empty() {
            outcome.text.push_str("No matches found.");
        }
        if self.has_more {
            let next = self.offset.saturating_add(lines);
            outcome.note(format!("there is more; narrow the search, or go on with offset {next}"));
        }
        for (what, files) in [
            ("binary files that match, which `grep -a` in Bash can show", self.binary),
            ("not searched, as unreadable or too large", self.unsearched),
        ] {
            if !files.is_empty() {
                let named = files[..files.len().min(NAMED_FILES)].join(", ");
                outcome.note(format_args!("{what}: {named} ({} in all)", files.len()));
            }
        }
        outcome
    }
}
