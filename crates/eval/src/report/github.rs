//! The result under GitHub Actions: its outputs and annotations.

use std::path::Path;

use convene_trace::{
    event::{FindingStatus, Outcome, Verdict, Vote},
    explain::wording,
    one_line, printable,
};

use super::{Report, findings::Entry, text};
use crate::env::{Env, absolute};

/// The runner cuts a longer message without a sign.
const MESSAGE_CHARS: usize = 4_095;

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

/// The findings come first, since GitHub shows only the first ten annotations of each level.
pub(crate) fn annotations(report: &Report) -> Vec<String> {
    let summary = &report.summary;
    let level = if matches!(summary.outcome, Outcome::Success | Outcome::Paused) {
        "warning"
    } else {
        "error"
    };
    let listing = report.listing();
    let mut commands: Vec<_> =
        listing.entries().filter_map(|entry| finding_annotation(entry, level)).collect();
    if !summary.success {
        let title = format!("convene: {}", summary.outcome);
        commands.push(annotation(level, &title, Place::default(), &summary.summary));
    }
    for vote in summary.votes.iter().filter(|vote| vote.verdict == Some(Verdict::NoGo)) {
        let mut own = report.findings_of(vote).peekable();
        // The words of one that filed findings would name their places a second time.
        let place = if own.peek().is_none() { first_location(vote, report) } else { None };
        if !own.any(|finding| finding.blocker) {
            let (file, lines) = place.map(|(file, line)| (file, (line, line))).unzip();
            let (title, words) = (format!("{}: no-go", vote.agent), report.words(vote));
            commands.push(annotation(level, &title, (file, lines), &words.unwrap_or_default()));
        }
    }
    let mut cautions = text::cautions(report, &listing);
    if let Some(coverage) = &summary.coverage
        && summary.success
        && !coverage.uncovered.is_empty()
    {
        cautions.push(format!("Only {}.", wording::coverage(coverage)));
    }
    commands.extend(
        cautions.iter().map(|text| annotation("warning", "convene", Place::default(), text)),
    );
    commands
}

/// A fixed finding has no code left to point at.
fn finding_annotation(entry: &Entry<'_>, blocker_level: &str) -> Option<String> {
    let finding = entry.finding;
    let (level, status) = match finding.status {
        _ if finding.blocker => (blocker_level, "blocker".to_owned()),
        FindingStatus::Fixed => return None,
        FindingStatus::Open => ("warning", "finding".to_owned()),
        status => ("notice", status.to_string()),
    };
    let title = format!("{status} {} · {}", entry.id(), entry.tags.join(" · "));
    let place = entry.location();
    let message = match place {
        (_, Some(_)) => entry.body(),
        (_, None) => format!("{}: {}", entry.place, entry.body()),
    };
    Some(annotation(level, &title, place, &message))
}

/// A file, and its first and last line.
type Place = (Option<String>, Option<(u32, u32)>);

fn annotation(level: &str, title: &str, (file, lines): Place, message: &str) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut place = file.map(|file| format!(",file={}", property(&file))).unwrap_or_default();
    if let Some((line, end_line)) = lines {
        place += &format!(",line={line}");
        place.extend((end_line > line).then(|| format!(",endLine={end_line}")));
    }
    let message = wording::cut(&printable(message), MESSAGE_CHARS);
    format!("::{level} title={}{place}::{}", property(title), data(&message))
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
