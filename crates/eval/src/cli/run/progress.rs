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
    columns,
    engine::{Observer, State},
    env::Env,
};

const LINE_WIDTH: usize = 140;
/// In a longer roster an agent has a row only while it works, so that the rows fit a screen.
const ROWS: usize = 16;

pub(super) struct Progress {
    rows: Option<AgentRows>,
}

struct AgentRows {
    bars: MultiProgress,
    rows: RefCell<HashMap<AgentName, ProgressBar>>,
    has_colour: bool,
}

impl Progress {
    /// `may_redraw` is false when the trace itself may be going to the terminal.
    pub(super) fn new(may_redraw: bool, env: &Env) -> Self {
        let stderr = std::io::stderr();
        let is_live = may_redraw
            && stderr.is_terminal()
            && !console::is_ci(env)
            && !ProgressDrawTarget::stderr().is_hidden();
        let has_colour = anstream::AutoStream::choice(&stderr) != anstream::ColorChoice::Never;
        let rows = is_live.then(|| AgentRows {
            bars: MultiProgress::new(),
            rows: RefCell::default(),
            has_colour,
        });
        Self { rows }
    }

    fn print(&self, record: &Record, state: &State) {
        let is_printed = match &record.event {
            Event::Warning(warning) => return console::warning(&warning.text),
            // On a terminal the rows show these.
            Event::Assistant(_) | Event::CheckStart(_) => self.rows.is_none(),
            Event::Result(result) => result.is_error,
            Event::SessionStart(_) | Event::User(_) | Event::Summary(_) => false,
            _ => true,
        };
        if !is_printed {
            return;
        }
        let seconds = state.running_time(Duration::ZERO).as_secs_f64();
        for entry in describe(&record.source, &record.event) {
            console::note(&format!("{DIM}{seconds:6.1}s{DIM:#} {entry:.LINE_WIDTH$}"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.rows.iter().for_each(AgentRows::clear);
    }
}

impl Observer for Progress {
    fn apply(&self, record: &Record, state: &State) {
        match &self.rows {
            None => self.print(record, state),
            // The terminal belongs to the person's prompt while a gate is open.
            Some(rows) if !state.open_gates.is_empty() => {
                rows.clear();
                if matches!(record.event, Event::Decision(_)) {
                    self.print(record, state);
                }
            }
            Some(rows) => {
                rows.bars.suspend(|| self.print(record, state));
                rows.update(record, state);
            }
        }
    }
}

impl AgentRows {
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
        row.set_prefix(self.prefix(member, state));
        row.set_message(doing.unwrap_or_else(|| "idle".to_owned()));
        row.enable_steady_tick(Duration::from_millis(100));
    }

    fn prefix(&self, member: &Member, state: &State) -> String {
        let width = columns::widest(state.start.roster.iter().map(|member| member.name.as_str()));
        let style = if self.has_colour { style_of(member) } else { Style::new() };
        let name = format!(
            "{style}{}{style:#}",
            columns::pad(&one_line(member.name.as_str(), usize::MAX), width)
        );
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

/// The agent whose row an event changes, and what it is doing now: `None` when idle.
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
