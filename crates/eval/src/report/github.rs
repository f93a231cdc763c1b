//! The result under GitHub Actions: the step summary, outputs and annotations.

use std::{fs::OpenOptions, io::Write, path::Path};

use convene_trace::{
    event::{Outcome, Verdict},
    one_line, printable,
};

use super::{Report, markdown, text};
use crate::{
    cli::console,
    env::Env,
    error::{Context, Result},
};

pub(super) fn publish(report: &Report, env: &Env) -> Result<()> {
    if env.get("GITHUB_ACTIONS") != Some("true") {
        return Ok(());
    }
    annotations(report, &env.cwd).iter().for_each(|command| console::workflow_command(command));
    let summary = append(env.get("GITHUB_STEP_SUMMARY"), &markdown::render(report));
    append(env.get("GITHUB_OUTPUT"), &outputs(report)).and(summary)
}

fn append(path: Option<&str>, text: &str) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let file = OpenOptions::new().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .context(format_args!("cannot write {path}"))
}

/// Each value is one line, so none can set another output.
fn outputs(report: &Report) -> String {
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

fn annotations(report: &Report, directory: &Path) -> Vec<String> {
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
        let words = vote.message.as_deref().unwrap_or_default();
        commands.push(annotation(
            level,
            &format!("{}: no-go", vote.agent),
            first_place(words, directory),
            words,
        ));
    }
    commands.extend(
        text::cautions(report)
            .iter()
            .map(|caution| annotation("warning", "convene", None, caution)),
    );
    commands
}

fn annotation(level: &str, title: &str, place: Option<(&str, u32)>, message: &str) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let place = place
        .map(|(file, line)| format!(",file={},line={line}", property(file)))
        .unwrap_or_default();
    format!("::{level} title={}{place}::{}", property(title), data(message))
}

/// The first `path:line` in a message that names a real file.
fn first_place<'a>(words: &'a str, directory: &Path) -> Option<(&'a str, u32)> {
    words.split(|c: char| c.is_whitespace() || "`'\"()[],".contains(c)).find_map(|word| {
        let (file, rest) = word.split_once(':')?;
        let line = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        directory.join(file).is_file().then_some((file, line))
    })
}
