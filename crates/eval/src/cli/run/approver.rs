//! Who decides at a gate: the person at the terminal, one at the dashboard, or nobody.

use std::cell::OnceCell;

use async_trait::async_trait;
use convene_trace::event::{Choice, Gate, GateKind};
use tokio::sync::{Mutex, mpsc};

use crate::{
    cli::console::{self, BOLD},
    engine::Approver,
    env::Env,
    lifecycle::steer::Unattended,
    report,
};

pub(super) fn find(has_dashboard: bool, env: &Env) -> Box<dyn Approver> {
    if console::has_person(env) {
        Box::new(TerminalApprover::default())
    } else if has_dashboard && !console::is_ci(env) {
        Box::new(DashboardApprover)
    } else {
        Box::new(Unattended)
    }
}

/// Waits for ever, because the dashboard's decision arrives through the run's inbox.
struct DashboardApprover;

#[async_trait(?Send)]
impl Approver for DashboardApprover {
    async fn decide(&self, _: &Gate) -> Option<(Choice, String)> {
        std::future::pending().await
    }
}

#[derive(Default)]
struct TerminalApprover {
    /// Standard input, read on a thread from the first gate on. The lock keeps gates in turn.
    lines: OnceCell<Mutex<mpsc::UnboundedReceiver<String>>>,
}

#[async_trait(?Send)]
impl Approver for TerminalApprover {
    async fn decide(&self, gate: &Gate) -> Option<(Choice, String)> {
        let mut lines = self.lines.get_or_init(read_lines).lock().await;
        // What was typed before the gate was shown cannot be a decision on it.
        while lines.try_recv().is_ok() {}
        console::note(&format!("\n{}", report::show_gate(gate)));
        let mut read = async |prompt: &str| {
            console::prompt(&format!("{BOLD}{prompt}{BOLD:#} "));
            lines.recv().await.map(|line| line.trim().to_owned())
        };
        if gate.kind == GateKind::AskHuman {
            let answer = read("Your answer (empty to pause):").await?;
            return (!answer.is_empty()).then_some((Choice::Revise, answer));
        }
        loop {
            match read("[a]pprove, [r]evise, [c]ancel or [p]ause?").await?.to_lowercase().as_str() {
                "a" | "approve" | "y" | "yes" => return Some((Choice::Approve, String::new())),
                "c" | "cancel" => return Some((Choice::Cancel, String::new())),
                "p" | "pause" => return None,
                "r" | "revise" => {
                    let feedback = read("What should change?").await?;
                    if !feedback.is_empty() {
                        return Some((Choice::Revise, feedback));
                    }
                }
                _ => {}
            }
        }
    }
}

fn read_lines() -> Mutex<mpsc::UnboundedReceiver<String>> {
    let (sender, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    Mutex::new(receiver)
}
