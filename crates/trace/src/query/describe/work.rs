//! The entries for plans, gates, tasks and cycles.

use super::{Entry, Tone, join};
use crate::{
    event::{AgentName, CheckRun, Choice, Event, ReportStatus, ReviewResult, TaskState},
    explain::wording,
};

pub(super) fn entry<'a>(source: &'a AgentName, event: &'a Event) -> Option<Entry<'a>> {
    let or_source = |author: &'a Option<AgentName>| author.as_ref().unwrap_or(source);
    Some(match event {
        Event::Phase(change) => {
            Entry::new(source, "phase", change.reason.as_deref().unwrap_or("")).about(change.phase)
        }
        Event::Plan(plan) => {
            let tasks = join(plan.tasks.iter().map(|task| &task.id));
            Entry::new(or_source(&plan.author), "plan", format!("[{tasks}] {}", plan.text))
                .about(format_args!("v{}", plan.version))
        }
        Event::PlanVote(vote) => {
            let stand = if vote.agree { "for" } else { "against" };
            let entry = Entry::new(&vote.agent, "vote", &vote.reason);
            entry.about(format_args!("{stand} v{}", vote.version)).good_if(vote.agree)
        }
        Event::Recap(recap) => Entry::new(or_source(&recap.author), "recap", &recap.text)
            .about(format_args!("v{}", recap.version)),
        Event::Gate(gate) => {
            let task = gate.task.as_ref().map(|task| format!(" of {task}")).unwrap_or_default();
            let entry = Entry::new(source, "gate", &gate.shown).tone(Tone::Caution);
            entry.about(format_args!("{} ({}{task})", gate.id, gate.kind))
        }
        Event::Decision(decision) => {
            let (choice, gate, by) = (decision.choice, decision.gate, decision.by);
            let entry = Entry::new(source, "decision", &decision.feedback);
            let tone = if choice == Choice::Approve { Tone::Good } else { Tone::Caution };
            entry.about(format_args!("{choice} gate {gate} (by {by})")).tone(tone)
        }
        Event::Workspace(workspace) => {
            Entry::new(source, "workspace", workspace.path.to_string_lossy()).about(workspace.kind)
        }
        Event::Task(change) => {
            let forced = if change.forced { " (forced)" } else { "" };
            let entry = Entry::new(&change.owner, "task", &change.reason);
            let tone = match change.state {
                TaskState::Completed => Tone::Good,
                TaskState::Blocked => Tone::Bad,
                TaskState::Skipped => Tone::Caution,
                TaskState::Pending | TaskState::Running | TaskState::Proposed => Tone::Plain,
            };
            entry.about(format_args!("{} {}{forced}", change.task, change.state)).tone(tone)
        }
        Event::Report(report) => Entry::new(&report.agent, "report", &report.summary)
            .about(format_args!("{} {}", report.task, report.status))
            .good_if(report.status == ReportStatus::Completed),
        Event::Changes(changes) => {
            let files =
                changes.files.iter().map(|file| format!("{} {}", file.kind, file.path.display()));
            let text = if changes.files.is_empty() { "none".into() } else { join(files) };
            Entry::new(source, "changes", text).about(&changes.task)
        }
        Event::Cycle(cycle) => Entry::new(source, "cycle", "").about(cycle.number),
        Event::Decide(decide) => {
            let text = match &decide.task {
                Some(task) => format!("{} ({})", task.title, decide.reason),
                None => decide.reason.clone(),
            };
            Entry::new(&decide.agent, "decide", text).about(decide.action)
        }
        Event::Prepare(run) => {
            command_entry(source, "prepare", &run.check, &run.output, run.passed)
        }
        Event::Verification(run) => {
            command_entry(source, "verify", &run.check, &run.output, run.passed)
        }
        Event::Review(review) => Entry::new(&review.agent, "review", &review.summary)
            .about(format_args!("{} {}", review.task, review.result))
            .good_if(review.result == ReviewResult::Pass),
        _ => return None,
    })
}

fn command_entry<'a>(
    source: &'a AgentName,
    kind: &'static str,
    run: &CheckRun,
    output: &str,
    passed: bool,
) -> Entry<'a> {
    let text = format!("{}. {output}", wording::check_run(&run.command, run.exit_code));
    Entry::new(source, kind, text).good_if(passed).about(if passed { "pass" } else { "fail" })
}
