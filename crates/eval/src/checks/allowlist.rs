//! The `CHECK PATH` and `CHECK PATH:LINE` lines of `.convene-allow`. The engine applies its
//! `finding ID` lines.

use std::path::Path;

use regex::Regex;

use super::{Name, Report, conflict_markers, finding::Finding};
use crate::{error::Result, text};

const MAX_BYTES: u64 = 16 << 20;

pub(super) struct Allowlist {
    text: String,
}

impl Allowlist {
    pub(super) fn read(config_root: &Path) -> Result<Self> {
        let path = config_root.join(".convene-allow");
        let text = if path.is_file() { text::read(&path, MAX_BYTES)? } else { String::new() };
        Ok(Self { text })
    }

    /// Drops the findings that a line accepts, and says how many.
    pub(super) fn apply(&self, check: Name, mut report: Report) -> Report {
        let found = report.findings.len();
        if found == 0 {
            return report;
        }
        let of_check = self.patterns(check);
        // These lines hold whichever check looks for the markers.
        let of_markers = self.patterns(Name::ConflictMarkers);
        report.findings.retain(|finding| {
            !(accepts(&of_check, finding)
                || finding.rule == conflict_markers::RULE && accepts(&of_markers, finding))
        });
        if let accepted @ 1.. = found - report.findings.len() {
            report.summary += &format!(" Accepted by .convene-allow: {accepted}.");
        }
        report
    }

    fn patterns(&self, check: Name) -> Vec<Regex> {
        let check = check.to_string();
        let entries = self.text.lines().filter_map(|line| {
            without_comment(line).trim().split_once([' ', '\t']).filter(|(name, _)| *name == check)
        });
        entries.filter_map(|(_, glob)| pattern(glob.trim())).collect()
    }
}

fn without_comment(line: &str) -> &str {
    let comment = [" #", "\t#"].iter().filter_map(|start| line.find(start)).min();
    comment.map_or(line, |start| &line[..start])
}

/// `*` matches anything, `/` included, and no other character is special.
fn pattern(glob: &str) -> Option<Regex> {
    let glob = glob.strip_prefix("./").or(glob.strip_prefix('/')).unwrap_or(glob);
    let literals: Vec<String> = glob.split('*').map(regex::escape).collect();
    let contents = if glob.ends_with('/') { ".*" } else { "" };
    Regex::new(&format!("(?s)^{}{contents}$", literals.join(".*"))).ok()
}

fn accepts(patterns: &[Regex], finding: &Finding) -> bool {
    let place = finding.line.map(|line| format!("{}:{line}", finding.file));
    patterns.iter().any(|pattern| {
        pattern.is_match(&finding.file) || place.as_ref().is_some_and(|at| pattern.is_match(at))
    })
}
