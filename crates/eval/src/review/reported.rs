//! Reads the findings that a model reports, and gives each its place and its id.

use std::path::{Path, PathBuf};

use convene_trace::event::{
    CodeFinding, Filing, FindingId, Member, Ruling, RulingResult, Severity,
};
use serde_json::{Value, json};

use super::{Code, CodeIndex, Part, finding_id, replacement::replacement_lines};
use crate::{
    env::{Env, absolute},
    tools::Toolbox,
};

const MOST_TEXT_CHARS: usize = 4_000;

/// The JSON schema of one finding.
pub(crate) fn schema() -> Value {
    let text = |about: &str| json!({ "type": "string", "description": about });
    json!({
        "type": "object",
        "properties": {
            "file": { "type": "string" },
            "quote": text("The faulty line or lines, exactly, without numbers or signs. Quote the cause, not a test that shows it"),
            "line": { "type": "integer", "description": "The number beside its first line" },
            "severity": { "type": "string", "enum": ["low", "medium", "high", "critical"] },
            "description": text("What goes wrong, and for which input"),
            "fix": { "type": "string" },
        },
        "required": ["file", "quote", "severity", "description"],
    })
}

/// Finds what one agent quotes.
pub(crate) struct Locator<'a> {
    pub(crate) index: &'a CodeIndex,
    pub(crate) member: &'a Member,
    /// It knows which files the agent may read.
    pub(crate) toolbox: Toolbox<'a>,
    /// The folder whose files `index` holds.
    pub(crate) root: &'a Path,
    pub(crate) env: &'a Env,
}

impl Locator<'_> {
    /// `part` is the part of the diff that the agent was sent, if it was sent only one.
    pub(crate) fn place(&self, reported: &Value, part: Option<&Part>) -> CodeFinding {
        let field = |key: &str| text(&reported[key]);
        let (written, quote) = (
            field("file").or_else(|| field("path")).unwrap_or_default(),
            field("quote").unwrap_or_default(),
        );
        let description =
            field("description").or_else(|| text(reported)).unwrap_or_else(|| reported.to_string());
        let near =
            field("line").and_then(|line| line.parse().ok()).or_else(|| part?.line_of(&quote));
        let found = self.find_quote(&written, &quote, near);
        let paths = paths_meant(self.root, &self.member.cwd, &written, self.env);
        let named = || paths.iter().rev().find(|path| self.index.has_file(path)).or(paths.last());
        let file = found.as_ref().map(|(path, _)| path).or_else(named).cloned().unwrap_or_default();
        let id = finding_id(&file, if quote.is_empty() { &description } else { &quote }, None);
        let severity = read_severity(field("severity").as_deref());
        let mut finding =
            CodeFinding::new(id, self.member.name.clone(), file, severity, cut(&description));
        finding.fix = field("fix").map(|fix| cut(&fix));
        match found {
            Some((_, code)) => {
                code.apply_to(&mut finding);
                finding.replacement = field("replacement")
                    .filter(|replacement| replacement.len() <= MOST_TEXT_CHARS)
                    .and_then(|replacement| replacement_lines(&finding.code, &quote, &replacement));
            }
            None => {
                (finding.code, finding.file_hash) =
                    (cut(&quote), Some(self.index.file_hash(&finding.file)))
            }
        }
        finding
    }

    /// Finds a quote in a file that the agent may read. A diff names files from the root, and the
    /// file tools from the agent's directory.
    pub(crate) fn find_quote(
        &self,
        file: &str,
        quote: &str,
        near: Option<u32>,
    ) -> Option<(PathBuf, Code)> {
        let paths = paths_meant(self.root, &self.member.cwd, file, self.env).into_iter().rev();
        let mut readable = paths.filter(|path| self.toolbox.may_read(path));
        readable.find_map(|path| self.index.find(&path, quote, near).map(|code| (path, code)))
    }
}

/// The paths from `root` that `written` may mean, the likelier first. There is at least one.
pub(crate) fn paths_meant(root: &Path, cwd: &Path, written: &str, env: &Env) -> Vec<PathBuf> {
    let written = Path::new(written.trim());
    let paths = match written.strip_prefix("$CONVENE_ROOT").or(written.strip_prefix(root)) {
        Ok(path) => vec![path.to_owned()],
        Err(_) => vec![cwd.join(written), written.to_owned()],
    };
    paths
        .iter()
        .map(|path| absolute(path, Path::new(""), env))
        .map(|path| path.strip_prefix(".").map_or_else(|_| path.clone(), Path::to_owned))
        .collect()
}

/// An Answer is read leniently, since refusing it for one bad field would lose its other findings.
pub(crate) fn findings_in(written: &Value) -> Vec<Value> {
    match written {
        Value::Array(findings) => findings.clone(),
        Value::Object(_) => vec![written.clone()],
        // Some models encode a list a second time, and some write "none".
        Value::String(text) if text.trim_start().starts_with(['[', '{']) => {
            serde_json::from_str(text)
                .map_or_else(|_| vec![written.clone()], |inner| findings_in(&inner))
        }
        Value::String(text) if starts_with_severity(text) => vec![written.clone()],
        _ => Vec::new(),
    }
}

/// As in `critical: input reaches a shell`.
fn starts_with_severity(text: &str) -> bool {
    let mut words = text.split(|letter: char| !letter.is_alphabetic());
    let first = words.find(|word| !word.is_empty()).unwrap_or_default().to_lowercase();
    ["blocker", "critical", "high"].contains(&first.as_str())
}

pub(crate) fn text(written: &Value) -> Option<String> {
    match written {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

pub(crate) fn texts(written: &Value) -> Vec<String> {
    let items = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
    items.iter().filter_map(text).collect()
}

pub(crate) fn is_named(finding: &CodeFinding, ids: &[String]) -> bool {
    ids.iter().any(|id| id.contains(finding.id.as_str()))
}

/// A severity that is missing or unknown must not let a flaw through.
pub(crate) fn read_severity(written: Option<&str>) -> Severity {
    match written.unwrap_or_default().trim().to_lowercase().as_str() {
        "low" | "minor" | "info" | "nit" => Severity::Low,
        "medium" | "moderate" | "warning" => Severity::Medium,
        "critical" | "blocker" => Severity::Critical,
        _ => Severity::High,
    }
}

pub(crate) fn problem_with(finding: &CodeFinding) -> Option<String> {
    if finding.line.is_none() {
        let (quote, file) = (convene_trace::one_line(&finding.code, 200), finding.file.display());
        Some(format!(
            "- The quote `{quote}` is not in {file}, nor among its deleted lines. Copy the code exactly."
        ))
    } else if finding.repro.as_ref()?.passes_at_head() {
        Some(format!(
            "- The repro for {} passes on the code under review, so it shows no flaw. Give one that fails, or leave the finding out to withdraw it.",
            finding.place()
        ))
    } else {
        None
    }
}

/// Marks the finding that takes the place of one with no line, if there is one: it has nearly the
/// same words or code. A finding about something else must not erase a blocker.
pub(crate) fn mark_correction(findings: &mut [CodeFinding], old: &CodeFinding) -> bool {
    let is_alike = |a: &str, b: &str| strsim::sorensen_dice(a, b) > 0.7;
    let corrects = |new: &&mut CodeFinding| {
        let is_same = is_alike(&new.description, &old.description)
            || (new.file == old.file && is_alike(&new.code, &old.code));
        new.replaces.is_none() && new.severity >= old.severity && is_same
    };
    findings.iter_mut().find(corrects).map(|new| new.replaces = Some(old.id.clone())).is_some()
}

/// Whether `new` says all that `old` does. The same id is not enough, since it names only the code.
fn supersedes(new: &CodeFinding, old: &CodeFinding) -> bool {
    is_filed_again(new, old)
        && failing_repro(old).is_none_or(|command| failing_repro(new) == Some(command))
}

/// The command of a finding's repro, if it failed at the head.
pub(crate) fn failing_repro(found: &CodeFinding) -> Option<&str> {
    found.repro.as_ref().filter(|repro| repro.fails_at_head()).map(|repro| repro.command.as_str())
}

/// A lesser finding on the same code does not count.
pub(crate) fn is_filed_again(new: &CodeFinding, old: &CodeFinding) -> bool {
    new.id == old.id && new.severity >= old.severity
}

/// Adds the findings of the Answer that was sent back, unless this one corrects or withdraws them.
pub(crate) fn keep_earlier(filing: &mut Filing, earlier: Vec<CodeFinding>) {
    let (mut repeated, mut new): (Vec<_>, Vec<_>) = std::mem::take(&mut filing.findings)
        .into_iter()
        .partition(|new| earlier.iter().any(|old| old.id == new.id));
    for old in earlier {
        if repeated.iter().any(|again| supersedes(again, &old))
            || (old.line.is_none() && mark_correction(&mut new, &old))
        {
            continue;
        }
        if old.repro.as_ref().is_some_and(|repro| repro.passes_at_head()) {
            let reason =
                "Its repro passed on the code under review, and its author withdrew it.".to_owned();
            filing.rulings.push(Ruling::new(old.id, old.agent, RulingResult::Withdrawn, reason));
        } else {
            filing.findings.push(old);
        }
    }
    filing.findings.append(&mut repeated);
    filing.findings.append(&mut new);
}

/// A ruling closes all of an agent's findings on the same code, so none is made on code that has an
/// unsettled one.
pub(crate) fn keep_unsettled(filing: &mut Filing, unsettled: &[FindingId]) {
    filing.rulings.retain(|ruling| {
        ruling.result != RulingResult::Fixed || !unsettled.contains(&ruling.finding)
    });
}

pub(crate) fn ruling_as_fixed(finding: &CodeFinding, reason: &str) -> Ruling {
    Ruling::new(finding.id.clone(), finding.agent.clone(), RulingResult::Fixed, reason.to_owned())
}

pub(crate) fn cut(text: &str) -> String {
    text.trim_end().chars().take(MOST_TEXT_CHARS).collect()
}
