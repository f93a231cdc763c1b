//! Runs a query: lines in, rows out.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    ops::ControlFlow,
    thread,
    time::Duration,
};

use super::{Overview, Pattern, Query, Row, View, row::Shape};
use crate::{
    TraceWriter,
    event::{AgentName, Block, Event, Seq, System, ToolResult},
    read::{Line, ReadError, Reader, Sink, Skipped},
    state::OpenCalls,
};

/// Calls are listed in order, so finished ones wait behind an unfinished one: at most this many.
const MAX_HELD: usize = 256;
const FIRST_WINDOW: u64 = 4 << 10;
const POLL: Duration = Duration::from_millis(100);

/// Where rows go.
pub trait Output: Send {
    /// Takes the next row.
    fn row(&mut self, row: &Row<'_>);

    /// Called when there are no more rows for now. Returning `Break` ends the listing.
    fn flush(&mut self) -> ControlFlow<()>;
}

impl Query {
    /// Gives the rows to `output`, and returns the lines that were skipped on the way.
    ///
    /// A reader that follows a file is read until its run has ended or its writer is gone.
    pub fn run(&self, mut reader: Reader, output: &mut dyn Output) -> Result<Skipped, ReadError> {
        let mut listing = Listing::new(self, output);
        if let View::LastLines(count) = self.view
            && let Some(skipped) = listing.read_from_end(&mut reader, count)?
        {
            listing.finish();
            return Ok(skipped);
        }
        let options = self.scan_options();
        listing.progress = reader.is_following().then(Overview::default);
        loop {
            let scanned = reader.read_into(&options, &mut listing);
            if scanned.is_err() || !reader.is_following() || listing.is_done() {
                listing.finish();
                return scanned.map(|()| reader.skipped().clone());
            }
            // Only convene locks a live trace. Another program's run is over at its last event.
            let is_over = listing.progress.as_ref().is_some_and(|run| match run.start() {
                Some(_) => !TraceWriter::is_live(reader.name()),
                None => run.outcome().is_some(),
            });
            if is_over || reader.has_only_non_events() {
                reader.stop_following()
            } else {
                thread::sleep(POLL)
            }
        }
    }
}

pub(super) struct Listing<'a> {
    query: &'a Query,
    rows: Rows<'a>,
    /// The tool of each open call.
    tools: OpenCalls<String>,
    /// The listed calls that have no result yet, with their keys in `held`.
    awaited: OpenCalls<u64>,
    held: BTreeMap<u64, HeldCall>,
    calls_seen: u64,
    /// The latest lines, for `tail` or as the context before a later match.
    recent: VecDeque<Line>,
    /// How many more lines of context follow the last match.
    context_owed: usize,
    woken: BTreeSet<AgentName>,
    is_past_range: bool,
    progress: Option<Overview>,
}

struct Rows<'a> {
    output: &'a mut dyn Output,
    left: usize,
    is_closed: bool,
}

struct HeldCall {
    line: Line,
    entry: usize,
    result: Option<(Seq, ToolResult)>,
}

impl Rows<'_> {
    fn give(&mut self, line: &Line, shape: Shape<'_>) {
        if !matches!(shape, Shape::Context(_)) {
            let Some(left) = self.left.checked_sub(1) else { return };
            self.left = left;
        }
        self.output.row(&Row { line, shape });
    }

    fn give_call(&mut self, HeldCall { line, entry, result }: &HeldCall) {
        if let Some(entry) = line.entries().nth(*entry) {
            self.give(line, Shape::Call(entry, result.as_ref()));
        }
    }

    fn give_context(&mut self, line: &Line) {
        line.entries().for_each(|entry| self.give(line, Shape::Context(entry)));
    }
}

impl<'a> Listing<'a> {
    pub(super) fn new(query: &'a Query, output: &'a mut dyn Output) -> Self {
        Self {
            query,
            rows: Rows { output, left: query.first.unwrap_or(usize::MAX), is_closed: false },
            tools: OpenCalls::default(),
            awaited: OpenCalls::default(),
            held: BTreeMap::new(),
            calls_seen: 0,
            recent: VecDeque::new(),
            context_owed: 0,
            woken: BTreeSet::new(),
            is_past_range: false,
            progress: None,
        }
    }

    /// Reads a growing window at the file's end until the window holds `count` rows. `None` means
    /// that the file must be read from its start.
    fn read_from_end(
        &mut self,
        reader: &mut Reader,
        count: usize,
    ) -> Result<Option<Skipped>, ReadError> {
        let (mut window, mut is_counted) = (FIRST_WINDOW, false);
        while let Some(mut end) = reader.last_bytes(window, is_counted)? {
            let scanned = end.read_into(&self.query.scan_options(), self);
            match scanned {
                Ok(())
                    if self.recent.len() == count
                        && (is_counted || !end.has_used_line_numbers()) =>
                {
                    // The first line says whether the format is one that can be read.
                    reader.next().transpose()?;
                    return Ok(Some(end.skipped().clone()));
                }
                Ok(()) if self.recent.len() == count => is_counted = true,
                Ok(()) | Err(ReadError::Empty(_) | ReadError::NotATrace(_)) => {
                    window = window.saturating_mul(8);
                }
                Err(error) => return Err(error),
            }
            self.recent.clear();
        }
        Ok(None)
    }

    pub(super) fn finish(&mut self) {
        self.held.values().for_each(|call| self.rows.give_call(call));
        if matches!(self.query.view, View::LastLines(_)) {
            self.recent.iter().for_each(|line| self.rows.give(line, Shape::Line));
        }
        self.pause();
    }

    fn remember(&mut self, line: &Line, count: usize) {
        self.recent.push_back(line.clone());
        if self.recent.len() > count {
            self.recent.pop_front();
        }
    }

    fn concerns_agent(&self, line: &Line) -> bool {
        !line.is_rebuilt()
            && self.query.agent.as_ref().is_none_or(|agent| {
                line.source == *agent || line.entries().any(|entry| self.query.is_about(&entry))
            })
    }

    fn take_entries(&mut self, line: &Line) {
        for mut entry in line.entries() {
            match entry.block {
                Some(Block::ToolUse(call)) => _ = self.tools.open(line, call, call.name.clone()),
                Some(Block::ToolResult(result)) => {
                    entry.subject = self.tools.close(line, result).unwrap_or_default().into();
                }
                _ => {}
            }
            let has_tool = entry.block.is_some() || matches!(line.event, Event::Denial(_));
            if self.query.admits(line, &entry, has_tool.then_some(&entry.subject)) {
                self.rows.give(line, Shape::Entry(entry));
            }
        }
    }

    fn take_calls(&mut self, line: &Line) {
        for (at, entry) in line.entries().enumerate() {
            match entry.block {
                Some(Block::ToolUse(call)) if self.query.admits(line, &entry, Some(&call.name)) => {
                    self.calls_seen += 1;
                    let held = HeldCall { line: line.clone(), entry: at, result: None };
                    self.held.insert(self.calls_seen, held);
                    let given_up = self.awaited.open(line, call, self.calls_seen);
                    if let Some(call) = given_up.and_then(|place| self.held.remove(&place)) {
                        self.rows.give_call(&call);
                    }
                }
                Some(Block::ToolResult(result)) => {
                    let place = self.awaited.close(line, result);
                    if let Some(call) = place.and_then(|place| self.held.get_mut(&place)) {
                        call.result = Some((line.seq, result.clone()));
                        self.release_calls();
                    }
                }
                _ => {}
            }
        }
    }

    fn release_calls(&mut self) {
        while let Some(first) = self.held.first_entry().filter(|call| call.get().result.is_some()) {
            self.rows.give_call(&first.remove());
        }
        if self.held.len() > MAX_HELD {
            for (_, call) in self.held.extract_if(.., |_, call| call.result.is_some()) {
                self.rows.give_call(&call);
            }
        }
    }

    fn take_hits(&mut self, line: &Line, pattern: &Pattern, context: usize) {
        let mut is_hit = false;
        for entry in line.entries() {
            if self.rows.left > 0
                && let Some(hit) = pattern.search(line, &entry)
            {
                self.recent.drain(..).for_each(|before| self.rows.give_context(&before));
                self.rows.give(line, Shape::Hit(entry, hit));
                is_hit = true;
            }
        }
        if is_hit {
            self.context_owed = context;
        } else if self.context_owed > 0 {
            self.context_owed -= 1;
            self.rows.give_context(line);
        } else if context > 0 {
            self.remember(line, context);
        }
    }
}

impl Sink for Listing<'_> {
    fn take(&mut self, line: &Line) {
        if let Some(progress) = &mut self.progress {
            progress.add(line);
        }
        if let Some(seqs) = self.query.seqs.as_ref().filter(|seqs| !seqs.contains(&line.seq.0)) {
            self.is_past_range |= line.seq.0 >= seqs.end;
            return;
        }
        match &self.query.view {
            View::Timeline | View::Entries | View::Reasoning | View::Commands => {
                self.take_entries(line);
            }
            View::Calls => self.take_calls(line),
            _ if !self.concerns_agent(line) => {}
            View::Lines => self.rows.give(line, Shape::Line),
            View::LastLines(count) => self.remember(line, *count),
            View::Inits => {
                let is_init = matches!(line.event, Event::System(System::Init(_)));
                if is_init && self.woken.insert(line.source.clone()) {
                    self.rows.give(line, Shape::Line);
                }
            }
            View::Search(pattern, context) => self.take_hits(line, pattern, *context),
        }
    }

    fn is_waiting(&self) -> bool {
        !self.awaited.is_empty()
    }

    fn is_done(&self) -> bool {
        self.rows.is_closed || self.is_past_range || (self.rows.left == 0 && self.context_owed == 0)
    }

    fn pause(&mut self) {
        self.rows.is_closed |= self.rows.output.flush().is_break();
    }
}
