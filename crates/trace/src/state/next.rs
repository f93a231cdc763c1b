//! What a person can do next: the commands that move a run on, and who takes a `tell`.

use super::RunState;
use crate::event::{
    Event, Gate, GateKind, Limit, LimitKind, Member, Mind, Mode, Outcome, SessionStart, TaskId,
    TaskState, TellKind,
};

/// What a plain `resume` would not get past.
#[derive(Debug, Default)]
pub(super) struct Obstacles {
    /// The oldest first.
    blocked: Vec<TaskId>,
    /// The last thing that the run did was to find one of the user's commands unusable.
    command: Option<Unusable>,
}

#[derive(Clone, Copy, Debug)]
enum Unusable {
    Prepare,
    Verification,
    /// Its text names the checkout, which no `--prepare` can mend.
    VerificationText,
}

impl Obstacles {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Task(change) => {
                self.blocked.retain(|task| *task != change.task);
                self.blocked
                    .extend((change.state == TaskState::Blocked).then(|| change.task.clone()));
            }
            Event::Prepare(run) => self.command = (!run.passed).then_some(Unusable::Prepare),
            Event::Verification(run) if run.names_checkout => {
                self.command = Some(Unusable::VerificationText)
            }
            Event::Verification(run) => {
                self.command = run.is_void.then_some(Unusable::Verification)
            }
            Event::Resumed(_) | Event::System(_) | Event::Report(_) => self.command = None,
            _ => {}
        }
    }

    fn commands_for_blocked_task(&self, trace: &str) -> Vec<String> {
        // An id is plain, unless the trace was edited.
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
        let oldest = self.blocked.first().map(TaskId::as_str);
        let id = oldest.filter(|id| id.chars().all(is_plain)).unwrap_or("ID");
        vec![
            format!("convene task {trace} {id} retry"),
            format!("convene task {trace} {id} skip"),
            format!("convene cancel {trace}"),
        ]
    }
}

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
            (Some(Outcome::Paused), Some(gate)) => {
                let has_planner = start.roster.iter().any(|member| member.persona().is_some());
                // Only a model can revise a plan.
                commands_at_gate(gate, has_planner || gate.task.is_some(), trace)
            }
            (Some(Outcome::Paused), None) => self.obstacles.commands_for_blocked_task(trace),
            (Some(Outcome::Error), _) => {
                let anew = |flag: &str| format!("{resume} --{flag} \"COMMAND\"");
                match self.obstacles.command {
                    None => vec![resume],
                    Some(Unusable::Verification) if start.mode == Mode::Loop => {
                        vec![anew("prepare"), anew("verify")]
                    }
                    Some(Unusable::VerificationText) if start.mode == Mode::Loop => {
                        vec![anew("verify")]
                    }
                    // A check's command is in the trace, so only a new run can change it.
                    Some(Unusable::VerificationText) => Vec::new(),
                    Some(_) => vec![anew("prepare")],
                }
            }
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
            Some(gate) => commands_at_gate(gate, true, trace),
            None => vec![
                format!("convene trace timeline --follow {trace}"),
                format!("convene cancel {trace}"),
            ],
        }
    }
}

fn commands_at_gate(gate: &Gate, can_revise: bool, trace: &str) -> Vec<String> {
    let (approve, cancel) = (format!("convene approve {trace}"), format!("convene cancel {trace}"));
    let revise = |words| format!("convene revise {trace} \"{words}\"");
    match gate.kind {
        _ if !can_revise => vec![approve, cancel],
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
