//! Workspaces, the states of tasks, and what each task reported and changed.

use std::path::PathBuf;

use super::{AgentName, CallId, CheckRun, TaskId};

event_types! {
    /// Where approved work goes.
    pub struct Workspace {
        /// Whether the workspace is a git worktree or a folder.
        pub kind: WorkspaceKind,
        /// The workspace's directory.
        pub path: PathBuf,
        /// The commit that work starts from.
        pub base: String,
        /// The branch that approved work is committed to.
        pub branch?: Option<String>,
    }

    /// The kind of a workspace.
    #[derive(Default)]
    pub enum WorkspaceKind {
        /// A git worktree on a branch of its own.
        #[default]
        Worktree,
        /// A folder that the person named.
        Folder,
    }

    /// One run of `--prepare` in a private copy.
    pub struct Preparation {
        /// Whether the command exited 0.
        pub passed: bool,
        /// What the command printed.
        pub output: String,
        /// How the command ended.
        pub check: CheckRun,
        /// The inputs that have changed since it last ran in this copy.
        pub changed_inputs?: Vec<PathBuf>,
        /// The tracked files that the command changed, which were put back.
        pub restored?: Vec<PathBuf>,
    }

    /// What happens to the tasks that depend on a blocked task.
    #[derive(Default)]
    pub enum OnBlocked {
        /// The dependent tasks wait for a person.
        #[default]
        Stop,
        /// The dependent tasks are skipped.
        Skip,
        /// The run fails.
        Fail,
    }

    /// A rule that chooses a task's model. The rule applies when all of its conditions hold.
    pub struct Route {
        /// The rule's name in the trace.
        pub name: String,
        /// The model to use, as `provider:name`.
        pub model: String,
        /// The task must mention one of these words.
        pub keywords?: Vec<String>,
        /// The prompt must have at least this many characters.
        pub min_prompt_chars?: Option<u64>,
        /// The prompt must have at most this many characters.
        pub max_prompt_chars?: Option<u64>,
        /// If true, the task must name an image file; if false, it must not.
        pub image?: Option<bool>,
    }

    /// A task's new state.
    pub struct TaskChange {
        /// The task.
        pub task: TaskId,
        /// The task's new state.
        pub state: TaskState,
        /// The task's owner from here on.
        pub owner: AgentName,
        /// How many times the task has been started.
        pub attempt: u32,
        /// Why the state changed.
        pub reason?: String,
        /// The commit that a running task starts from, or that holds a completed task's changes.
        pub commit?: Option<String>,
        /// Whether a person set the state.
        pub forced?: bool,
    }

    /// Where a task stands.
    pub enum TaskState {
        /// The task waits for its dependencies or for a free job.
        Pending,
        /// The task's owner is working on it.
        Running,
        /// The task's changes wait for approval.
        Proposed,
        /// The task is done, and its changes are in the workspace.
        Completed,
        /// The task could not be done.
        Blocked,
        /// The task will not be done.
        Skipped,
    }

    /// An agent's report on its task.
    pub struct Report {
        /// The agent that reports.
        pub agent: AgentName,
        /// The task that the report is about.
        pub task: TaskId,
        /// Whether the task is done.
        pub status: ReportStatus,
        /// What was done.
        pub summary: String,
        /// The files that the agent claims to have changed.
        pub files_changed?: Vec<String>,
        /// The tests that the agent ran.
        pub tests?: String,
        /// The problems that remain.
        pub known_issues?: Vec<String>,
        /// The id of the Report call, if there was one.
        pub call?: Option<CallId>,
        /// How the command ended, for a task that a check owns.
        pub check?: Option<CheckRun>,
    }

    /// How a task went.
    pub enum ReportStatus {
        /// The task is done.
        Completed,
        /// The task could not be done.
        Blocked,
    }

    /// The files that a task changed, according to git.
    pub struct Changes {
        /// The task.
        pub task: TaskId,
        /// The commit that the task started from.
        pub base: String,
        /// The commit that holds the result.
        pub commit: String,
        /// The files that differ.
        pub files: Vec<FileChange>,
        /// The unified diff, for display.
        pub diff: String,
        /// Whether part of the diff was left out.
        pub clipped?: bool,
        /// The ways in which the agent's report differs from these changes.
        pub disagreements?: Vec<String>,
    }

    /// One changed file.
    pub struct FileChange {
        /// The file's path in the workspace.
        pub path: PathBuf,
        /// What happened to the file.
        pub kind: FileChangeKind,
        /// The file's path before a move.
        pub from?: Option<PathBuf>,
    }

    /// What happened to a file.
    pub enum FileChangeKind {
        /// The file is new.
        Create,
        /// The file's contents or mode changed.
        Edit,
        /// The file was deleted.
        Delete,
        /// The file has a new path.
        Move,
    }
}
