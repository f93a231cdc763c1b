//! Findings at a place in the code, and what becomes of them.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, CallId, ConversationId, FindingId, PartId, Severity};

event_types! {
    /// A flaw that a reviewer or a check reports at a place in the code.
    pub struct CodeFinding {
        /// A hash of the file and the code, and of the rule for a check's finding.
        pub id: FindingId,
        /// Who filed it.
        pub agent: AgentName,
        /// The file's path.
        pub file: PathBuf,
        /// How much it matters.
        pub severity: Severity,
        /// What goes wrong.
        pub description: String,
        /// The first line of the code. Null if the code was not found.
        pub line: Option<u32> = default,
        /// The last line of the code.
        pub end_line: Option<u32> = default,
        /// Whether it still counts.
        pub status: FindingStatus = default,
        /// Whether it is open and at or above `--fail-on`.
        pub blocker: bool = default,
        /// The lines, or else the quote that was not found.
        pub code?: String,
        /// Whether the change deleted those lines. Their numbers are then the base's.
        pub deleted?: bool,
        /// How to mend it.
        pub fix?: Option<String>,
        /// What the lines should be instead, where that alone mends it.
        pub replacement?: Option<String>,
        /// The rule that a check applied. Only a check's finding has one.
        pub rule?: Option<String>,
        /// A command that fails because of it.
        pub repro?: Option<Repro>,
        /// The latest ruling on it.
        pub ruling?: Option<Ruling>,
        /// The reason of the waiver that names it.
        pub waiver?: Option<String>,
        /// Whether its check failed with an exit code other than 1, which no waiver lifts.
        pub unwaivable?: bool,
        /// Whether the previous run had it too.
        pub carried?: bool,
        /// Whether its code has changed since it was filed.
        pub outdated?: bool,
        /// For a finding with no line, a hash of its file, which tells when the file has changed.
        pub file_hash?: Option<String>,
        /// The finding that this one corrects, whose quote was not found.
        pub replaces?: Option<FindingId>,
        /// In a summary: the other findings with this id.
        pub also?: Vec<CodeFinding>,
    }

    /// Whether a finding still counts.
    #[derive(Default)]
    pub enum FindingStatus {
        /// It counts.
        #[default]
        Open,
        /// The verifier disproved it, or its author withdrew it.
        Dismissed,
        /// A person accepted it.
        Waived,
        /// The code was mended.
        Fixed,
    }

    /// A command that shows a finding, and how the runtime's own runs of it ended.
    pub struct Repro {
        /// The shell command.
        pub command: String,
        /// Its run in a copy of the tree under review.
        pub head: ReproRun,
        /// Its run in a copy of the base. Absent with no base, or if it did not fail at the head.
        pub base?: Option<ReproRun>,
    }

    /// One run of a `repro`.
    pub struct ReproRun {
        /// Null if it was denied, could not start, timed out or was killed.
        pub exit_code: Option<i32>,
        /// The end of what it printed, or why it did not run.
        pub output: String,
    }

    /// The runtime ran the `repro` of an earlier blocker on the current tree.
    pub struct ReproRerun {
        /// The finding.
        pub finding: FindingId,
        /// The new results. A command that failed before and passes now marks the finding as fixed.
        pub repro: Repro,
    }

    /// A decision on a finding, by the verifier or by the finding's author.
    pub struct Ruling {
        /// The finding.
        pub finding: FindingId,
        /// Who decided.
        pub agent: AgentName,
        /// The decision.
        pub result: RulingResult,
        /// The reason for it.
        pub reason: String,
        /// The `file:line` of the code that a dismissal rests on.
        pub place?: Option<String>,
        /// That code.
        pub code?: String,
        /// The verifier's conversation.
        pub conversation?: Option<ConversationId>,
        /// The verifier's call to Judge.
        pub call?: Option<CallId>,
    }

    /// A decision on a finding.
    pub enum RulingResult {
        /// The verifier agrees with it.
        Confirmed,
        /// The verifier disproved it.
        Dismissed,
        /// The verifier gave no valid ruling, so it stays open.
        Undecided,
        /// Its author dropped it after its `repro` passed.
        Withdrawn,
        /// It was mended.
        Fixed,
    }

    /// An Answer that was returned to its author for one correction. Its findings are filed anyway,
    /// so that none is lost if no other Answer comes.
    pub struct SentBack {
        /// The author.
        pub agent: AgentName,
        /// The author's conversation.
        pub conversation: ConversationId,
        /// The tool call.
        pub call: CallId,
        /// What the author is told.
        pub reason: String,
        /// What the Answer held.
        pub filing: Filing,
    }

    /// A person's acceptance of one finding.
    pub struct Waiver {
        /// The finding.
        pub finding: FindingId,
        /// The person's reason.
        pub reason: String,
        /// The gravest finding that it accepts. Absent if there is no limit.
        pub up_to?: Option<Severity>,
    }

    /// How a check prints its findings.
    pub enum FindingFormat {
        /// SARIF 2.1.0, on standard output.
        Sarif,
        /// `path:line: message`, one on each line.
        Lines,
    }
}

impl Repro {
    /// Whether the command ran at the head, and failed.
    pub fn fails_at_head(&self) -> bool {
        self.head.exit_code.is_some_and(|code| code != 0)
    }

    /// Whether the command ran at the head, and passed.
    pub fn passes_at_head(&self) -> bool {
        self.head.exit_code == Some(0)
    }

    /// Whether it fails at the head and passes at the base.
    pub fn is_reproduced(&self) -> bool {
        self.fails_at_head() && self.base.as_ref().is_some_and(|run| run.exit_code == Some(0))
    }
}

impl FindingId {
    /// Whether it is one short word of digits and small letters. That of an edited trace may not be.
    pub fn is_well_formed(&self) -> bool {
        let id = self.as_str();
        (1..=64).contains(&id.len())
            && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'z'))
    }
}

impl CodeFinding {
    /// The finding, and the others that a summary has merged into it.
    pub fn claims(&self) -> impl Iterator<Item = &Self> + Clone {
        [self].into_iter().chain(&self.also)
    }

    /// Whether the runtime has seen its `repro` fail at the head and pass at the base.
    pub fn is_reproduced(&self) -> bool {
        self.repro.as_ref().is_some_and(Repro::is_reproduced)
    }

    /// `file:line`, or the file alone.
    pub fn place(&self) -> String {
        let file = self.file.display();
        self.line.map_or_else(|| file.to_string(), |line| format!("{file}:{line}"))
    }
}

/// What an Answer holds beside its text and its verdict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Filing {
    /// New findings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<CodeFinding>,
    /// The author's decisions on its own earlier findings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rulings: Vec<Ruling>,
    /// What the author could not verify.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unverified: Vec<String>,
    /// The part of the diff that the author's conversation held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub covers: Option<PartId>,
}
