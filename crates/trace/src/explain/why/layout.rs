//! The layout of an explanation: sections of rows, each with its `seq` in the margin.
//!
//! All text passes through here, so text from a trace cannot control the terminal or fake a row.

use anstyle::{AnsiColor, Style};

use super::activity::{Evidence, StepResult};
use crate::{
    event::{CheckRun, Seq},
    explain::{counted, wording},
    one_line, printable,
};

pub(super) const PLAIN: Style = Style::new();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();
pub(super) const CAUTION: Style = AnsiColor::Yellow.on_default();

/// How much of an item is shown. Whatever caused the ending is shown in full.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verbosity {
    Full,
    Brief,
}

pub(super) struct TextLayout {
    text: String,
    margin: usize,
    is_coloured: bool,
    /// Written before the next row, so that a section without rows does not show.
    heading: Option<String>,
}

impl TextLayout {
    pub(super) fn new(last: Seq, is_coloured: bool) -> Self {
        let margin = last.to_string().len().max(2) + 2;
        Self { text: String::new(), margin, is_coloured, heading: None }
    }

    pub(super) fn finish(self) -> String {
        self.text
    }

    pub(super) fn title(&mut self, style: Style, text: &str) {
        self.text += &self.paint(style.bold(), &one_line(text, 400));
        self.text.push('\n');
    }

    pub(super) fn section(&mut self, heading: &str) {
        self.heading = Some(heading.to_owned());
    }

    pub(super) fn row(&mut self, seq: impl Into<Option<Seq>>, style: Style, text: &str) {
        self.line(seq.into(), "", style, &one_line(text, 400));
    }

    /// A row that belongs to the one above.
    pub(super) fn detail(&mut self, seq: impl Into<Option<Seq>>, style: Style, text: &str) {
        self.line(seq.into(), "  ", style, &one_line(text, 200));
    }

    /// Someone's own words. A long text keeps its end too, where a command's verdict usually is.
    pub(super) fn quote(&mut self, text: &str, verbosity: Verbosity) {
        let (first, last, width) =
            if verbosity == Verbosity::Full { (20, 10, 2000) } else { (3, 0, 200) };
        let lines: Vec<_> =
            text.trim_end().lines().skip_while(|line| line.trim().is_empty()).collect();
        let left_out = first..lines.len().saturating_sub(last);
        for (at, line) in lines.iter().enumerate() {
            if !left_out.contains(&at) || left_out.len() == 1 {
                let line = wording::cut(line, width);
                self.line(None, "  ", PLAIN, format!("│ {}", printable(&line)).trim_end());
            } else if at == first {
                self.line(None, "  ", DIM, &format!("┊ {} more lines", left_out.len()));
            }
        }
    }

    /// Shows the latest calls. Where not all fit, those that went wrong are kept first.
    pub(super) fn evidence(&mut self, evidence: &Evidence, verbosity: Verbosity) {
        let most = if verbosity == Verbosity::Full { 15 } else { 5 };
        let mut shown: Vec<_> = evidence.iter().rev().enumerate().collect();
        shown.sort_by_key(|(_, step)| step.result == StepResult::Ok);
        shown.truncate(most);
        shown.sort_by_key(|(age, _)| std::cmp::Reverse(*age));
        for (_, step) in &shown {
            let error = one_line(step.error.as_deref().unwrap_or_default(), 80);
            let (style, result) = match step.result {
                StepResult::Ok => (DIM, String::new()),
                StepResult::Clipped => (CAUTION, "(clipped)".into()),
                StepResult::Unfinished => (CAUTION, "(no result)".into()),
                StepResult::Failed => (CAUTION, format!("(failed: {error})")),
                StepResult::Denied => (CAUTION, format!("(denied: {error})")),
            };
            let target = one_line(&step.target, 100);
            self.detail(step.seq, style, &format!("{} {target} {result}", step.tool));
        }
        match evidence.total() - shown.len() as u64 {
            0 => {}
            more => self.detail(None, DIM, &format!("and {}", counted(more, "other call"))),
        }
    }

    pub(super) fn check(&mut self, check: &CheckRun) {
        self.detail(
            None,
            DIM,
            &wording::check_run(&one_line(&check.command, 120), check.exit_code),
        );
    }

    /// Says how many items were dropped from the start of a list.
    pub(super) fn earlier(&mut self, count: u64) {
        if count > 0 {
            self.row(None, DIM, &format!("{count} earlier not shown"));
        }
    }

    fn line(&mut self, seq: Option<Seq>, indent: &str, style: Style, text: &str) {
        if let Some(heading) = self.heading.take() {
            self.text.push('\n');
            self.title(PLAIN, &heading);
        }
        let seq = seq.map(|seq| format!("#{seq}")).unwrap_or_default();
        let margin = self.paint(DIM, &format!("{seq:>0$}", self.margin));
        self.text += &format!("{margin}  {indent}{}\n", self.paint(style, text));
    }

    fn paint(&self, style: Style, text: &str) -> String {
        if self.is_coloured { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}
