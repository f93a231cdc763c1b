//! What a person can do next: the commands that move a run on, and who takes a `tell`.

use super::RunState;
use crate::event::{
    Gate, GateKind, Limit, LimitKind, Member, Mind, Mode, Outcome, SessionStart, TellKind,
};

/// Why nobody would read a `tell`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoListener {
    /// It is a directive, and the run is no loop.
    NoDirective,
    /// The run follows a plan, and takes feedback at its gates.
    NoLead,
    /// The lead is the chair, or one agent works alone.
    NoModel,
}

/// The agent that reads a `tell` of this kind.
pub fn listener(start: &SessionStart, kind: TellKind) -> Result<&Member, NoListener> {
    match (start.mode, start.roster.first()) {
        (Mode::Loop, Some(manager)) => Ok(manager),
        _ if kind == TellKind::Directive => Err(NoListener::NoDirective),
        (Mode::Facilitate | Mode::Supervise, Some(lead)) if lead.mind != Mind::Rules => Ok(lead),
        (Mode::Collaborate | Mode::Runbook, _) => Err(NoListener::NoLead),
        _ => Err(NoListener::NoModel),
    }
}

/// In both methods, `trace` is the trace's path, quoted for a shell.
impl RunState {
    /// The next commands for a run that no process is writing. A killed run has no outcome.
    pub fn commands_after(
        &self,
        start: &SessionStart,
        outcome: Option<Outcome>,
        trace: &str,
    ) -> Vec<String> {
        let resume = format!("convene resume {trace}");
        let why = format!("convene trace why {trace}");
        match (outcome, self.open_gates.values().next()) {
            (Some(Outcome::Success), _) => Vec::new(),
            (Some(Outcome::Paused), Some(gate)) => commands_at_gate(gate, trace),
            (Some(Outcome::Paused), None) => vec![
                format!("convene task {trace} ID complete|skip|retry|reassign NAME"),
                format!("convene cancel {trace}"),
            ],
            (Some(Outcome::Budget), _) => {
                vec![why, resume + &self.stopping_limit().map(doubled_flag).unwrap_or_default()]
            }
            (Some(Outcome::Stalled), _) if listener(start, TellKind::Thought).is_ok() => {
                vec![why, format!("convene tell {trace} \"what to do\" && {resume}")]
            }
            (Some(Outcome::Failure | Outcome::Stalled), _) => vec![why],
            (Some(Outcome::Cancelled), _) if self.was_cancelled => Vec::new(),
            _ => vec![resume],
        }
    }

    /// The next commands for a run that a process is still writing.
    pub fn commands_while_alive(&self, trace: &str) -> Vec<String> {
        match self.open_gates.values().next() {
            Some(gate) => commands_at_gate(gate, trace),
            None => vec![
                format!("convene trace timeline --follow {trace}"),
                format!("convene cancel {trace}"),
            ],
        }
    }
}

fn commands_at_gate(gate: &Gate, trace: &str) -> Vec<String> {
    let (approve, cancel) = (format!("convene approve {trace}"), format!("convene cancel {trace}"));
    let revise = |words| format!("convene revise {trace} \"{words}\"");
    match gate.kind {
        GateKind::AskHuman => vec![revise("your answer"), approve, cancel],
        _ => vec![approve, revise("feedback"), cancel],
    }
}

/// The flag that sets a limit to twice what it was, or to twice what was used if that is more.
fn doubled_flag(limit: &Limit) -> String {
    let raised = 2.0 * limit.used.max(limit.allowed);
    match limit.limit {
        LimitKind::Timeout => format!(" --timeout {}m", (raised / 60.0).ceil()),
        LimitKind::MaxCost => format!(" --max-cost {}", (raised * 100.0).ceil() / 100.0),
        flag => format!(" --{flag} {}", raised.ceil()),
    }
}
