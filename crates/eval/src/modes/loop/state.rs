//! The state of a loop, folded from its events. Nothing in it but the findings grows with the number
//! of cycles.

use std::collections::VecDeque;

use convene_trace::{
    event::{
        self, AgentName, Assignment, Changes, Decide, Event, Outcome, Record, Report, ReportStatus,
        Review, ReviewResult, Role, SessionStart, TaskState, Tell, TellKind, Verification,
    },
    one_line,
};

use crate::{
    modes::opening::indented,
    tasks::{
        report::{self, ReportProgress},
        review::ReviewState,
    },
};

/// How much of what a person has said goes into one decision. The rest waits for the next.
const INSTRUCTION_BYTES_PER_CYCLE: usize = 64 * 1024;
/// How many tasks' reports the result shows.
const REPORTS: usize = 40;

#[derive(Default)]
pub(super) struct LoopState {
    /// As of the cycle's start, so that all three agents work under the same one.
    pub(super) directive: String,
    pub(super) plan: String,
    pub(super) todos: Vec<String>,
    pub(super) handoff: String,
    pub(super) cycle: CycleState,
    /// The task of the latest cycle that had one.
    pub(super) done: Option<FinishedTask>,
    pub(super) verification: Option<Verification>,
    pub(super) review: Option<Review>,
    pub(super) reviews: ReviewState,
    /// Whether the work has changed since the latest review.
    pub(super) has_new_work: bool,
    /// Whether `--prepare` and `--verify`, as they are now, are yet to be seen to work.
    pub(super) needs_trial: bool,
    /// Reviews that the latest task has failed since a person last answered.
    pub(super) failed_reviews: u32,
    pub(super) attempts: u32,
    pub(super) tasks_assigned: u32,
    /// Tasks that the Manager left behind with a failed review.
    pub(super) abandoned_tasks: u32,
    pub(super) workspace: Option<event::Workspace>,
    /// The last commit that the run added.
    pub(super) head: Option<String>,
    commits: u32,
    /// The last report on each of the latest tasks.
    reports: VecDeque<TaskReport>,
    unread: VecDeque<Instruction>,
    worker: Option<AgentName>,
}

#[derive(Default)]
pub(super) struct CycleState {
    pub(super) number: u32,
    pub(super) is_last: bool,
    /// What a person has said, for this cycle's decision alone.
    pub(super) instructions: Vec<Instruction>,
    /// What the Manager asked them in the cycle before, which it would not remember.
    pub(super) question: Option<String>,
    pub(super) decision: Option<Decide>,
    /// The commit that the Worker starts from.
    pub(super) base: Option<String>,
    pub(super) progress: ReportProgress,
    pub(super) changes: Option<Changes>,
    pub(super) is_verified: bool,
    pub(super) is_reviewed: bool,
    pub(super) is_closed: bool,
    pub(super) reminded: Vec<AgentName>,
    /// The agents that gave no valid call in two tries, each with the reason.
    pub(super) violations: Vec<(AgentName, String)>,
    /// The run has ended as stalled in this cycle, so a resume begins another.
    pub(super) has_stalled: bool,
    pub(super) has_answer: bool,
    pub(super) was_told_at_gate: bool,
    has_gate: bool,
}

pub(super) struct FinishedTask {
    pub(super) task: Assignment,
    pub(super) report: Option<Report>,
    pub(super) changes: Option<Changes>,
    pub(super) was_reviewed: bool,
}

struct TaskReport {
    title: String,
    report: Report,
    /// Why the task is blocked, if it is so in spite of its report.
    refusal: Option<String>,
}

pub(super) enum Instruction {
    Told(Tell),
    /// What a person said at a gate, which may be nothing.
    Answer(String),
}

impl CycleState {
    pub(super) fn assignment(&self) -> Option<&Assignment> {
        self.decision.as_ref()?.task.as_ref()
    }
}

impl LoopState {
    pub(super) fn new(start: &SessionStart) -> Self {
        let worker = start.roster.iter().find(|member| member.role == Role::Worker);
        Self {
            directive: start.task.clone(),
            worker: worker.map(|worker| worker.name.clone()),
            reviews: ReviewState::new(start),
            needs_trial: true,
            ..Self::default()
        }
    }

    pub(super) fn known_commits(&self) -> Option<(String, String)> {
        let origin = &self.workspace.as_ref()?.base;
        Some((origin.clone(), self.head.as_ref().unwrap_or(origin).clone()))
    }

    pub(super) fn has_unread_instructions(&self) -> bool {
        !self.unread.is_empty()
    }

    /// Why the Manager may not stop with success, if it may not.
    pub(super) fn why_no_success(&self) -> Option<&'static str> {
        let has_blocker = self.reviews.findings.standing().any(|found| found.blocker);
        self.why_task_fails()
            .or(has_blocker.then_some("a blocker stands in an earlier task's work"))
    }

    pub(super) fn why_task_fails(&self) -> Option<&'static str> {
        if let Some(failed) = self.verification.as_ref().filter(|last| !last.passed) {
            Some(if failed.is_preparation { "--prepare fails" } else { "the verification fails" })
        } else if self.has_failed_review() {
            Some("the last review is a fail")
        } else {
            None
        }
    }

    pub(super) fn fails_verification(&self) -> bool {
        self.verification.as_ref().is_some_and(|verification| !verification.passed)
    }

    /// Whether the latest verification, passed or not, was of `commit`.
    pub(super) fn has_verified(&self, commit: &str) -> bool {
        self.verification.as_ref().is_some_and(|latest| latest.commit.as_deref() == Some(commit))
    }

    pub(super) fn has_failed_review(&self) -> bool {
        self.review.as_ref().is_some_and(|review| review.result != ReviewResult::Pass)
    }

    /// Facts that weaken a success, for its summary.
    pub(super) fn caveats(&self) -> Vec<String> {
        let abandoned = self.abandoned_tasks;
        let last_report = self.done.as_ref().and_then(|done| done.report.as_ref());
        [
            (abandoned > 0).then(|| {
                format!(
                    "Tasks that failed review and were not fixed: {abandoned}. Their commits are \
                     part of the work."
                )
            }),
            (self.review.is_none())
                .then(|| "The Manager declared success with no work reviewed.".to_owned()),
            (last_report.filter(|report| report.status == ReportStatus::Blocked))
                .map(|_| "The Worker reported its last task as blocked.".to_owned()),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Each task's report, after an empty line.
    pub(super) fn describe_reports(&self) -> String {
        let left_out = (self.tasks_assigned as usize).saturating_sub(REPORTS);
        let note = (left_out > 0).then(|| format!("\nThe trace has the first {left_out}."));
        let reports = self.reports.iter().map(|TaskReport { title, report, refusal }| {
            let status = refusal
                .as_ref()
                .map_or(report.status.to_string(), |why| format!("blocked, since {why}"));
            let heading = format!("\nTask {} ({status}): {}", report.task, one_line(title, 80));
            indented(&heading, &report::for_result(report))
        });
        let text: String = note.into_iter().chain(reports).collect();
        if text.is_empty() { text } else { format!("\n{text}") }
    }

    fn note_report(&mut self, report: &Report) {
        let title = self.cycle.assignment().map(|task| task.title.clone()).unwrap_or_default();
        self.reports.retain(|earlier| earlier.report.task != report.task);
        self.reports.push_back(TaskReport { title, report: report.clone(), refusal: None });
        self.reports.drain(..self.reports.len().saturating_sub(REPORTS));
    }

    /// Where the work is, and how to take it.
    pub(super) fn merge_advice(&self) -> Option<String> {
        if self.commits == 0 {
            return None;
        }
        let workspace = self.workspace.as_ref()?;
        let commits =
            format!("{} commit{}", self.commits, if self.commits == 1 { "" } else { "s" });
        match (&workspace.branch, workspace.kind) {
            (Some(branch), _) => {
                Some(format!("{commits} on {branch}. To merge: git merge {branch}"))
            }
            (None, event::WorkspaceKind::Folder) => {
                Some(format!("The work is in {}.", workspace.path.display()))
            }
            (None, _) => None,
        }
    }

    pub(super) fn apply(&mut self, record: &Record) {
        if self.worker.as_ref() == Some(&record.source) || matches!(record.event, Event::Report(_))
        {
            self.cycle.progress.apply(&record.event);
        }
        self.reviews.apply(&record.event);
        match &record.event {
            Event::Resumed(resumed) => {
                self.needs_trial |= resumed.verify.is_some() || resumed.prepare.is_some()
            }
            Event::Report(report) => self.note_report(report),
            Event::Workspace(workspace) => self.workspace = Some(workspace.clone()),
            Event::Cycle(cycle) => self.begin(cycle),
            Event::Decide(decision) => self.note_decision(decision),
            Event::Task(change) if change.state == TaskState::Running => {
                // A person may have committed to the branch.
                self.has_new_work |= self.head.is_some() && self.head != change.commit;
                self.cycle.base.clone_from(&change.commit);
                self.attempts = change.attempt;
            }
            Event::Task(change) => {
                self.cycle.is_closed = true;
                if let Some(last) = self.reports.back_mut()
                    && last.report.status == ReportStatus::Completed
                    && change.state == TaskState::Blocked
                {
                    last.refusal = Some(change.reason.clone());
                }
            }
            Event::Changes(changes) => {
                self.commits += u32::from(changes.commit != changes.base);
                self.has_new_work |= changes.commit != changes.base;
                self.cycle.is_verified = false;
                self.head = Some(changes.commit.clone());
                self.cycle.changes = Some(changes.clone());
            }
            Event::Verification(verification) => {
                self.cycle.is_verified = true;
                self.needs_trial = verification.is_void;
                self.verification = Some(verification.clone());
            }
            Event::Review(review) => {
                self.cycle.is_reviewed = true;
                self.has_new_work &= review.call.is_none();
                self.failed_reviews =
                    if review.result == ReviewResult::Pass { 0 } else { self.failed_reviews + 1 };
                self.review = Some(review.clone());
            }
            Event::Reminder(reminder) => self.cycle.reminded.push(reminder.agent.clone()),
            Event::ProtocolViolation(violation) => {
                self.cycle.violations.push((violation.agent.clone(), violation.reason.clone()))
            }
            Event::Summary(summary) => {
                self.cycle.has_stalled |= summary.outcome == Outcome::Stalled
            }
            Event::Gate(_) => self.cycle.has_gate = true,
            Event::Decision(decision) => {
                self.cycle.has_answer = true;
                if !(decision.feedback.is_empty() && self.has_unread_instructions()) {
                    self.unread.push_back(Instruction::Answer(decision.feedback.clone()));
                }
            }
            Event::Tell(tell) => {
                self.cycle.was_told_at_gate |= self.cycle.has_gate;
                self.unread.push_back(Instruction::Told(tell.clone()));
            }
            _ => {}
        }
    }

    fn begin(&mut self, &event::Cycle { number, is_last, .. }: &event::Cycle) {
        let previous = std::mem::replace(
            &mut self.cycle,
            CycleState { number, is_last, ..CycleState::default() },
        );
        self.needs_trial = false;
        if previous.has_answer {
            self.failed_reviews = 0;
        }
        self.cycle.question = previous
            .decision
            .as_ref()
            .filter(|decision| decision.action == event::Action::AskHuman)
            .map(|decision| decision.reason.clone());
        if previous.decision.is_none() {
            // A Manager that decided nothing is shown these again in the next cycle.
            previous
                .instructions
                .into_iter()
                .rev()
                .for_each(|instruction| self.unread.push_front(instruction));
        }
        if let Some(task) = previous.decision.and_then(|decision| decision.task) {
            self.done = Some(FinishedTask {
                task,
                report: previous.progress.report,
                changes: previous.changes,
                was_reviewed: previous.is_reviewed,
            });
        }
        let mut room = INSTRUCTION_BYTES_PER_CYCLE;
        while room > 0
            && let Some(instruction) = self.unread.pop_front()
        {
            let (Instruction::Told(Tell { text, .. }) | Instruction::Answer(text)) = &instruction;
            room = room.saturating_sub(text.len());
            if matches!(&instruction, Instruction::Told(tell) if tell.kind == TellKind::Directive) {
                self.directive.clone_from(text);
            }
            self.cycle.instructions.push(instruction);
        }
    }

    fn note_decision(&mut self, decision: &Decide) {
        if let Some(plan) = &decision.plan {
            self.plan.clone_from(plan);
        }
        if let Some(todos) = &decision.todos {
            self.todos.clone_from(todos);
        }
        if let Some(handoff) = &decision.handoff {
            self.handoff.clone_from(handoff);
        }
        if let Some(task) = &decision.task
            && self.done.as_ref().is_none_or(|done| done.task.id != task.id)
        {
            self.tasks_assigned += 1;
            let has_failed = |done: &FinishedTask| done.was_reviewed && self.has_failed_review();
            self.abandoned_tasks += u32::from(self.done.as_ref().is_some_and(has_failed));
            (self.attempts, self.failed_reviews) = (0, 0);
        }
        self.cycle.decision = Some(decision.clone());
    }
}
