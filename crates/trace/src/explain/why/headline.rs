//! The cause of an ending, in one sentence.

use super::{
    Explanation,
    activity::State,
    messages::{AgentVotes, Standing},
    work::{Work, subject},
};
use crate::{
    event::{Limit, LimitKind, Outcome, ReviewResult, StandIn, TaskState, Verdict},
    explain::{counted, listed, wording},
};

pub(super) fn cause(run: &Explanation) -> String {
    let work = run.work.as_ref();
    let found = match run.outcome.outcome() {
        Some(Outcome::Success) => work.and_then(work_done).or_else(|| why_success(run)),
        Some(Outcome::Failure) => work.and_then(work_undone).or_else(|| why_failure(run)),
        Some(Outcome::Budget) => run.limits.back().map(|limit| describe_limit(&limit.event)),
        Some(Outcome::Paused) => work.and_then(what_is_awaited),
        Some(Outcome::Stalled | Outcome::Cancelled | Outcome::Error) => None,
        None if run.is_session_log => {
            Some(format!("a session log records no outcome; {}", last_logged(run)))
        }
        None => Some(format!("the trace has no ending; {}", unfinished(run))),
    };
    let said = run.summary.as_deref().and_then(|text| text.trim().lines().next());
    found.unwrap_or_else(|| said.unwrap_or("the trace gives no reason").to_owned())
}

fn names<'a>(agents: impl Iterator<Item = &'a AgentVotes>) -> Option<String> {
    Some(listed(agents.map(|agent| &agent.name), 3)).filter(|names| !names.is_empty())
}

fn why_success(run: &Explanation) -> Option<String> {
    let lead = &run.conclusion.as_ref()?.event.agent;
    if let Some(against) = names(run.messages.with(Standing::NoGo)) {
        return Some(format!("{lead} concluded it over the no-go of {against}"));
    }
    let has_no_vote = [Standing::Lead, Standing::Verifier, Standing::Skipped];
    let participants =
        run.messages.agents.iter().filter(|agent| !has_no_vote.contains(&agent.standing));
    let without_vote = names(participants.filter(|agent| agent.standing != Standing::Go));
    match (names(run.messages.with(Standing::Go)), without_vote) {
        (Some(go), None) => Some(format!("{go} voted go")),
        (Some(go), Some(rest)) => Some(format!("{go} voted go; {rest} did not vote")),
        (None, _) => Some(format!("{lead} concluded it, and nobody voted")),
    }
}

fn why_failure(run: &Explanation) -> Option<String> {
    let with = |standing| run.messages.with(standing);
    let lost = |cause| {
        let is_lost = move |agent: &&AgentVotes| {
            agent.answers.back().and_then(|answer| answer.stand_in) == Some(cause)
        };
        names(with(Standing::NoAnswer).filter(is_lost))
    };
    let unvoted = with(Standing::NoVote).chain(with(Standing::NeverAsked));
    let blockers = run.review.blocked_at().map(|blockers| format!(", with {blockers}"));
    let objected = format!("voted no-go{}", blockers.unwrap_or_default());
    let reasons = [
        (names(with(Standing::NoGo)), objected.as_str()),
        (lost(StandIn::Error), "failed before answering"),
        (lost(StandIn::Budget), "ran out of turns"),
        (lost(StandIn::Silence), "would not answer"),
        (names(with(Standing::Silent)), "had not answered"),
        (names(unvoted.filter(|agent| agent.required)), "gave no vote, and one is required"),
    ];
    let reasons = reasons.into_iter().filter_map(|(who, what)| Some(format!("{} {what}", who?)));
    let reasons: Vec<_> = reasons.chain(run.review.lacking_coverage()).collect();
    if !reasons.is_empty() {
        return Some(reasons.join("; "));
    }
    let conclusion = &run.conclusion.as_ref()?.event;
    let has_votes = (run.messages.agents.iter().filter_map(|agent| agent.vote.as_ref()))
        .any(|vote| vote.verdict == Some(Verdict::Go));
    let aside = if has_votes { ", though nobody voted no-go" } else { "" };
    (!conclusion.success).then(|| format!("{} concluded it{aside}", conclusion.agent))
}

fn work_done(work: &Work) -> Option<String> {
    let completed = counted(work.tasks.in_state(TaskState::Completed).count() as u64, "task");
    let forced = match work.tasks.iter().filter(|task| task.forced).count() {
        0 => String::new(),
        forced => format!(", {forced} of them forced by a person"),
    };
    (work.tasks.iter().len() > 0).then(|| format!("{completed} completed{forced}"))
}

fn work_undone(work: &Work) -> Option<String> {
    let tasks = |state| {
        let ids: Vec<_> = work.tasks.in_state(state).map(|task| &task.planned.id).collect();
        let (noun, verb) = if ids.len() == 1 { ("task", "is") } else { ("tasks", "are") };
        (!ids.is_empty()).then(|| format!("{noun} {} {verb} {state}", listed(ids, 5)))
    };
    let cycles = || work.cycles.iter().rev();
    let verification = cycles().find_map(|cycle| cycle.verification.as_ref());
    let review = cycles().find_map(|cycle| cycle.review.as_ref());
    let reasons = [
        tasks(TaskState::Blocked),
        tasks(TaskState::Skipped),
        verification
            .filter(|last| !last.event.passed)
            .map(|last| format!("{} fails", last.event.subject())),
        (review.filter(|last| last.event.result == ReviewResult::Fail))
            .map(|last| format!("task {} failed its last review", last.event.task)),
    ];
    let reasons: Vec<_> = reasons.into_iter().flatten().collect();
    (!reasons.is_empty()).then(|| reasons.join("; "))
}

fn what_is_awaited(work: &Work) -> Option<String> {
    if work.open_gates.is_empty() {
        return work_undone(work).map(|undone| format!("{undone}, and a person must steer"));
    }
    let subjects = listed(work.open_gates.iter().map(|gate| subject(&gate.event)), 3);
    Some(format!("a person must decide on {subjects}"))
}

fn last_logged(run: &Explanation) -> String {
    match run.activity.first() {
        None => "no model was asked anything".into(),
        Some(last) if last.state == State::Idle => format!("{} had finished its turn", last.agent),
        Some(_) => unfinished(run),
    }
}

fn unfinished(run: &Explanation) -> String {
    let in_state = |state| run.activity.iter().filter(move |activity| activity.state == state);
    let mut working: Vec<_> = in_state(State::Working).map(|activity| &activity.agent).collect();
    working.dedup();
    if let Some(end) = &run.conclusion {
        format!("{} concluded, but the run did not record its result", end.event.agent)
    } else if !working.is_empty() {
        let verb = if working.len() == 1 { "was" } else { "were" };
        format!("{} {verb} still at work", listed(working, 3))
    } else if let Some(activity) = in_state(State::Failed).next() {
        format!("the model of {} failed", activity.agent)
    } else if let Some(activity) = in_state(State::OutOfTurns).next() {
        format!("{} ran out of turns", activity.agent)
    } else if let Some(wait) = run.messages.waiting.last() {
        format!("{} was waiting for {}", wait.question.agent, wait.on)
    } else if let Some(awaited) = run.work.as_ref().and_then(what_is_awaited) {
        awaited
    } else if let Some(lead) = run.messages.with(Standing::Lead).next() {
        format!("{} never concluded", lead.name)
    } else {
        "the run was killed, or is still going".into()
    }
}

/// Such as `writer reached --max-turns (20 of 20)`.
pub(super) fn describe_limit(limit: &Limit) -> String {
    let amount = |value: f64| match limit.limit {
        LimitKind::MaxCost => format!("${}", wording::rounded(value)),
        LimitKind::Timeout | LimitKind::PlanningTimeout => format!("{value:.1}s"),
        _ => value.to_string(),
    };
    let who = limit.agent.as_ref().map_or("the run", |agent| agent.as_str());
    format!("{who} reached --{} ({} of {})", limit.limit, amount(limit.used), amount(limit.allowed))
}
