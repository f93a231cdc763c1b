//! The settings of a review, and the waivers that a person has written down.

use std::path::{Path, PathBuf};

use clap::ValueHint;
use convene_trace::{
    event::{
        CoverageRule, FindingFormat, Member, Mode::Facilitate, ReviewSettings, Severity, Waiver,
    },
    state::DEFAULT_FAIL_ON,
};

use super::{
    flag::{List, Value, choose, flags},
    globs::GlobList,
    paths::Paths,
};
use crate::{
    env::Env,
    error::{Error, Result},
    text,
};

pub(crate) const WAIVER_FILE: &str = ".convene-allow";
pub(crate) const MOST_WAIVER_BYTES: u64 = 4 * 1024 * 1024;
const PART_BYTES: u64 = 40_000;
const MOST_DESCRIPTION_CHARS: usize = 4_000;

flags! {
    #[heading = "Review"]
    pub(super) struct ReviewFlags {
        /// `full`: success needs every changed line to be sent to a reviewer. `report` only counts
        /// [default: report]
        #[arg(value_name = "RULE")]
        coverage: CoverageRule, in &[Facilitate];
        /// Changed files that need no reviewer, in gitignore's syntax, with commas between them
        #[arg(value_name = "GLOBS")]
        exclude: GlobList, in &[Facilitate];
        /// The least severity that blocks: `low`, `medium`, `high` or `critical` [default: high]
        #[arg(value_name = "SEVERITY")]
        fail_on: Severity, in &[Facilitate];
        /// How much of a diff a reviewer gets in one request, such as 20kB [default: 40kB]
        #[arg(value_name = "BYTES")]
        part_size: PartSize, in &[Facilitate];
        /// The profile of an agent that confirms or dismisses each model's blocker
        #[arg(value_name = "PROFILE")]
        verifier_profile: String, in &[Facilitate];
        /// Run the checks before any model, and stop if a required one is not go
        #[arg(value_name = "BOOL", num_args = 0..=1, require_equals = true)]
        #[arg(default_missing_value = "true")]
        checks_first: bool, in &[Facilitate];
        /// Reuse this trace, or the newest in this folder, and carry its open findings forward
        #[arg(value_name = "TRACE|DIR", value_hint = ValueHint::AnyPath)]
        previous: PathBuf, in &[Facilitate];
        /// Accept the findings with these ids, with commas between them
        #[arg(value_name = "IDS")]
        waive: List, in &[Facilitate];
        /// Also accept the findings in this file of `finding ID reason` lines
        #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
        waiver_file: PathBuf, in &[Facilitate];
    }
}

impl ReviewFlags {
    /// `None` for a session that uses nothing of a review, whose prompts must stay as they were.
    pub(super) fn settings(&self, roster: &[Member], env: &Env) -> Option<ReviewSettings> {
        let is_review = self.coverage.get().is_some()
            || self.exclude.get().is_some()
            || self.fail_on.get().is_some()
            || self.part_size.get().is_some()
            || self.verifier_profile.get().is_some()
            || self.checks_first.copied() == Some(true)
            || self.previous.get().is_some()
            || roster.iter().any(|member| !member.reviews.is_empty() || !member.when.is_empty());
        if !is_review {
            return None;
        }
        let mut settings = ReviewSettings::new(
            self.coverage.copied().unwrap_or_default(),
            self.fail_on.copied().unwrap_or(DEFAULT_FAIL_ON),
            self.part_size.copied().map_or(PART_BYTES, |size| size.0),
        );
        settings.exclude = self.exclude.get().cloned().unwrap_or_default().0;
        settings.checks_first = self.checks_first.copied().unwrap_or_default();
        settings.pull_request = pull_request(env);
        Some(settings)
    }

    /// Those of the repository, of `--waiver-file` and of `--waive`. Under `--config-ref`, a file in
    /// the repository is that revision's.
    pub(super) fn waivers(&self, paths: &Paths) -> Result<Vec<Waiver>> {
        let read = |file: &Path| {
            let text = text::read(&paths.on_disk(file), MOST_WAIVER_BYTES)?;
            parse_waivers(&text, &paths.shown(file))
        };
        let usual = paths.root().join(WAIVER_FILE);
        let mut waivers = if paths.on_disk(&usual).is_file() { read(&usual)? } else { Vec::new() };
        if let Some(given) = self.waiver_file.given() {
            let file = paths.input(&given.value, given.folder());
            if !paths.on_disk(&file).exists() {
                return Err(given.at_location(paths.missing("waiver file", &file)));
            }
            waivers.extend(read(&file)?);
        }
        let flagged = self.waive.get().into_iter().flat_map(|ids| &ids.0);
        waivers.extend(
            flagged.map(|id| Waiver::new(id.to_lowercase().into(), "by --waive".to_owned())),
        );
        Ok(waivers)
    }
}

/// Opens the `(up to medium)` that may end a waiver's line.
const LIMIT: &str = " (up to ";

/// The `finding ID reason` lines of a waiver file.
pub(crate) fn parse_waivers(text: &str, file: &Path) -> Result<Vec<Waiver>> {
    let mut waivers = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let mut words = line.split_whitespace();
        // The file's other lines are for the checks.
        let (Some("finding"), Some(id)) = (words.next(), words.next()) else { continue };
        let reason = words.collect::<Vec<_>>().join(" ");
        if reason.is_empty() {
            return Err(Error::new(format_args!(
                "{}:{number}: this waiver has no reason",
                file.display()
            ))
            .hint(format_args!("write it as `finding {id} REASON`")));
        }
        let limited = reason.strip_suffix(')').and_then(|rest| rest.rsplit_once(LIMIT));
        let limited =
            limited.and_then(|(reason, word)| Some((reason, Severity::parse(word).ok()?)));
        let reason = limited.map_or(reason.as_str(), |(reason, _)| reason);
        let mut waiver = Waiver::new(id.to_lowercase().into(), reason.to_owned());
        waiver.up_to = limited.map(|(_, limit)| limit);
        waivers.push(waiver);
    }
    Ok(waivers)
}

/// A waiver's line in that file, without a line end.
pub(crate) fn waiver_line(Waiver { finding, reason, up_to, .. }: &Waiver) -> String {
    let limit = up_to.map(|severity| format!("{LIMIT}{severity})")).unwrap_or_default();
    format!("finding {finding} {reason}{limit}")
}

/// The title and the description, where GitHub or GitLab has given them.
fn pull_request(env: &Env) -> Option<String> {
    let event = env.get("GITHUB_EVENT_PATH").and_then(|path| {
        serde_json::from_str::<serde_json::Value>(&text::read(path.as_ref(), 32 << 20).ok()?).ok()
    });
    let field = |key: &str, variable| {
        event
            .as_ref()
            .and_then(|event| event["pull_request"][key].as_str())
            .or_else(|| env.get(variable))
    };
    let title = field("title", "CI_MERGE_REQUEST_TITLE")?;
    let whole =
        format!("{title}\n\n{}", field("body", "CI_MERGE_REQUEST_DESCRIPTION").unwrap_or_default());
    // Redacted before it is cut, since half a secret would not be recognised.
    Some(env.redactor().redact(whole.trim()).chars().take(MOST_DESCRIPTION_CHARS).collect())
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PartSize(u64);

impl Value for PartSize {
    fn parse(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = match unit {
            "" | "b" => Some(1),
            "k" | "kb" => Some(1_000),
            "kib" => Some(1_024),
            "m" | "mb" => Some(1_000_000),
            _ => None,
        };
        let bytes = number
            .trim()
            .parse::<u64>()
            .ok()
            .zip(unit)
            .and_then(|(count, unit)| count.checked_mul(unit));
        let bytes = bytes.filter(|bytes| (200..=100_000_000).contains(bytes));
        bytes
            .map(Self)
            .ok_or_else(|| "expected a size from 200 bytes to 100MB, such as 40kB".into())
    }
}

impl Value for CoverageRule {
    fn parse(text: &str) -> Result<Self, String> {
        choose(text, &[Self::Full, Self::Report])
    }
}

impl Value for Severity {
    fn parse(text: &str) -> Result<Self, String> {
        choose(text, &[Self::Low, Self::Medium, Self::High, Self::Critical])
    }
}

impl Value for FindingFormat {
    fn parse(text: &str) -> Result<Self, String> {
        choose(text, &[Self::Sarif, Self::Lines])
    }
}
