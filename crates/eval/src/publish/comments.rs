//! The text of each comment.

use convene_trace::{
    event::{CodeFinding, FindingId, Outcome},
    explain::wording::counted,
    one_line, printable,
};

use super::{
    Publication,
    marker::{Marker, State},
    plan::Update,
};
use crate::report::{
    findings::{Entry, Extent},
    markdown::{self, block, code, paragraph, phrase, prose},
    text, waiving,
};

/// GitHub refuses a comment of over 65,536 characters.
const MOST_BYTES: usize = 64_000;
const BRIEF_WIDTH: usize = 200;

/// Writes the comments of one publication.
pub(super) struct Comments<'a> {
    pub(super) publication: &'a Publication,
    /// The commit that was reviewed. That of a merge gives way to the pull request's own.
    pub(super) commit: &'a str,
    /// The pull request's newest commit.
    pub(super) head: &'a str,
}

/// Where a finding is shown besides the summary.
pub(super) enum Shown<'a> {
    Nowhere,
    InThread { url: Option<&'a str> },
}

impl Comments<'_> {
    pub(super) fn is_current(&self) -> bool {
        self.commit == self.head
    }

    /// The text above the comments of a review.
    pub(super) fn review(&self, threads: usize) -> String {
        let (title, findings) = (self.title(), counted(threads as u64, "new finding"));
        format!("{title}: {findings} in {:.7}.", self.commit)
    }

    /// `suggestion` is the language of the forge's suggestions, if the lines can take one.
    pub(super) fn thread(&self, finding: &CodeFinding, suggestion: Option<String>) -> String {
        let state = State::of(finding);
        let title =
            if state == State::Blocker { "🛑 **Blocker**" } else { "💬 **Not blocking**" };
        self.finding(title, finding, suggestion)
    }

    pub(super) fn reply(&self, update: &Update<'_>) -> String {
        let title = match update.state {
            State::Blocker => "🛑 **Blocks**",
            State::Open => "💬 **Open, but not blocking**",
            State::Fixed => "✅ **Fixed**",
            State::Dismissed => "**Dismissed**",
            State::Waived => "**Waived**",
            State::Gone => "**No longer reported**",
        };
        let title = format!("{title} as of {:.7}", self.commit);
        let reason = match update.finding {
            Some(finding) if update.state.is_open() => return self.finding(&title, finding, None),
            Some(finding) if update.state == State::Waived => finding.waiver.as_deref(),
            Some(finding) => finding.ruling.as_ref().map(|ruling| ruling.reason.as_str()),
            None => None,
        };
        let reason = reason.map(|reason| prose(&Extent::Short.prose(reason))).unwrap_or_default();
        let marker = Marker::Finding { id: update.id.clone(), state: update.state, severity: None };
        self.comment(&marker, vec![format!("{title}.\n\n"), reason], "")
    }

    fn finding(&self, title: &str, finding: &CodeFinding, suggestion: Option<String>) -> String {
        let entry = Entry::new(finding, false, Extent::Short);
        let replacement = finding.replacement.as_deref().map(|lines| {
            match suggestion.filter(|_| can_be_committed(lines)) {
                Some(language) => block(&language, lines),
                None => format!("**in its place:**{}", block("text", lines)),
            }
        });
        let opening = [format!("{title} · {}", markdown::tags(&entry)), prose(&entry.description)];
        let blocks = opening
            .into_iter()
            .chain(entry.details.iter().map(markdown::detail))
            .chain(replacement);
        let blocks = blocks.map(|block| format!("{}\n\n", block.trim())).collect();
        let advice = self.waiving_by_comment(&entry.id()).filter(|_| waiving::would_help(finding));
        let advice = advice.map(|advice| format!("<sub>{advice}</sub>")).unwrap_or_default();
        let state = State::of(finding);
        let severity = (state == State::Open).then_some(finding.severity);
        self.comment(&Marker::Finding { id: finding.id.clone(), state, severity }, blocks, &advice)
    }

    pub(super) fn summary<'a>(&self, shown: impl Fn(&FindingId) -> Shown<'a>) -> String {
        let report = &self.publication.report;
        let (summary, listing) = (&report.summary, report.listing());
        let (title, outcome) = (self.title(), summary.outcome);
        let mut blocks = vec![match self.is_current() {
            true => format!("## {} {title}: {outcome}\n\n", markdown::mark(outcome)),
            false => format!(
                "## ⏳ {title}: {outcome}, on another commit\n\n> ⚠️ This is a review of {:.7}, \
                 and the pull request is at {:.7}. No line was commented on.\n\n",
                self.commit, self.head
            ),
        }];
        blocks.push(prose(&Extent::Short.prose(&summary.summary)) + "\n\n");
        blocks.extend(markdown::cautions(report, &listing));
        let advice = waiving::id_to_waive(summary).map(|id| {
            self.waiving_by_comment(&id).unwrap_or_else(|| waiving::by_commit(report, &id)) + "\n\n"
        });
        blocks.extend(markdown::findings(&listing, advice, |entry| {
            match (shown(&entry.finding.id), State::of(entry.finding)) {
                (Shown::InThread { url }, State::Blocker | State::Open | State::Fixed) => {
                    brief(entry, url)
                }
                _ => markdown::entry(entry),
            }
        }));
        if !summary.votes.is_empty() {
            // With no blocker to explain a red result, the votes must.
            let is_explained =
                outcome == Outcome::Success || summary.findings.iter().any(waiving::would_help);
            let open = if is_explained { "" } else { " open" };
            let votes = markdown::within_limit(markdown::votes(report), MOST_BYTES / 4);
            blocks
                .push(format!("<details{open}><summary>Votes</summary>\n\n{votes}\n</details>\n"));
        }
        let head = self.is_current().then(|| self.head.to_owned());
        let end = markdown::scope(&listing) + &self.footer();
        self.comment(&Marker::Summary { head }, blocks, &end)
    }

    fn footer(&self) -> String {
        let Publication { report, revision, link, .. } = self.publication;
        let is_dirty = revision.as_ref().is_some_and(|revision| revision.dirty);
        let dirty = if is_dirty { ", with uncommitted changes" } else { "" };
        let link =
            link.as_ref().map(|url| format!(" · [run and trace](<{url}>)")).unwrap_or_default();
        format!("\n<sub>Reviewed {:.7}{dirty} · {}{link}</sub>", self.commit, text::totals(report))
    }

    fn title(&self) -> String {
        let name = &self.publication.name;
        if name.is_usual() {
            "convene".into()
        } else {
            format!("convene {}", phrase(&name.to_string()))
        }
    }

    fn waiving_by_comment(&self, id: &str) -> Option<String> {
        self.publication.takes_comment_waivers.then(|| {
            format!("To overrule a blocker, someone with write access comments `/convene waive {id} REASON`.")
        })
    }

    fn comment(&self, marker: &Marker, blocks: Vec<String>, end: &str) -> String {
        let blocks = blocks.iter().map(|block| without_commands(block)).collect();
        let body = markdown::within_limit(blocks, MOST_BYTES.saturating_sub(end.len()));
        format!("{}{body}{end}", marker.line(&self.publication.name)).trim_end().to_owned()
    }
}

/// A finding whose thread has the rest.
fn brief(entry: &Entry<'_>, url: Option<&str>) -> String {
    let place = code(&entry.place, usize::MAX);
    let place = url.map_or_else(|| place.clone(), |url| format!("[{place}](<{url}>)"));
    let title = format!("**{place}** {}", markdown::tags(entry));
    paragraph([title, phrase(&one_line(&entry.description, BRIEF_WIDTH))]) + "\n"
}

/// Whether a comment can hold these lines exactly as they are meant.
fn can_be_committed(lines: &str) -> bool {
    without_commands(&printable(lines)) == lines.replace("\r\n", "\n")
        && !lines.contains("[REDACTED:")
}

/// Indents each line that begins like `/approve`. GitLab runs such a line as a quick action, and
/// not every version of it knows where a code block ends. Other bots take commands in that form too.
fn without_commands(text: &str) -> String {
    let is_command = |line: &str| {
        line.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
    };
    text.split_inclusive('\n')
        .flat_map(|line| [if is_command(line) { " " } else { "" }, line])
        .collect()
}
