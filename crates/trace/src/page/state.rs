//! What the page says of the run as a whole. The outcome and the spend come from the overview.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use serde::Serialize;

use super::{
    change::ChangeState,
    findings::FindingsState,
    fold::{Fold, between},
    row::RowId,
    work::Work,
};
use crate::{
    event::{AgentName, Member, Mind, Mode, Outcome, Role, TellKind, Vote},
    query::AgentTotals,
    read::STANDARD_INPUT,
    shell_word,
    state::{Voter, listener},
};

const INCOMPLETE: &str =
    "The trace ends without a summary: the run was cut short, or had not ended when it was read.";
const UNFOLLOWED: &str = "The run was still going when this page was written.";

/// Whether a process is writing the trace.
#[derive(Clone, Copy)]
pub(super) enum Writer {
    Gone,
    /// A process was still writing when the page was saved, and the page will learn no more.
    Unfollowed,
    /// A process was still writing at this time.
    Live(Timestamp),
}

#[derive(Serialize)]
pub(super) struct State<'a> {
    name: Cow<'a, str>,
    /// The mode, the run's id and what it ran on.
    identity: Vec<String>,
    mode: Option<Mode>,
    task: Option<&'a str>,
    /// The outcome's name, `incomplete` or `running`.
    outcome: String,
    /// Whether the page follows a process that is writing the trace.
    alive: bool,
    summary: Option<&'a str>,
    /// The commands that `convene status` gives.
    next: Vec<String>,
    /// The trace's path, quoted for a shell.
    trace: String,
    flags: Vec<String>,
    unread: &'a [PathBuf],
    gauges: Vec<Gauge>,
    votes: Vec<Vote>,
    agents: Vec<Agent<'a>>,
    /// Who is doing what, while the run is live.
    busy: Vec<(&'a AgentName, String)>,
    work: &'a Work,
    change: Option<ChangeState<'a>>,
    findings: FindingsState,
    /// Whether waivers are read from another revision than the one under review.
    has_config_ref: bool,
    unread_tells: Vec<RowId>,
    accepts: Accepts,
}

/// Something that is spent, and its budget.
#[derive(Serialize)]
struct Gauge {
    label: &'static str,
    unit: Unit,
    used: Option<f64>,
    allowed: Option<f64>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Unit {
    Count,
    Tokens,
    Usd,
    Ms,
}

#[derive(Serialize)]
struct Agent<'a> {
    name: &'a AgentName,
    about: String,
    color: Option<&'a str>,
    check: bool,
    turns: u32,
    tokens: u64,
    cost_usd: Option<f64>,
}

/// What a person can still do to the run.
#[derive(Serialize)]
struct Accepts {
    tell: bool,
    cancel: bool,
    /// Whether the run could not be resumed after a cancellation now.
    cancel_is_final: bool,
}

impl Fold {
    pub(super) fn state<'a>(&'a self, trace: &'a Path, writer: Writer) -> State<'a> {
        let overview = &self.overview;
        let (start, ended) = (overview.start(), overview.outcome());
        let now = match writer {
            Writer::Live(now) if ended.is_none() => Some(now),
            Writer::Live(_) | Writer::Unfollowed | Writer::Gone => None,
        };
        let is_open = start.is_some() && matches!(ended, None | Some(Outcome::Paused));
        let mode = start.map(|start| start.mode);
        let has_listener = start.is_some_and(|start| listener(start, TellKind::Thought).is_ok());
        let is_written = ended.is_none() && !matches!(writer, Writer::Gone);
        let path =
            if trace == Path::new(STANDARD_INPUT) { "TRACE".into() } else { shell_word(trace) };
        let findings = match overview.summary() {
            Some(summary) => self.evidence.state(&summary.findings, &path),
            None => self.evidence.state(&self.votes.findings.merged(), &path),
        };
        let unended = match is_written {
            true => UNFOLLOWED,
            false if overview.is_session_log() => "A session log records no outcome.",
            false => INCOMPLETE,
        };
        let follows_plan = matches!(mode, Some(Mode::Collaborate | Mode::Runbook));
        State {
            name: trace.file_name().unwrap_or(trace.as_os_str()).to_string_lossy(),
            identity: self.identity(),
            mode,
            task: start.map(|start| start.task.as_str()),
            outcome: match now {
                Some(_) if self.run.clock.is_waiting_for_person() => Outcome::Paused.to_string(),
                Some(_) => "running".into(),
                None => overview.outcome_name(),
            },
            alive: now.is_some(),
            summary: overview.last_words().or(now.is_none().then_some(unended)),
            next: self.next_commands(is_written, &path),
            trace: path,
            flags: self.flags(now.is_some()),
            unread: overview.summary().map_or(&[], |summary| &summary.unread),
            gauges: self.gauges(now),
            votes: self.standing_votes(),
            agents: overview.agents().iter().map(|totals| self.agent(totals)).collect(),
            busy: now.map(|_| self.activity.descriptions()).unwrap_or_default(),
            work: &self.work,
            change: start.and_then(|start| self.change.state(start, &self.votes.covered)),
            findings,
            has_config_ref: start.is_some_and(|start| start.config_ref.is_some()),
            unread_tells: self.tells.rows(),
            accepts: Accepts {
                tell: is_open && has_listener,
                cancel: is_open,
                cancel_is_final: follows_plan && !(is_written && self.run.open_gates.is_empty()),
            },
        }
    }

    fn next_commands(&self, is_written: bool, trace: &str) -> Vec<String> {
        match self.overview.start() {
            Some(_) if is_written => self.run.commands_while_alive(trace),
            Some(start) => self.run.commands_after(start, self.overview.outcome(), trace),
            // Another program's run can only be explained.
            None if self.overview.is_success() => Vec::new(),
            None => vec![format!("convene trace why {trace}")],
        }
    }

    fn member(&self, name: &AgentName) -> Option<&Member> {
        self.overview.start()?.roster.iter().find(|member| member.name == *name)
    }

    fn identity(&self) -> Vec<String> {
        let Some(start) = self.overview.start() else { return Vec::new() };
        let revision = start.revision.iter().map(|revision| {
            let dirty = if revision.dirty { ", with changes" } else { "" };
            format!("at {:.8}{dirty}", revision.commit)
        });
        let base =
            start.base.iter().flat_map(|base| &base.name).map(|name| format!("since {name}"));
        [start.mode.to_string(), start.run.to_string()]
            .into_iter()
            .chain(revision)
            .chain(base)
            .collect()
    }

    fn flags(&self, is_running: bool) -> Vec<String> {
        let overview = &self.overview;
        let mut flags = overview.summary().map(|summary| summary.flags.clone()).unwrap_or_default();
        if overview.skipped().count() > 0 {
            flags.push(format!("The reader {}.", overview.skipped()));
        }
        if !is_running {
            flags.extend(overview.lower_bound_note().map(str::to_owned));
        }
        flags
    }

    fn gauges(&self, now: Option<Timestamp>) -> Vec<Gauge> {
        let (spend, budgets) = (self.overview.spend(), &self.run.budgets);
        let whole = |label, unit, used: u64, allowed: Option<u64>| Gauge {
            label,
            unit,
            used: Some(used as f64),
            allowed: allowed.map(|allowed| allowed as f64),
        };
        let cycles = |cycle: u32| {
            whole("Cycle", Unit::Count, cycle.into(), budgets.max_cycles.map(u64::from))
        };
        let messages = |most| whole("Messages", Unit::Count, self.run.messages, Some(most));
        let (used, allowed) = (spend.cost_usd, budgets.max_cost_usd);
        let gauges = [
            self.work.cycle().map(cycles),
            self.elapsed_ms(now).map(|ms| whole("Time", Unit::Ms, ms, budgets.timeout_ms)),
            Some(whole("Turns", Unit::Count, spend.turns.into(), None)),
            budgets.max_messages.map(messages),
            Some(whole("Tokens", Unit::Tokens, spend.usage.total_tokens(), budgets.max_tokens)),
            Some(Gauge { label: "Cost", unit: Unit::Usd, used, allowed }),
        ];
        gauges.into_iter().flatten().collect()
    }

    /// A live run's time moves in whole seconds, so that its state changes only as often.
    fn elapsed_ms(&self, now: Option<Timestamp>) -> Option<u64> {
        let (_, last) = self.overview.span()?;
        let since_last_line = Duration::from_millis(now.map_or(0, |now| between(last, now)));
        let running = self.run.clock.running_time(since_last_line);
        Some(match self.overview.summary() {
            Some(summary) if summary.duration_ms > 0 => summary.duration_ms,
            _ if now.is_some() => running.as_secs().saturating_mul(1000),
            _ => running.as_millis().try_into().unwrap_or(u64::MAX),
        })
    }

    fn standing_votes(&self) -> Vec<Vote> {
        let overview = &self.overview;
        if let Some(summary) = overview.summary().filter(|summary| !summary.votes.is_empty()) {
            return summary.votes.clone();
        }
        if overview.start().is_some_and(|start| start.mode != Mode::Facilitate) {
            return Vec::new();
        }
        self.votes.iter().map(Voter::to_vote).collect()
    }

    fn agent<'a>(&'a self, totals: &'a AgentTotals) -> Agent<'a> {
        let (name, spend) = (totals.name(), totals.spend());
        let member = self.member(name);
        let role = member.map(|member| member.role).filter(|role| *role != Role::Participant);
        let description =
            member.map(|member| member.description.clone()).filter(|text| !text.is_empty());
        let about =
            [role.map(|role| role.to_string()), totals.model().map(Into::into), description];
        Agent {
            name,
            about: about.into_iter().flatten().collect::<Vec<_>>().join("\n"),
            color: member.and_then(|member| member.color.as_deref()),
            check: member.is_some_and(|member| matches!(member.mind, Mind::Check(_))),
            turns: spend.turns,
            tokens: spend.usage.total_tokens(),
            cost_usd: spend.cost_usd,
        }
    }
}
