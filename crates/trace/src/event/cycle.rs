//! The events of a loop: its cycles, and the decision, verification and review in each.

use super::{AgentName, CallId, CheckRun, Filing, TaskId};

event_types! {
    /// The start of a cycle.
    pub struct Cycle {
        /// The cycle's number, from 1.
        pub number: u32,
        /// Whether `--max-cycles` allows no later cycle.
        pub is_last?: bool,
    }

    /// The Manager's decision.
    pub struct Decide {
        /// The Manager.
        pub agent: AgentName,
        /// What happens next.
        pub action: Action,
        /// The Manager's reason, or its question for the person.
        pub reason: String,
        /// What the Worker is to do.
        pub task?: Option<Assignment>,
        /// The verdict, when the action is `stop`.
        pub success?: Option<bool>,
        /// The plan, if it changed.
        pub plan?: Option<String>,
        /// The todo list, if it changed.
        pub todos?: Option<Vec<String>>,
        /// The Manager's notes for its next cycle, which starts with no other memory.
        pub handoff?: Option<String>,
        /// The id of the Decide call.
        pub call?: Option<CallId>,
    }

    /// What the Manager can decide.
    pub enum Action {
        /// Give the Worker a new task.
        Assign,
        /// Have the Worker fix the last task.
        Fix,
        /// Ask the person.
        AskHuman,
        /// End the run.
        Stop,
    }

    /// One task for the Worker.
    pub struct Assignment {
        /// The task's id, which stays the same for a fix.
        pub id: TaskId,
        /// What is to be done.
        pub title: String,
        /// The criteria that the work must meet.
        pub acceptance: Vec<String>,
        /// Further instructions.
        pub detail?: String,
    }

    /// The result of `--verify`.
    pub struct Verification {
        /// Whether the command exited 0.
        pub passed: bool,
        /// What the command printed.
        pub output: String,
        /// How the command ended.
        pub check: CheckRun,
        /// Whether the command ran in a fresh checkout of the branch, to confirm a success.
        pub is_final?: bool,
        /// The commit that was verified.
        pub commit?: Option<String>,
        /// Whether the result says nothing about the work, so that the run stops: the command could
        /// not start, or used the person's checkout.
        pub is_void?: bool,
        /// Whether it was not run, because its text names a path in the person's checkout.
        pub names_checkout?: bool,
        /// Whether the command was `--prepare`, which failed or had no `--verify` to follow it.
        pub is_preparation?: bool,
    }

    /// The review of a cycle, or of one attempt at a task of a plan.
    pub struct Review {
        /// The Reviewer.
        pub agent: AgentName,
        /// The task that was reviewed.
        pub task: TaskId,
        /// Whether the work passed.
        pub result: ReviewResult,
        /// The Reviewer's reasons.
        pub summary: String,
        /// The problems that the Reviewer found.
        pub findings?: Vec<Finding>,
        /// The id of the Review call, if there was one.
        pub call?: Option<CallId>,
        /// The findings that have a place in the code, and what became of earlier ones.
        pub filing?: Option<Box<Filing>>,
        /// In a plan, the task that this review is part of.
        pub review_task?: Option<TaskId>,
    }

    /// A Reviewer's judgement.
    pub enum ReviewResult {
        /// The acceptance criteria are met.
        Pass,
        /// The acceptance criteria are not met.
        Fail,
    }

    /// One problem that a Reviewer found.
    pub struct Finding {
        /// The kind of problem.
        pub kind: FindingKind,
        /// How much the problem matters.
        pub severity: Severity,
        /// What is wrong.
        pub description: String,
        /// What shows the problem, such as a file and line or a command's output.
        pub evidence: String,
    }

    /// The kind of problem that a finding describes.
    pub enum FindingKind {
        /// The work does the wrong thing.
        Bug,
        /// The work is hard to use.
        Usability,
        /// The work may fail later.
        Risk,
    }

    /// How much a finding matters.
    pub enum Severity {
        /// The fix can wait.
        Low,
        /// The problem should be fixed.
        Medium,
        /// The problem must be fixed.
        High,
        /// The problem does harm as it stands.
        Critical,
    }
}

impl Verification {
    /// What ran, as the subject of a sentence.
    pub(crate) fn subject(&self) -> &'static str {
        if self.is_preparation { "--prepare" } else { "the verification" }
    }
}
