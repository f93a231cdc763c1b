//! What a person is told: at a gate, by `status`, and at the end.

use std::path::PathBuf;

use convene_trace::{
    event::{
        FileChange, LimitKind, Outcome, Phase, PlannedTask, Report, Review, Summary, TaskState,
    },
    one_line,
};

use super::{
    PlanState,
    execution_state::{ExecutionState, TaskProgress},
    planning_state::Planner,
    prompts,
};
use crate::{
    modes::{Ending, opening::indented},
    tasks::{report, review},
};

/// Longer lists are cut: the trace has them whole.
const LISTED: usize = 40;

fn shortened(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let (first, more) = convene_trace::shortened(items, LISTED);
    first.into_iter().chain(more).collect()
}

pub(super) fn paths<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let listed = shortened(paths.into_iter().map(|path| one_line(&path.to_string_lossy(), 300)));
    if listed.is_empty() { "none".to_owned() } else { listed.join(", ") }
}

pub(super) fn how_planning_ended(state: &PlanState) -> String {
    let Some(limit) = &state.planning.limit else { return "all planners agree".to_owned() };
    match limit.limit {
        _ if state.planning.is_unanimous() => "all planners agree".to_owned(),
        LimitKind::PlanningTimeout => "planning ran out of time without agreement".to_owned(),
        flag => format!("planning reached --{flag} {} without agreement", limit.allowed),
    }
}

/// The current plan in full, and who objects to it. It is the recap when no model wrote one.
pub(super) fn plan(state: &PlanState) -> String {
    let Some(plan) = state.plans.last() else { return String::new() };
    if state.planning.number == 0 {
        return prompts::plan(plan);
    }
    let author = plan.author.as_ref().map(|author| format!(", by {author}")).unwrap_or_default();
    let objection = |planner: &Planner| match &planner.vote {
        _ if planner.agrees() || plan.author.is_none() && planner.vote.is_none() => None,
        Some(vote) => Some(indented(&format!("\n{} is against it.", planner.name), &vote.reason)),
        None => Some(format!("\n{} has not voted on it.", planner.name)),
    };
    let objections: String = state.planning.planners.iter().filter_map(objection).collect();
    format!(
        "{}\n\nThis is version {}{author}; {}.{objections}",
        prompts::plan(plan),
        plan.version,
        how_planning_ended(state)
    )
}

/// The plan is always shown in full, below a model's recap if there is one.
pub(super) fn plan_to_approve(state: &PlanState) -> String {
    match state.recap.as_ref().and_then(|recap| Some((recap.author.as_ref()?, &recap.text))) {
        Some((author, text)) => {
            format!("{}\n\n{}", indented(&format!("Recap by {author}:"), text), plan(state))
        }
        None => plan(state),
    }
}

pub(super) fn changes_to_approve(state: &PlanState, task: &PlannedTask) -> String {
    let attempt = state.execution.tasks.get(&task.id).map(|progress| &progress.details.current);
    let Some((report, changes)) =
        attempt.and_then(|attempt| attempt.filing.report.as_ref().zip(attempt.changes.as_ref()))
    else {
        return String::new();
    };
    let mut text = indented(
        &format!("{}\n\n{} reports:", task.title, report.agent),
        &report::describe(report),
    ) + "\n";
    let reviews = attempt.iter().flat_map(|attempt| &attempt.reviews);
    text.extend(reviews.map(|filed| format!("\n{}\n", one_review(filed))));
    text.extend(
        shortened(changes.disagreements.iter().map(|note| one_line(note, 300)))
            .iter()
            .map(|note| format!("\nNote: {note}.")),
    );
    text.extend(changes.files.iter().map(|file| format!("\n{}", changed_file(file))));
    text += &format!("\n\n{}", changes.diff);
    if changes.clipped {
        let history = state
            .settings
            .workspace_dir
            .as_ref()
            .map(|dir| format!(" --git-dir {}/.convene/history", dir.display()));
        text += &format!(
            "\nPart of the diff is left out. For all of it: git{} show {}\n",
            history.unwrap_or_default(),
            changes.commit
        );
    }
    text
}

pub(super) fn one_review(filed: &Review) -> String {
    indented(&format!("Review by {}: {}", filed.agent, filed.result), &review::describe(filed))
}

fn changed_file(file: &FileChange) -> String {
    let from = file.from.as_ref().map(|from| format!("{} → ", paths([from]))).unwrap_or_default();
    format!("{:6} {from}{}", file.kind.to_string(), paths([&file.path]))
}

pub(super) fn conflict(files: &[PathBuf]) -> String {
    format!("it conflicts with approved work in {}", paths(files))
}

/// Why the run waits for a person although no gate is open.
pub(super) fn blockage(state: &PlanState) -> String {
    let waiting = match state.execution.graph.stranded().len() {
        0 => String::new(),
        1 => "\n1 other task waits for that.".to_owned(),
        count => format!("\n{count} other tasks wait for that."),
    };
    blocked(&state.execution).join("\n") + &waiting
}

fn blocked(execution: &ExecutionState) -> Vec<String> {
    shortened(execution.tasks.in_state(TaskState::Blocked).map(
        |TaskProgress { planned, reason, .. }| {
            indented(&format!("Task {} ({}) is blocked:", planned.id, planned.owner), reason)
        },
    ))
}

pub(super) fn ending(state: &PlanState) -> Ending {
    let execution = &state.execution;
    let success = state.phase == Some(Phase::Done) && execution.is_complete();
    let mut lines = vec![tally(execution)];
    lines.extend(rows(execution));
    lines.extend(blocked(execution).into_iter().map(|text| format!("\n{text}")));
    Ending { success, summary: lines.join("\n") }
}

/// Says where approved work is, however the run ended, and what weakens a success.
pub(super) fn annotate(state: &PlanState, summary: &mut Summary) {
    let execution = &state.execution;
    let is_over = summary.outcome != Outcome::Paused;
    if is_over && summary.verdict.is_none() && execution.workspace.is_some() {
        summary.summary += &format!("\n\n{}", tally(execution));
    }
    if is_over {
        summary.summary.extend(reports(execution).iter().map(|text| format!("\n{text}")));
    }
    let is_left_out = |id: &_| {
        execution.tasks.get(id).is_some_and(|task| task.forced && task.state != TaskState::Pending)
    };
    summary.findings = state.reviews.for_result(is_left_out);
    if is_over
        && !execution.approved_files.is_empty()
        && let Some(workspace) = &execution.workspace
    {
        let file = |(path, exists): (_, &bool)| {
            format!("  {}{}", paths([path]), if *exists { "" } else { " (deleted)" })
        };
        summary.summary += &format!(
            "\n\nApproved files:\n{}",
            shortened(execution.approved_files.iter().map(file)).join("\n")
        );
        let dir = workspace.path.display();
        summary.summary += &match &workspace.branch {
            _ if state.is_replay => "\n\nThis was a replay, so they were not kept.".to_owned(),
            Some(branch) => {
                format!(
                    "\n\nThey are on the branch {branch}\n  to merge:   git merge {branch}\n  to \
                     tidy up: convene clean"
                )
            }
            None => format!("\n\nThey are in the folder {dir}"),
        };
    } else if summary.success {
        summary.flags.push("No task changed a file.".to_owned());
    }
    let forced = execution.tasks.in_state(TaskState::Completed).filter(|task| task.forced);
    let flag = |TaskProgress { planned, .. }: &TaskProgress| {
        let loss = match planned.reviews.as_slice() {
            [] => "none of its changes went in",
            _ => "later work was not reviewed",
        };
        format!("Task {} was forced to completed by a person; {loss}.", planned.id)
    };
    summary.flags.extend(forced.map(flag));
}

/// What each agent said of a completed task, those with known issues first in a long plan. The
/// first item is an empty line.
fn reports(execution: &ExecutionState) -> Vec<String> {
    let done = execution.tasks.in_state(TaskState::Completed).filter(|task| !task.forced);
    let reports = done.filter_map(|task| task.details.current.filing.report.as_ref());
    let mut reports: Vec<_> = reports.filter(|report| report.check.is_none()).collect();
    if reports.len() > LISTED {
        reports.sort_by_key(|report| report.known_issues.is_empty());
    }
    let describe = |report: &&Report| {
        indented(
            &format!("Task {} ({}) reports:", report.task, report.agent),
            &report::for_result(report),
        )
    };
    let gap = (!reports.is_empty()).then(String::new);
    gap.into_iter().chain(shortened(reports.iter().map(describe))).collect()
}

pub(super) fn standing(state: &PlanState) -> Vec<String> {
    let mut lines = Vec::from_iter(state.phase.map(|phase| format!("phase: {phase}")));
    if state.phase == Some(Phase::Planning) {
        let (taken, allowed) = (state.planning.turns_taken, state.settings.planning_messages);
        lines.push(format!("planning: {taken} of at most {allowed} messages"));
    }
    let versions = state.plans.iter().map(|plan| match &plan.author {
        Some(author) => format!("version {} by {author}", plan.version),
        None => format!("version {}", plan.version),
    });
    if !state.plans.is_empty() {
        lines.push(format!("plan: {}", shortened(versions).join(", ")));
    }
    lines.extend(state.execution.workspace.as_ref().map(|workspace| match &workspace.branch {
        Some(branch) => format!("workspace: the branch {branch}, in {}", workspace.path.display()),
        None => format!("workspace: the folder {}", workspace.path.display()),
    }));
    lines.extend(rows(&state.execution));
    lines
}

fn tally(execution: &ExecutionState) -> String {
    let completed = execution.tasks.in_state(TaskState::Completed).count();
    match execution.tasks.iter().len() {
        1 => format!("{completed} of 1 task completed."),
        all => format!("{completed} of {all} tasks completed."),
    }
}

/// A line for each task. In a long plan, those that need attention come first.
fn rows(execution: &ExecutionState) -> Vec<String> {
    let mut tasks: Vec<_> = execution.tasks.iter().collect();
    if tasks.len() > LISTED {
        tasks.sort_by_key(|task| {
            (task.state == TaskState::Completed, task.state == TaskState::Pending)
        });
    }
    let width = |of: fn(&PlannedTask) -> &str| {
        tasks.iter().take(LISTED).map(|task| of(&task.planned).chars().count()).max().unwrap_or(0)
    };
    let (id_width, owner_width) =
        (width(|task| task.id.as_str()), width(|task| task.owner.as_str()));
    shortened(tasks.iter().map(|task| {
        let PlannedTask { id, owner, title, depends_on, reviews, .. } = &task.planned;
        let note = match task.state {
            TaskState::Completed if task.forced => " (forced)".to_owned(),
            TaskState::Pending | TaskState::Completed if !reviews.is_empty() => {
                format!(" (reviews {})", one_line(&prompts::ids(reviews), 40))
            }
            TaskState::Completed if changed_nothing(task) => " (no changes)".to_owned(),
            TaskState::Skipped => format!(" ({})", one_line(&task.reason, 80)),
            TaskState::Pending if !depends_on.is_empty() => {
                format!(" (after {})", one_line(&prompts::ids(depends_on), 40))
            }
            _ if task.attempt > 1 => format!(" (attempt {})", task.attempt),
            _ => String::new(),
        };
        let (state, title) = (task.state.to_string(), one_line(title, 80));
        format!("  {state:9}  {id:id_width$}  {owner:owner_width$}  {title}{note}")
    }))
}

/// Whether a model's task changed no file. A check is not expected to change any.
fn changed_nothing(task: &TaskProgress) -> bool {
    let attempt = &task.details.current;
    attempt.filing.report.as_ref().is_some_and(|report| report.check.is_none())
        && attempt.changes.as_ref().is_some_and(|changes| changes.files.is_empty())
}
