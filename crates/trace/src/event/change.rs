//! What a review is about: the tree, its change since the base, and who was sent which lines.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AgentName, CallId, CodeFinding, ConversationId, FileChangeKind, Filing, FindingId, PartId,
    Severity, Verdict,
};

event_types! {
    /// The settings of a session that reviews a change.
    pub struct ReviewSettings {
        /// Whether success needs every changed line to be covered.
        pub coverage: CoverageRule,
        /// The least severity at which an open finding is a blocker.
        pub fail_on: Severity,
        /// The size of a part, in bytes.
        pub part_bytes: u64,
        /// Globs of the changed files that need no reviewer.
        pub exclude?: Vec<String>,
        /// Whether the checks run before any model, and a red one ends the run.
        pub checks_first?: bool,
        /// The pull request's title and description, as its author wrote them.
        pub pull_request?: Option<String>,
        /// The findings that the previous run left open. Absent without `--previous`.
        pub previous?: Option<Vec<CodeFinding>>,
    }

    /// What a changed line that no reviewer was sent does to a run.
    #[derive(Default)]
    pub enum CoverageRule {
        /// It is only counted.
        #[default]
        Report,
        /// It prevents success.
        Full,
    }

    /// The files of the working tree at one moment. Ignored files are no part of it.
    pub struct Tree {
        /// A hash of the commit and of every uncommitted change.
        pub id: String,
        /// The commit at `HEAD`.
        pub commit?: Option<String>,
        /// The files that differ from that commit or from the base.
        pub files?: Vec<FileHash>,
    }

    /// The contents of one file.
    pub struct FileHash {
        /// The file's path.
        pub path: PathBuf,
        /// A hash of its mode and contents. Empty for a deleted file.
        pub hash: String,
    }

    /// The working tree changed during the run, or may have.
    pub struct TreeChange {
        /// The tree from here on.
        pub tree: Tree,
        /// Whether checks, reviewers and required agents must vote again. False when checks only left
        /// untracked files behind.
        pub expires_votes: bool,
        /// Whether checks must run again all the same: a writer may have changed an ignored file.
        pub expires_checks?: bool,
        /// The one agent that made the change. Its own vote is about the new tree already.
        pub writer?: Option<AgentName>,
        /// New untracked files that checks wrote. They are not under review.
        pub outputs?: Vec<PathBuf>,
    }

    /// A recorded reply was reused although the tree has changed since it was given.
    pub struct StaleReuse {
        /// The files that differ from the tree that the reply was about.
        pub files: Vec<PathBuf>,
    }

    /// The change under review, and how it is divided. A later one replaces it.
    pub struct Change {
        /// A hash of every changed path, mode and file content.
        pub hash: String,
        /// The changed files, in the order of their paths.
        pub files: Vec<ChangedFile>,
        /// What each reviewer is to be sent.
        pub parts?: Vec<Part>,
        /// The participants that nothing in the change concerns.
        pub not_applicable?: Vec<AgentName>,
        /// Where the code of each open finding is now.
        pub locations?: Vec<Location>,
        /// What it takes at least to send the parts that cannot be reused.
        pub estimate?: Option<Estimate>,
    }

    /// One file of the change.
    pub struct ChangedFile {
        /// Its path, or its former path if it was deleted.
        pub path: PathBuf,
        /// Whether it was added, modified, deleted or renamed.
        pub kind: FileChangeKind,
        /// Its path before a rename.
        pub from?: Option<PathBuf>,
        /// The number of added lines.
        pub added?: u32,
        /// The number of removed lines.
        pub removed?: u32,
        /// Whether it is not text, and so has no lines.
        pub binary?: bool,
        /// Whether it needs no reviewer.
        pub excluded?: bool,
    }

    /// A piece of the diff that one reviewer gets in one request.
    pub struct Part {
        /// A hash of the part's text.
        pub id: PartId,
        /// The reviewer.
        pub agent: AgentName,
        /// The changed lines that it holds.
        pub spans: Vec<Span>,
    }

    /// A run of one file's changed lines, which are counted from 0 in the order of its diff.
    pub struct Span {
        /// The index of the file in `files`.
        pub file: u32,
        /// The first line.
        pub start: u32,
        /// The line after the last.
        pub end: u32,
    }

    /// Where an earlier finding's code is in the current tree.
    pub struct Location {
        /// The finding.
        pub finding: FindingId,
        /// Whether its code has been edited or removed.
        pub has_changed: bool,
        /// The first line of the code.
        pub line?: Option<u32>,
        /// The last line of the code.
        pub end_line?: Option<u32>,
    }

    /// A lower bound on what a review will spend.
    pub struct Estimate {
        /// Model calls: one for each part.
        pub calls: u32,
        /// Prompt tokens.
        pub tokens: u64,
        /// US dollars, if every price is known.
        pub cost_usd: Option<f64>,
    }

    /// A reviewer's Answer to a part that has a conversation of its own.
    pub struct PartAnswer {
        /// The reviewer.
        pub agent: AgentName,
        /// The part's conversation.
        pub conversation: ConversationId,
        /// The tool call.
        pub call: CallId,
        /// The part.
        pub part: PartId,
        /// The reviewer's message.
        pub text: String,
        /// Its verdict on this part. A no-go is a no-go of the reviewer.
        pub verdict: Option<Verdict>,
        /// What it found.
        pub filing: Filing,
    }

    /// The revision that a result compares with.
    pub struct BaseName {
        /// Its name. Null when the whole tree is under review.
        pub name: Option<String>,
        /// Its commit.
        pub commit: Option<String>,
    }
}

/// How much of the change was sent to a reviewer who then answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Coverage {
    /// Added and removed lines, without those of excluded files.
    pub changed_lines: u64,
    /// How many of those are covered.
    pub covered_lines: u64,
    /// The files with a line that is not covered.
    pub uncovered: Vec<PathBuf>,
    /// The changed files that need no reviewer.
    pub excluded: Vec<PathBuf>,
    /// The changed files that are not text.
    pub binary: Vec<PathBuf>,
}
