//! Figures in columns, and how each kind of figure is written.

use convene_trace::one_line;

use super::{markdown, style::DIM};
use crate::columns::{self, Align};

/// Columns of printable cells. A heading that starts with `>` right-aligns its column.
pub(crate) struct Table {
    alignment: Vec<Align>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(crate) fn new(headings: &[&str]) -> Self {
        let align =
            |heading: &&str| if heading.starts_with('>') { Align::Right } else { Align::Left };
        let alignment = headings.iter().map(align).collect();
        let mut table = Self { alignment, rows: Vec::new() };
        table.row(headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()));
        table
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| one_line(&cell, 300)).collect());
    }

    pub(crate) fn text(&self) -> String {
        let lines = columns::lines(&self.rows, &self.alignment);
        let style = |row| if row == 0 { DIM } else { anstyle::Style::new() };
        lines
            .iter()
            .enumerate()
            .map(|(row, line)| format!("{0}{line}{0:#}\n", style(row)))
            .collect()
    }

    pub(crate) fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        // A right-aligned column holds figures, and so none of anyone's words.
        let cell = |(text, align): (&String, &Align)| match align {
            Align::Right => text.clone(),
            _ => markdown::cell(&markdown::phrase(text)),
        };
        let row = |row: &Vec<String>| line(row.iter().zip(&self.alignment).map(cell).collect());
        let mut lines: Vec<_> = self.rows.iter().map(row).collect();
        let rule = |align: &Align| if *align == Align::Right { "--:" } else { "---" }.to_owned();
        lines.insert(1, line(self.alignment.iter().map(rule).collect()));
        lines.concat()
    }
}

/// `1,234,567`.
pub(crate) fn grouped(number: impl Into<u64>) -> String {
    indicatif::HumanCount(number.into()).to_string()
}

pub(crate) fn dollars(cost: Option<f64>) -> String {
    cost.map_or_else(|| "unknown".into(), |cost| format!("${cost:.4}"))
}
