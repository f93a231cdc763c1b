//! What a person is told: at a gate, by `status`, and at the end.

use std::path::PathBuf;

use convene_trace::{
    event::{FileChange, LimitKind, Outcome, Phase, PlannedTask, Summary, TaskState},
    one_line,
};

use super::{
    Course,
    board::{Board, Card},
    prompts,
    table::Planner,
};
use crate::{modes::Ending, tasks::report};

/// Longer lists are cut: the trace has them whole.
const LISTED: usize = 40;

/// `text` below `heading`, set in so that none of its lines can pass for the runtime's.
pub(super) fn indented(heading: &str, text: &str) -> String {
    let lines =
        text.trim().lines().map(|line| format!("\n    {line}").trim_end_matches(' ').to_owned());
    heading.to_owned() + &lines.collect::<String>()
}

fn shortened(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut items = items.into_iter();
    let mut listed: Vec<_> = items.by_ref().take(LISTED).collect();
    listed.extend(
        Some(items.count()).filter(|rest| *rest > 0).map(|rest| format!("and {rest} more")),
    );
    listed
}

pub(super) fn paths<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let listed = shortened(paths.into_iter().map(|path| one_line(&path.to_string_lossy(), 300)));
    if listed.is_empty() { "none".to_owned() } else { listed.join(", ") }
}

pub(super) fn how_planning_ended(course: &Course) -> String {
    let Some(limit) = &course.table.limit else { return "all planners agree".to_owned() };
    match limit.limit {
        _ if course.table.is_unanimous() => "all planners agree".to_owned(),
        LimitKind::PlanningTimeout => "planning ran out of time without agreement".to_owned(),
        flag => format!("planning reached --{flag} {} without agreement", limit.allowed),
    }
}

/// The current plan in full, and who stands behind it. It is also the runtime's recap.
pub(super) fn plan(course: &Course) -> String {
    let Some(plan) = course.plans.last() else { return String::new() };
    if course.table.number == 0 {
        return prompts::plan(plan);
    }
    let author = plan.author.as_ref().map(|author| format!(", by {author}")).unwrap_or_default();
    let objection = |planner: &Planner| match &planner.vote {
        _ if planner.agrees() || plan.author.is_none() && planner.vote.is_none() => None,
        Some(vote) => Some(indented(&format!("\n{} is against it.", planner.name), &vote.reason)),
        None => Some(format!("\n{} has not voted on it.", planner.name)),
    };
    let objections: String = course.table.planners.iter().filter_map(objection).collect();
    format!(
        "{}\n\nThis is version {}{author}; {}.{objections}",
        prompts::plan(plan),
        plan.version,
        how_planning_ended(course)
    )
}

/// A model's recap never stands in for the plan itself.
pub(super) fn plan_to_approve(course: &Course) -> String {
    match course.recap.as_ref().and_then(|recap| Some((recap.author.as_ref()?, &recap.text))) {
        Some((author, text)) => {
            format!("{}\n\n{}", indented(&format!("Recap by {author}:"), text), plan(course))
        }
        None => plan(course),
    }
}

pub(super) fn changes_to_approve(course: &Course, task: &PlannedTask) -> String {
    let attempt = course.board.card(&task.id).map(|card| &card.attempt);
    let Some((report, changes)) =
        attempt.and_then(|it| it.filing.report.as_ref().zip(it.changes.as_ref()))
    else {
        return String::new();
    };
    let mut text = indented(
        &format!("{}\n\n{} reports:", task.title, report.agent),
        &report::describe(report),
    ) + "\n";
    text.extend(
        shortened(changes.disagreements.iter().map(|it| one_line(it, 300)))
            .iter()
            .map(|it| format!("\nNote: {it}.")),
    );
    text.extend(changes.files.iter().map(|file| format!("\n{}", changed_file(file))));
    text += &format!("\n\n{}", changes.diff);
    if changes.clipped {
        let history = course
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

fn changed_file(file: &FileChange) -> String {
    let from = file.from.as_ref().map(|from| format!("{} → ", paths([from]))).unwrap_or_default();
    format!("{:6} {from}{}", file.kind.to_string(), paths([&file.path]))
}

pub(super) fn conflict(files: &[PathBuf]) -> String {
    format!("it conflicts with approved work in {}", paths(files))
}

/// Why the run waits for a person although no gate is open.
pub(super) fn blockage(course: &Course) -> String {
    let waiting = match course.board.graph.stranded().len() {
        0 => String::new(),
        1 => "\n1 other task waits for that.".to_owned(),
        count => format!("\n{count} other tasks wait for that."),
    };
    blocked(&course.board).join("\n") + &waiting
}

fn blocked(board: &Board) -> Vec<String> {
    let blocked = board.graph.tasks().filter(|(_, state)| *state == TaskState::Blocked);
    shortened(blocked.filter_map(|(task, _)| {
        let last = &board.card(&task.id)?.last;
        Some(indented(&format!("Task {} ({}) is blocked:", task.id, last.owner), &last.reason))
    }))
}

pub(super) fn ending(course: &Course) -> Ending {
    let board = &course.board;
    let success = course.phase == Some(Phase::Done) && board.is_complete();
    let mut lines = vec![tally(board)];
    lines.extend(rows(board));
    lines.extend(blocked(board).into_iter().map(|text| format!("\n{text}")));
    Ending { success, summary: lines.join("\n") }
}

/// Says where approved work is, however the run ended, and what weakens a success.
pub(super) fn annotate(course: &Course, summary: &mut Summary) {
    let board = &course.board;
    let is_over = summary.outcome != Outcome::Paused;
    if is_over && summary.verdict.is_none() && board.workspace.is_some() {
        summary.summary += &format!("\n\n{}", tally(board));
    }
    if let Some(workspace) =
        board.workspace.as_ref().filter(|_| is_over && !board.approved_files.is_empty())
    {
        let file = |(path, exists): (_, &bool)| {
            format!("  {}{}", paths([path]), if *exists { "" } else { " (deleted)" })
        };
        summary.summary += &format!(
            "\n\nApproved files:\n{}",
            shortened(board.approved_files.iter().map(file)).join("\n")
        );
        let dir = workspace.path.display();
        summary.summary += &match &workspace.branch {
            _ if course.is_replay => "\n\nThis was a replay, so they were not kept.".to_owned(),
            Some(branch) => {
                format!(
                    "\n\nThey are on the branch {branch}\n  to merge:   git merge {branch}\n  to \
                     tidy up: git worktree remove {dir}"
                )
            }
            None => format!("\n\nThey are in the folder {dir}"),
        };
    } else if summary.success {
        summary.flags.push("No task changed a file.".to_owned());
    }
    let completed = board.graph.tasks().filter(|(_, state)| *state == TaskState::Completed);
    let forced =
        completed.filter(|(task, _)| board.card(&task.id).is_some_and(|card| card.last.forced));
    let flag = |(task, _): (&PlannedTask, _)| {
        format!(
            "Task {} was forced to completed by a person; none of its changes went in.",
            task.id
        )
    };
    summary.flags.extend(forced.map(flag));
}

pub(super) fn standing(course: &Course) -> Vec<String> {
    let mut lines = Vec::from_iter(course.phase.map(|phase| format!("phase: {phase}")));
    if course.phase == Some(Phase::Planning) {
        let (taken, allowed) = (course.table.turns_taken, course.settings.planning_messages);
        lines.push(format!("planning: {taken} of at most {allowed} messages"));
    }
    let versions = course.plans.iter().map(|plan| match &plan.author {
        Some(author) => format!("version {} by {author}", plan.version),
        None => format!("version {}", plan.version),
    });
    if !course.plans.is_empty() {
        lines.push(format!("plan: {}", shortened(versions).join(", ")));
    }
    lines.extend(course.board.workspace.as_ref().map(|workspace| match &workspace.branch {
        Some(branch) => format!("workspace: the branch {branch}, in {}", workspace.path.display()),
        None => format!("workspace: the folder {}", workspace.path.display()),
    }));
    lines.extend(rows(&course.board));
    lines
}

fn tally(board: &Board) -> String {
    let completed = board.graph.tasks().filter(|(_, state)| *state == TaskState::Completed).count();
    match board.graph.tasks().len() {
        1 => format!("{completed} of 1 task completed."),
        all => format!("{completed} of {all} tasks completed."),
    }
}

/// A line for each task. In a long plan, those that need attention come first.
fn rows(board: &Board) -> Vec<String> {
    let mut tasks: Vec<_> = board.graph.tasks().collect();
    if tasks.len() > LISTED {
        tasks.sort_by_key(|(_, state)| {
            (*state == TaskState::Completed, *state == TaskState::Pending)
        });
    }
    let width = |of: &dyn Fn(&PlannedTask) -> usize| {
        tasks.iter().take(LISTED).map(|(task, _)| of(task)).max().unwrap_or(0)
    };
    let id_width = width(&|task| task.id.as_str().chars().count());
    let owner_width = width(&|task| board.owner(task).as_str().chars().count());
    shortened(tasks.iter().map(|(task, state)| {
        let card = board.card(&task.id);
        let last = card.map(|card| &card.last);
        let note = match (state, last) {
            (TaskState::Completed, Some(last)) if last.forced => " (forced)".to_owned(),
            (TaskState::Completed, _) if card.is_some_and(changed_nothing) => {
                " (no changes)".into()
            }
            (TaskState::Skipped, Some(last)) => format!(" ({})", one_line(&last.reason, 80)),
            (TaskState::Pending, _) if !task.depends_on.is_empty() => {
                let after: Vec<_> = task.depends_on.iter().map(|id| id.as_str()).collect();
                format!(" (after {})", one_line(&after.join(", "), 40))
            }
            (_, Some(last)) if last.attempt > 1 => format!(" (attempt {})", last.attempt),
            _ => String::new(),
        };
        let (id, owner, title) = (&task.id, board.owner(task), one_line(&task.title, 80));
        format!("  {:9}  {id:id_width$}  {owner:owner_width$}  {title}{note}", state.to_string())
    }))
}

/// Of a check, that is expected.
fn changed_nothing(Card { attempt, .. }: &Card) -> bool {
    attempt.filing.report.as_ref().is_some_and(|report| report.check.is_none())
        && attempt.changes.as_ref().is_some_and(|changes| changes.files.is_empty())
}
