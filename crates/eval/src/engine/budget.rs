//! Compares what a run has spent with its limits.

use std::time::Duration;

use convene_trace::event::{Limit, LimitKind, Member};

use super::State;

impl State {
    /// How many turns each of an agent's conversations may take.
    pub(crate) fn turn_allowance(&self, member: &Member) -> Option<u32> {
        if member.acp().is_some() {
            return None;
        }
        let of_run = self.budgets.max_turns;
        let allowance = match member.max_turns {
            // A limit that a resume has raised is raised for everyone.
            Some(own) if of_run != self.start.budgets.max_turns && own > 0 => {
                of_run.map(|raised| raised.max(own))
            }
            Some(own) => Some(own),
            None => of_run,
        };
        allowance.filter(|turns| *turns > 0)
    }

    /// The limit that forbids another model call.
    pub(crate) fn limit_on_calls(&self) -> Option<Limit> {
        let tokens = self.spend.usage.total_tokens() as f64;
        // A cost that cannot be counted cannot be shown to be within its limit.
        let cost = |allowed| self.spend.cost_usd.unwrap_or(allowed);
        self.spent_limit
            .clone()
            .or_else(|| reached(LimitKind::MaxTokens, self.budgets.max_tokens? as f64, tokens))
            .or_else(|| {
                self.budgets
                    .max_cost_usd
                    .and_then(|allowed| reached(LimitKind::MaxCost, allowed, cost(allowed)))
            })
    }

    /// The limit that calls in flight have taken the run past.
    pub(crate) fn overshoot(&self) -> Option<Limit> {
        self.limit_on_calls().filter(|limit| limit.used > limit.allowed)
    }

    /// The limit that forbids another message.
    pub(crate) fn limit_on_messages(&self) -> Option<Limit> {
        reached(LimitKind::MaxMessages, self.budgets.max_messages? as f64, self.messages as f64)
    }

    /// How much longer a run of this age may go on, or the limit that it has reached.
    pub(crate) fn time_left(&self, running_time: Duration) -> Result<Duration, Limit> {
        let Some(allowed) = self.budgets.timeout_ms.map(Duration::from_millis) else {
            return Ok(Duration::MAX);
        };
        match reached(LimitKind::Timeout, allowed.as_secs_f64(), running_time.as_secs_f64()) {
            Some(limit) => Err(limit),
            None => Ok(allowed.saturating_sub(running_time)),
        }
    }
}

fn reached(kind: LimitKind, allowed: f64, used: f64) -> Option<Limit> {
    (used >= allowed).then(|| Limit::new(kind, allowed, used))
}

pub(crate) fn describe_limit(limit: &Limit) -> String {
    let Limit { limit: flag, allowed, used, .. } = limit;
    let who = limit.agent.as_ref().map_or("The run", |agent| agent.as_str());
    match flag {
        _ if limit.is_estimate => {
            let needed = if *flag == LimitKind::MaxCost {
                format!("${used:.2}")
            } else {
                format!("{used} tokens")
            };
            format!(
                "Sending the change takes at least {needed}, which --{flag} {allowed} cannot hold. Raise it, or narrow the review with --base or --exclude."
            )
        }
        LimitKind::MaxTurns => format!("{who} ran out of turns (--{flag} {allowed})."),
        LimitKind::MaxCost => format!("{who} spent ${used:.4}, which reaches --{flag} {allowed}."),
        LimitKind::MaxTokens => {
            format!("{who} used {used} tokens, which reaches --{flag} {allowed}.")
        }
        LimitKind::Timeout | LimitKind::PlanningTimeout => {
            let allowed = Duration::from_millis((allowed * 1000.0).round() as u64);
            format!("{who} ran out of time (--{flag} {}).", humantime::format_duration(allowed))
        }
        _ => format!("{who} reached --{flag} {allowed}."),
    }
}
