//! The part of an explanation that is about plans, gates, tasks and cycles.

use super::{
    At,
    layout::{BAD, CAUTION, DIM, GOOD, PLAIN, TextLayout, Verbosity},
    work::{Cycle, Delivered, Task, WithEvidence, Work, subject},
};
use crate::{
    event::{Choice, Decider, ReportStatus, ReviewResult, TaskState},
    explain::{counted, listed},
};

/// At most this many tasks in each state get a row.
const TASKS_SHOWN: usize = 10;

pub(super) fn write(work: &Work, is_narrowed: bool, layout: &mut TextLayout) {
    layout.section("Waiting for a decision");
    for gate in &work.open_gates {
        layout.row(gate.seq, CAUTION, &subject(&gate.event));
        layout.quote(&gate.event.shown, Verbosity::Full);
    }
    tasks(work, is_narrowed, layout);
    layout.section("Cycles, the last first");
    let last_worked = work.cycles.iter().rev().position(|cycle| cycle.delivered.report.is_some());
    for (age, shown) in work.cycles.iter().rev().enumerate() {
        let is_recent = age <= last_worked.unwrap_or(0);
        cycle(shown, if is_recent { Verbosity::Full } else { Verbosity::Brief }, layout);
    }
    layout.earlier(work.cycles.earlier());
    plans(work, layout);
    people(work, layout);
    layout.section("Phases");
    layout.earlier(work.phases.earlier());
    for At { seq, event } in work.phases.iter() {
        layout.row(*seq, PLAIN, &with_reason(event.phase, event.reason.as_deref()));
    }
    if let Some(workspace) = &work.workspace {
        layout.section("Workspace");
        let branch = workspace.branch.as_ref().map(|name| format!("on the branch {name}"));
        let text = format!("{} {}", workspace.path.display(), branch.unwrap_or_default());
        layout.row(None, PLAIN, &text);
    }
}

fn with_reason(what: impl std::fmt::Display, reason: Option<&str>) -> String {
    match reason {
        None | Some("") => what.to_string(),
        Some(reason) => format!("{what}: {reason}"),
    }
}

fn tasks(work: &Work, is_narrowed: bool, layout: &mut TextLayout) {
    use TaskState::{Blocked, Completed, Pending, Proposed, Running, Skipped};
    layout.section("Tasks");
    for state in [Blocked, Running, Proposed, Skipped, Pending, Completed] {
        let tasks = work.tasks.in_state(state);
        let verbosity =
            if state == Blocked || is_narrowed { Verbosity::Full } else { Verbosity::Brief };
        let (shown, more) = crate::shortened(tasks, TASKS_SHOWN);
        shown.into_iter().for_each(|shown| task(shown, verbosity, layout));
        if let Some(more) = more {
            layout.row(None, DIM, &format!("{more} {state}"));
        }
    }
}

fn task(task: &Task, verbosity: Verbosity, layout: &mut TextLayout) {
    let style = match task.state {
        TaskState::Blocked => BAD,
        TaskState::Completed if !task.forced => GOOD,
        TaskState::Pending => PLAIN,
        _ => CAUTION,
    };
    let planned = &task.planned;
    let mut facts = vec![planned.owner.to_string()];
    facts.extend(task.forced.then(|| "forced by a person".into()));
    facts.extend((task.attempt > 1).then(|| format!("attempt {}", task.attempt)));
    let (id, facts) = (&planned.id, facts.join(", "));
    layout.row(task.seq, style, &format!("task {id} {} ({facts}): {}", task.state, planned.title));
    let report = task.details.delivered.report.as_ref();
    if report.is_none_or(|report| report.event.summary != task.reason) {
        layout.quote(&task.reason, verbosity);
    }
    if !task.details.waits_for.is_empty() && task.state == TaskState::Pending {
        layout.detail(None, PLAIN, &format!("needs {}", listed(&task.details.waits_for, 8)));
    }
    delivered(&task.details.delivered, verbosity, layout);
}

fn delivered(delivered: &Delivered, verbosity: Verbosity, layout: &mut TextLayout) {
    if let Some(WithEvidence { seq, event: report, evidence }) = &delivered.report {
        let style = if report.status == ReportStatus::Blocked { BAD } else { PLAIN };
        layout.detail(*seq, style, &format!("{} reported {}", report.agent, report.status));
        layout.quote(&report.summary, verbosity);
        for issue in &report.known_issues {
            layout.detail(None, CAUTION, &format!("known issue: {issue}"));
        }
        if let Some(check) = &report.check {
            layout.check(check);
        }
        if verbosity == Verbosity::Full {
            layout.evidence(evidence, verbosity);
        }
    }
    if !delivered.files.is_empty() {
        let files = listed(delivered.files.iter().map(|file| file.path.display()), 5);
        layout.detail(None, DIM, &format!("changed {files}"));
    }
    for disagreement in &delivered.disagreements {
        layout.detail(None, CAUTION, &format!("against the report: {disagreement}"));
    }
}

fn cycle(cycle: &Cycle, verbosity: Verbosity, layout: &mut TextLayout) {
    layout.row(cycle.seq, PLAIN, &format!("cycle {}", cycle.number));
    for decide in cycle.decisions.iter() {
        let title = decide.event.task.as_ref().map(|task| task.title.as_str());
        let what = format!("{} decided {}", decide.event.agent, decide.event.action);
        layout.detail(decide.seq, PLAIN, &with_reason(what, title));
        layout.quote(&decide.event.reason, verbosity);
    }
    delivered(&cycle.delivered, verbosity, layout);
    match cycle.verification.as_ref().map(|run| (run, run.event.subject())) {
        Some((run, subject)) if run.event.passed => {
            layout.detail(run.seq, GOOD, &format!("{subject} passed"))
        }
        Some((run, subject)) => {
            layout.detail(run.seq, BAD, &format!("{subject} failed"));
            layout.quote(&run.event.output, verbosity);
            layout.check(&run.event.check);
        }
        None => {}
    }
    let Some(review) = &cycle.review else { return };
    let (style, did) = match review.event.result {
        ReviewResult::Pass => (GOOD, "passed"),
        ReviewResult::Fail => (BAD, "failed"),
    };
    layout.detail(review.seq, style, &format!("{} {did} it", review.event.agent));
    layout.quote(&review.event.summary, verbosity);
    if verbosity == Verbosity::Full {
        for finding in &review.event.findings {
            let text = format!(
                "{} {}: {} ({})",
                finding.severity, finding.kind, finding.description, finding.evidence
            );
            layout.detail(None, CAUTION, &text);
        }
        layout.evidence(&review.evidence, verbosity);
    }
}

fn plans(work: &Work, layout: &mut TextLayout) {
    layout.section("Plans");
    layout.earlier(work.plans.earlier());
    for plan in work.plans.iter() {
        let author = plan.author.as_ref().map(|name| format!(" by {name}")).unwrap_or_default();
        let tasks = counted(plan.tasks as u64, "task");
        let what = format!("version {}{author}, with {tasks}", plan.version);
        layout.row(plan.seq, PLAIN, &with_reason(what, Some(&crate::one_line(&plan.text, 100))));
        for vote in &plan.votes {
            let (style, did) =
                if vote.event.agree { (DIM, "agreed") } else { (CAUTION, "objected") };
            let text = with_reason(format!("{} {did}", vote.event.agent), Some(&vote.event.reason));
            layout.detail(vote.seq, style, &text);
        }
    }
}

fn people(work: &Work, layout: &mut TextLayout) {
    layout.section("Decisions");
    layout.earlier(work.decisions.earlier());
    for decided in work.decisions.iter() {
        let decision = &decided.decision.event;
        let (style, did) = match decision.choice {
            Choice::Approve => (PLAIN, "approved"),
            Choice::Revise => (CAUTION, "sent back"),
            Choice::Cancel => (BAD, "refused, and the run cancelled,"),
        };
        let who = match decision.by {
            Decider::Flag => "--approve",
            Decider::Recording => "the recording",
            Decider::Terminal | Decider::Command | Decider::Dashboard => "a person",
        };
        let what = format!("{}: {did} by {who}", decided.subject);
        layout.row(decided.decision.seq, style, &what);
        layout.quote(&decision.feedback, Verbosity::Brief);
    }
    layout.section("Told by a person");
    layout.earlier(work.tells.earlier());
    for tell in work.tells.iter() {
        layout.row(tell.seq, PLAIN, &with_reason(tell.event.kind, Some(&tell.event.text)));
    }
}
