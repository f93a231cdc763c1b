//! The result under GitHub Actions: its outputs and annotations.

use std::path::Path;

use convene_trace::{
    event::{Outcome, Verdict, Vote},
    one_line, printable,
};

use super::{Report, text};
use crate::env::{Env, absolute};

/// Each value is one line, so none can set another output.
pub(crate) fn outputs(report: &Report) -> String {
    let summary = &report.summary;
    [
        ("outcome", summary.outcome.to_string()),
        ("success", summary.success.to_string()),
        ("summary", one_line(&summary.summary, 1_000)),
        ("cost-usd", summary.totals.cost_usd.map(|cost| format!("{cost:.6}")).unwrap_or_default()),
        ("trace", one_line(report.trace.as_deref().unwrap_or_default(), usize::MAX)),
    ]
    .map(|(name, value)| format!("{name}={value}\n"))
    .concat()
}

pub(crate) fn annotations(report: &Report) -> Vec<String> {
    let summary = &report.summary;
    let level = if matches!(summary.outcome, Outcome::Success | Outcome::Paused) {
        "warning"
    } else {
        "error"
    };
    let mut commands = Vec::new();
    if !summary.success {
        commands.push(annotation(
            level,
            &format!("convene: {}", summary.outcome),
            None,
            &summary.summary,
        ));
    }
    for vote in summary.votes.iter().filter(|vote| vote.verdict == Some(Verdict::NoGo)) {
        let message = vote.message.as_deref().unwrap_or_default();
        commands.push(annotation(
            level,
            &format!("{}: no-go", vote.agent),
            first_location(vote, report),
            message,
        ));
    }
    commands.extend(
        text::cautions(report)
            .iter()
            .map(|caution| annotation("warning", "convene", None, caution)),
    );
    commands
}

fn annotation(level: &str, title: &str, place: Option<(String, u32)>, message: &str) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let place = place
        .map(|(file, line)| format!(",file={},line={line}", property(&file)))
        .unwrap_or_default();
    format!("::{level} title={}{place}::{}", property(title), data(message))
}

/// The first `path:line` in a vote that names a file in the repository. The path is returned from
/// the root, which is where GitHub looks for it.
fn first_location(vote: &Vote, report: &Report) -> Option<(String, u32)> {
    let root = &report.root;
    let member = report.roster.iter().find(|member| member.name == vote.agent)?;
    let cwd = root.join(&member.cwd);
    // A model's paths start from its own directory. The shipped checks print theirs from the root.
    let bases = if member.persona().is_some() { [&cwd, root] } else { [root, &cwd] };
    let from_root = |file: &str| {
        let paths = bases.map(|base| absolute(Path::new(file), base, &Env::default()));
        let path = paths.iter().find(|path| path.is_file())?.strip_prefix(root).ok()?;
        let scratch_copy = member.cwd.starts_with(".convene").then_some(&member.cwd);
        let path = scratch_copy.and_then(|copy| path.strip_prefix(copy).ok()).unwrap_or(path);
        Some(path.display().to_string())
    };
    let message = vote.message.as_deref()?;
    message.split(|c: char| c.is_whitespace() || "`'\"()[],".contains(c)).find_map(|word| {
        let (file, rest) = word.split_once(':')?;
        let line = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        Some((from_root(file)?, line))
    })
}
