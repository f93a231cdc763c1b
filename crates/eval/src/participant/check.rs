//! Runs a check: the user's own command, which votes with its exit code.

use std::io::Read;

use convene_trace::{
    event::{Check, CheckRun, CheckStart, Event, FindingFormat, Member, Mode},
    shortened,
};
use tempfile::NamedTempFile;

use crate::{
    engine::Run,
    error::{Context, Result},
    git::tree::clean_commit,
    review::linter::{self, Diagnostic},
    tools::{CheckCall, WorkDir},
};

const MOST_FINDINGS_BYTES: u64 = 64 * 1024 * 1024;
const LISTED_FINDINGS: usize = 20;
const QUOTED_BYTES: usize = 4_000;

pub(crate) struct CheckOutcome {
    pub(crate) ended: CheckRun,
    /// What it printed, clean and clipped.
    pub(crate) text: String,
    pub(crate) result: CheckResult,
    pub(crate) findings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CheckResult {
    Passed,
    Failed,
    NotApplicable,
    /// It gave no exit code, or findings that cannot be read.
    Broken,
}

pub(crate) async fn run_check(
    run: &Run,
    member: &Member,
    check: &Check,
    place: &WorkDir,
    question: &str,
) -> Result<CheckOutcome> {
    run.record(Event::CheckStart(CheckStart::new(member.name.clone(), check.command.clone())))?;
    // Findings go to a file, since the output that is captured is clipped.
    let printed = check.findings.map(|_| NamedTempFile::new()).transpose();
    let printed = printed.context("cannot make a temporary file")?;
    let redirect = match check.findings {
        None => "",
        Some(FindingFormat::Sarif) => r#"exec >"$CONVENE_FINDINGS"; "#,
        Some(_) => r#"exec >"$CONVENE_FINDINGS" 2>&1; "#,
    };
    let config = &run.context.config_root;
    let profile_dir = config.profile_dir(member);
    let command = config.command(&check.command, &place.root, &place.cwd);
    // Only a facilitated session keeps its record of the tree up to date.
    let tree = run.state().tree.clone().filter(|_| run.start.mode == Mode::Facilitate);
    let call = CheckCall {
        check: &Check::new(redirect.to_owned() + &command.text, check.timeout_ms),
        place,
        stdin: question,
        env: &member.grants.env,
        extra_env: &[
            ("CONVENE_PROFILE_DIR", profile_dir.as_os_str()),
            ("CONVENE_CLEAN_COMMIT", tree.as_ref().and_then(clean_commit).unwrap_or("").as_ref()),
            ("CONVENE_CONFIG_ROOT", config.path().as_os_str()),
            (
                "CONVENE_FINDINGS",
                printed.as_ref().map_or("".as_ref(), |file| file.path().as_os_str()),
            ),
        ],
    };
    let (mut ended, mut text, unusable) = if place.root == run.context.root {
        let (ended, text) = run.context.tools.run_check(call).await;
        (ended, text, None)
    } else {
        run.context.tools.run_check_in_copy(call).await
    };
    if let Some(unusable) = &unusable {
        text = format!("{}\nIt {}: {}.", text.trim_end(), unusable.problem(), unusable.remedy());
    }
    // The command that ran may name a temporary folder; the trace names the profile's.
    ended.command.clone_from(&check.command);
    let result = match ended.exit_code {
        None => CheckResult::Broken,
        _ if unusable.is_some() => CheckResult::Broken,
        Some(0) => CheckResult::Passed,
        code if code == check.not_applicable => CheckResult::NotApplicable,
        Some(_) => CheckResult::Failed,
    };
    let mut outcome = CheckOutcome { ended, text, result, findings: Vec::new() };
    if let Some((format, file)) = check.findings.zip(printed) {
        outcome.read_findings(run, format, &file)?;
    }
    Ok(outcome)
}

impl CheckOutcome {
    fn read_findings(
        &mut self,
        run: &Run,
        format: FindingFormat,
        file: &NamedTempFile,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        let read = file.as_file().take(MOST_FINDINGS_BYTES + 1).read_to_end(&mut bytes);
        read.context("cannot read a check's findings")?;
        let printed = String::from_utf8_lossy(&bytes);
        let printed = printed.trim_start_matches('\u{feff}');
        let parsed = match self.result {
            CheckResult::Broken | CheckResult::NotApplicable => Ok(Vec::new()),
            _ if bytes.len() as u64 > MOST_FINDINGS_BYTES => {
                Err(format!("it printed over {} MiB", MOST_FINDINGS_BYTES >> 20))
            }
            _ => linter::parse(format, printed),
        };
        let mut lines = vec![self.text.trim_end().to_owned()];
        match parsed {
            Ok(findings) => self.findings = findings,
            Err(reason) => {
                self.result = CheckResult::Broken;
                lines.push(format!("the check failed: {reason}"));
            }
        }
        if format == FindingFormat::Sarif && !self.findings.is_empty() {
            let (listed, more) =
                shortened(self.findings.iter().map(ToString::to_string), LISTED_FINDINGS);
            lines.extend(listed.into_iter().chain(more));
        } else if format != FindingFormat::Sarif || self.result == CheckResult::Broken {
            let clean = run.context.tools.clean(printed);
            lines.push(
                clean[clean.ceil_char_boundary(clean.len().saturating_sub(QUOTED_BYTES))..]
                    .to_owned(),
            );
        }
        self.text = run.context.tools.clean(lines.join("\n").trim());
        Ok(())
    }
}
