//! The person at the terminal, if there is one.

use std::{cell::OnceCell, io::IsTerminal};

use async_trait::async_trait;
use convene_trace::event::{Choice, Gate, GateKind};
use tokio::sync::{Mutex, mpsc};

use crate::{
    cli::console::{self, BOLD},
    engine::Approver,
    env::Env,
    report,
};

pub(crate) enum TerminalApprover {
    Terminal(Terminal),
    /// Decides through the spool, in their own time.
    Dashboard,
    Nobody,
}

impl TerminalApprover {
    pub(crate) fn find(has_dashboard: bool, env: &Env) -> Self {
        // Some runners give a job a terminal that nobody sits at.
        if console::is_ci(env) {
            Self::Nobody
        } else if std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
            Self::Terminal(Terminal::default())
        } else if has_dashboard {
            Self::Dashboard
        } else {
            Self::Nobody
        }
    }
}

#[async_trait(?Send)]
impl Approver for TerminalApprover {
    async fn decide(&self, gate: &Gate) -> Option<(Choice, String)> {
        match self {
            Self::Terminal(terminal) => terminal.ask(gate).await,
            Self::Dashboard => std::future::pending().await,
            Self::Nobody => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Terminal {
    /// Read on a thread of its own, and only once a gate needs it. The lock puts one question at a time.
    lines: OnceCell<Mutex<mpsc::UnboundedReceiver<String>>>,
}

impl Terminal {
    async fn ask(&self, gate: &Gate) -> Option<(Choice, String)> {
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
