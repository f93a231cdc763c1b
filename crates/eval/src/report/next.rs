//! The commands that move a run on.

use convene_trace::{
    event::{Gate, GateKind, LimitKind, Mode, Outcome, Summary},
    printable,
};

use crate::engine::State;

/// For a run that no process is writing. It has no summary when it was killed.
pub(crate) fn after(summary: Option<&Summary>, trace: &str, state: &State) -> Vec<String> {
    let resume = format!("convene resume {trace}");
    let why = format!("convene trace why {trace}");
    match (summary.map(|summary| summary.outcome), state.open_gates.values().next()) {
        (Some(Outcome::Success), _) => Vec::new(),
        (Some(Outcome::Failure), _) => vec![why],
        (Some(Outcome::Paused), Some(gate)) => at_gate(gate, trace),
        (Some(Outcome::Paused), None) => {
            vec![
                format!("convene task {trace} ID complete|skip|retry|reassign NAME"),
                format!("convene cancel {trace}"),
            ]
        }
        (Some(Outcome::Budget), _) => {
            vec![why, format!("{resume}{}", raised_limit(state).unwrap_or_default())]
        }
        (Some(Outcome::Stalled), _)
            if matches!(state.start.mode, Mode::Facilitate | Mode::Supervise | Mode::Loop) =>
        {
            vec![why, format!("convene tell {trace} \"what to do\" && {resume}")]
        }
        (Some(Outcome::Stalled), _) => vec![why],
        (Some(Outcome::Cancelled), _) if state.was_called_off => Vec::new(),
        _ => vec![resume],
    }
}

pub(crate) fn while_alive(trace: &str, state: &State) -> Vec<String> {
    match state.open_gates.values().next() {
        Some(gate) => at_gate(gate, trace),
        None => vec![
            format!("convene trace timeline --follow {trace}"),
            format!("convene cancel {trace}"),
        ],
    }
}

fn at_gate(gate: &Gate, trace: &str) -> Vec<String> {
    let (approve, cancel) = (format!("convene approve {trace}"), format!("convene cancel {trace}"));
    let revise = |words| format!("convene revise {trace} \"{words}\"");
    match gate.kind {
        GateKind::AskHuman => vec![revise("your answer"), approve, cancel],
        _ => vec![approve, revise("feedback"), cancel],
    }
}

/// The flag of the limit that stopped the run, with room for as much again.
fn raised_limit(state: &State) -> Option<String> {
    let limit = state.stopping_limit()?;
    let raised = 2.0 * limit.used.max(limit.allowed);
    Some(match limit.limit {
        LimitKind::Timeout => format!(" --timeout {}m", (raised / 60.0).ceil()),
        LimitKind::MaxCost => format!(" --max-cost {}", (raised * 100.0).ceil() / 100.0),
        flag => format!(" --{flag} {}", raised.ceil()),
    })
}

pub(crate) fn show(commands: &[String]) -> String {
    let label = |place| if place == 0 { "next:" } else { "" };
    commands
        .iter()
        .enumerate()
        .map(|(place, command)| format!("{:6} {}\n", label(place), printable(command)))
        .collect()
}
