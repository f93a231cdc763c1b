//! The live view on standard error: a row for each agent on a terminal, plain lines elsewhere.

use std::{cell::RefCell, collections::HashMap, io::IsTerminal, time::Duration};

use anstyle::{AnsiColor, Style};
use convene_trace::{
    event::{AgentName, Block, Event, Member, Record, System},
    one_line,
    query::describe,
};
use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::{
    cli::console::{self, DIM},
    engine::{Observer, State},
    env::Env,
};

const LINE_WIDTH: usize = 140;
/// In a longer roster an agent has a row only while it works, so that the rows fit a screen.
const ROWS: usize = 16;

pub(crate) struct Progress {
    /// Records before this one are an earlier process's, and have been seen.
    first_new: u64,
    board: Option<Board>,
}

struct Board {
    bars: MultiProgress,
    rows: RefCell<HashMap<AgentName, ProgressBar>>,
    has_colour: bool,
}

impl Progress {
    /// `may_redraw` is false when the trace itself may be going to the terminal.
    pub(crate) fn new(earlier_records: usize, may_redraw: bool, env: &Env) -> Self {
        let stderr = std::io::stderr();
        let is_live = may_redraw
            && stderr.is_terminal()
            && !console::is_ci(env)
            && !ProgressDrawTarget::stderr().is_hidden();
        let has_colour = anstream::AutoStream::choice(&stderr) != anstream::ColorChoice::Never;
        let board = is_live.then(|| Board {
            bars: MultiProgress::new(),
            rows: RefCell::default(),
            has_colour,
        });
        Self { first_new: earlier_records as u64, board }
    }

    pub(crate) fn finish(&self) {
        self.board.iter().for_each(Board::clear);
    }

    fn tell(&self, record: &Record, state: &State) {
        let is_told = match &record.event {
            Event::Warning(warning) => return console::warning(&warning.text),
            // On a terminal the rows show these.
            Event::Assistant(_) | Event::CheckStart(_) => self.board.is_none(),
            Event::Result(result) => result.is_error,
            Event::SessionStart(_) | Event::User(_) | Event::Summary(_) => false,
            _ => true,
        };
        let seconds = state.running_time(Duration::ZERO).as_secs_f64();
        for entry in describe(&record.source, &record.event).filter(|_| is_told) {
            console::note(&format!("{DIM}{seconds:6.1}s{DIM:#} {entry:.LINE_WIDTH$}"));
        }
    }
}

impl Observer for Progress {
    fn apply(&self, record: &Record, state: &State) {
        match &self.board {
            _ if record.seq.0 < self.first_new => {}
            None => self.tell(record, state),
            // The terminal belongs to the person's prompt while a gate is open.
            Some(board) if !state.open_gates.is_empty() => {
                board.clear();
                if matches!(record.event, Event::Decision(_)) {
                    self.tell(record, state);
                }
            }
            Some(board) => {
                board.bars.suspend(|| self.tell(record, state));
                board.update(record, state);
            }
        }
    }
}

impl Board {
    fn clear(&self) {
        self.rows.borrow_mut().drain().for_each(|(_, row)| row.finish_and_clear());
    }

    fn update(&self, record: &Record, state: &State) {
        let Some((name, doing)) = activity(record, state) else { return };
        let Some(member) = state.member(name.as_str()) else { return };
        let mut rows = self.rows.borrow_mut();
        if state.start.roster.len() > ROWS
            && (doing.is_none() || (rows.len() >= ROWS && !rows.contains_key(name)))
        {
            rows.remove(name).iter().for_each(ProgressBar::finish_and_clear);
            return;
        }
        let row =
            rows.entry(name.clone()).or_insert_with(|| self.bars.add(ProgressBar::new_spinner()));
        let mark = if doing.is_some() { "{spinner}" } else { " " };
        if let Ok(style) = ProgressStyle::with_template(&format!("{mark} {{prefix}}  {{wide_msg}}"))
        {
            row.set_style(style);
        }
        row.set_prefix(self.figures(member, state));
        row.set_message(doing.unwrap_or_else(|| "idle".to_owned()));
        row.enable_steady_tick(Duration::from_millis(100));
    }

    fn figures(&self, member: &Member, state: &State) -> String {
        let width = state
            .start
            .roster
            .iter()
            .map(|member| member.name.as_str().len())
            .max()
            .unwrap_or_default();
        let style = if self.has_colour { style_of(member) } else { Style::new() };
        let name = format!("{style}{:width$}{style:#}", one_line(member.name.as_str(), width));
        if member.persona().is_none() {
            return format!("{name}  {:36}", "check");
        }
        let spend = state.spend_of(member.name.as_str());
        let cost = spend.cost_usd.map_or_else(|| "$?".to_owned(), |cost| format!("${cost:.4}"));
        format!(
            "{name}  {:3} {:5} {:>9} tokens {cost:>9}",
            spend.turns,
            if spend.turns == 1 { "turn" } else { "turns" },
            HumanCount(spend.usage.total_tokens()).to_string()
        )
    }
}

/// Whose row an event changes, and to what. `None` is idle.
fn activity<'a>(record: &'a Record, state: &State) -> Option<(&'a AgentName, Option<String>)> {
    let doing = match &record.event {
        // An Ask's result comes after its sender has gone to sleep.
        Event::User(user) if !state.conversation(user.session_id.as_str())?.is_awake() => {
            return None;
        }
        Event::System(System::Init(_)) | Event::User(_) => Some("thinking".to_owned()),
        Event::System(System::ApiRetry(retry)) => Some(one_line(
            &format!("retry {} of {}: {}", retry.attempt, retry.max_retries, retry.error),
            LINE_WIDTH,
        )),
        Event::Assistant(reply) => {
            Some(reply.message.content.iter().find_map(call_in).unwrap_or_default())
        }
        Event::Result(_) => None,
        Event::CheckStart(check) => {
            return Some((&check.agent, Some(one_line(&check.command, LINE_WIDTH))));
        }
        Event::Message(message) if message.check.is_some() => return Some((&message.from, None)),
        Event::Report(report) if report.check.is_some() => return Some((&report.agent, None)),
        _ => return None,
    };
    Some((&record.source, doing))
}

fn call_in(block: &Block) -> Option<String> {
    let Block::ToolUse(call) = block else { return None };
    let subject =
        call.input.as_object().and_then(|input| input.values().find_map(|value| value.as_str()));
    Some(one_line(&format!("{} {}", call.name, subject.unwrap_or_default()), LINE_WIDTH))
}

fn style_of(member: &Member) -> Style {
    let colour = match member.color.as_deref() {
        Some("red") => AnsiColor::Red,
        Some("green") => AnsiColor::Green,
        Some("blue") => AnsiColor::Blue,
        Some("cyan") => AnsiColor::Cyan,
        Some("yellow" | "orange") => AnsiColor::Yellow,
        Some("purple" | "pink" | "magenta") => AnsiColor::Magenta,
        _ => return Style::new().bold(),
    };
    colour.on_default().bold()
}
