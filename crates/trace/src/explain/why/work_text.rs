//! The part of an explanation that is about plans, gates, tasks and cycles.

use super::{
    sheet::{BAD, CAUTION, DIM, GOOD, PLAIN, Room, Sheet},
    work::{Cycle, Delivered, Task, Work, subject},
};
use crate::{
    event::{Choice, Decider, ReportStatus, ReviewResult, TaskState},
    explain::{counted, listed},
};

/// Of the tasks in each state, no more than this many get a row.
const TASKS_SHOWN: usize = 10;

pub(super) fn write(work: &Work, is_narrowed: bool, sheet: &mut Sheet) {
    sheet.section("Waiting for a decision");
    for gate in &work.open_gates {
        sheet.row(gate.seq, CAUTION, &subject(&gate.it));
        sheet.quote(&gate.it.shown, Room::Full);
    }
    tasks(work, is_narrowed, sheet);
    sheet.section("Cycles, the last first");
    let last_worked = work.cycles.iter().rev().position(|it| it.delivered.report.is_some());
    for (age, it) in work.cycles.iter().rev().enumerate() {
        cycle(it, if age <= last_worked.unwrap_or(0) { Room::Full } else { Room::Glance }, sheet);
    }
    sheet.earlier(work.cycles.earlier());
    plans(work, sheet);
    people(work, sheet);
    sheet.section("Phases");
    sheet.earlier(work.phases.earlier());
    for change in work.phases.iter() {
        sheet.row(change.seq, PLAIN, &with_reason(change.it.phase, change.it.reason.as_deref()));
    }
    if let Some(workspace) = &work.workspace {
        sheet.section("Workspace");
        let branch = workspace.branch.as_ref().map(|name| format!("on the branch {name}"));
        let text = format!("{} {}", workspace.path.display(), branch.unwrap_or_default());
        sheet.row(None, PLAIN, &text);
    }
}

fn with_reason(what: impl std::fmt::Display, reason: Option<&str>) -> String {
    match reason {
        None | Some("") => what.to_string(),
        Some(reason) => format!("{what}: {reason}"),
    }
}

fn tasks(work: &Work, is_narrowed: bool, sheet: &mut Sheet) {
    use TaskState::{Blocked, Completed, Pending, Proposed, Running, Skipped};
    sheet.section("Tasks");
    for state in [Blocked, Running, Proposed, Skipped, Pending, Completed] {
        let mut tasks = work.in_state(state);
        let room = if state == Blocked || is_narrowed { Room::Full } else { Room::Glance };
        tasks.by_ref().take(TASKS_SHOWN).for_each(|it| task(it, room, sheet));
        match tasks.count() {
            0 => {}
            more => sheet.row(None, DIM, &format!("and {more} more {state}")),
        }
    }
}

fn task(task: &Task, room: Room, sheet: &mut Sheet) {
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
    sheet.row(task.seq, style, &format!("task {id} {} ({facts}): {}", task.state, planned.title));
    let report = task.delivered.report.as_ref();
    if report.is_none_or(|report| report.it.summary != task.reason) {
        sheet.quote(&task.reason, room);
    }
    if !task.waits_for.is_empty() && task.state == TaskState::Pending {
        sheet.detail(None, PLAIN, &format!("needs {}", listed(&task.waits_for, 8)));
    }
    delivered(&task.delivered, room, sheet);
}

fn delivered(delivered: &Delivered, room: Room, sheet: &mut Sheet) {
    if let Some(report) = &delivered.report {
        let style = if report.it.status == ReportStatus::Blocked { BAD } else { PLAIN };
        sheet.detail(
            report.seq,
            style,
            &format!("{} reported {}", report.it.agent, report.it.status),
        );
        sheet.quote(&report.it.summary, room);
        for issue in &report.it.known_issues {
            sheet.detail(None, CAUTION, &format!("known issue: {issue}"));
        }
        if let Some(check) = &report.it.check {
            sheet.check(check);
        }
        if room == Room::Full {
            sheet.evidence(&report.evidence, room);
        }
    }
    if !delivered.files.is_empty() {
        let files = listed(delivered.files.iter().map(|file| file.path.display()), 5);
        sheet.detail(None, DIM, &format!("changed {files}"));
    }
    for disagreement in &delivered.disagreements {
        sheet.detail(None, CAUTION, &format!("against the report: {disagreement}"));
    }
}

fn cycle(cycle: &Cycle, room: Room, sheet: &mut Sheet) {
    sheet.row(cycle.seq, PLAIN, &format!("cycle {}", cycle.number));
    for decide in cycle.decisions.iter() {
        let title = decide.it.task.as_ref().map(|task| task.title.as_str());
        let what = format!("{} decided {}", decide.it.agent, decide.it.action);
        sheet.detail(decide.seq, PLAIN, &with_reason(what, title));
        sheet.quote(&decide.it.reason, room);
    }
    delivered(&cycle.delivered, room, sheet);
    match &cycle.verification {
        Some(run) if run.it.passed => sheet.detail(run.seq, GOOD, "the verification passed"),
        Some(run) => {
            sheet.detail(run.seq, BAD, "the verification failed");
            sheet.quote(&run.it.output, room);
            sheet.check(&run.it.check);
        }
        None => {}
    }
    let Some(review) = &cycle.review else { return };
    let (style, did) = match review.it.result {
        ReviewResult::Pass => (GOOD, "passed"),
        ReviewResult::Fail => (BAD, "failed"),
    };
    sheet.detail(review.seq, style, &format!("{} {did} it", review.it.agent));
    sheet.quote(&review.it.summary, room);
    if room == Room::Full {
        for it in &review.it.findings {
            let text = format!("{} {}: {} ({})", it.severity, it.kind, it.description, it.evidence);
            sheet.detail(None, CAUTION, &text);
        }
        sheet.evidence(&review.evidence, room);
    }
}

fn plans(work: &Work, sheet: &mut Sheet) {
    sheet.section("Plans");
    sheet.earlier(work.plans.earlier());
    for plan in work.plans.iter() {
        let author = plan.author.as_ref().map(|name| format!(" by {name}")).unwrap_or_default();
        let tasks = counted(plan.tasks as u64, "task");
        let what = format!("version {}{author}, with {tasks}", plan.version);
        sheet.row(plan.seq, PLAIN, &with_reason(what, Some(&crate::one_line(&plan.text, 100))));
        for vote in &plan.votes {
            let (style, did) = if vote.it.agree { (DIM, "agreed") } else { (CAUTION, "objected") };
            let text = with_reason(format!("{} {did}", vote.it.agent), Some(&vote.it.reason));
            sheet.detail(vote.seq, style, &text);
        }
    }
}

fn people(work: &Work, sheet: &mut Sheet) {
    sheet.section("Decisions");
    sheet.earlier(work.decisions.earlier());
    for decided in work.decisions.iter() {
        let decision = &decided.decision.it;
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
        sheet.row(decided.decision.seq, style, &what);
        sheet.quote(&decision.feedback, Room::Glance);
    }
    sheet.section("Told by a person");
    sheet.earlier(work.tells.earlier());
    for tell in work.tells.iter() {
        sheet.row(tell.seq, PLAIN, &with_reason(tell.it.kind, Some(&tell.it.text)));
    }
}
