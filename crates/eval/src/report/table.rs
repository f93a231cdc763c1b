//! Figures in columns, and how each kind of figure is written.

use convene_trace::one_line;

use crate::cli::console::DIM;

/// Columns of printable cells. A heading that starts with `>` has its column set to the right.
pub(crate) struct Table {
    to_the_right: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(crate) fn new(headings: &[&str]) -> Self {
        let to_the_right = headings.iter().map(|heading| heading.starts_with('>')).collect();
        let mut table = Self { to_the_right, rows: Vec::new() };
        table.row(headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()));
        table
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| one_line(&cell, 300)).collect());
    }

    pub(crate) fn text(&self) -> String {
        let width = |column: usize| {
            let cells = self.rows.iter().filter_map(|row| row.get(column));
            cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
        };
        let columns: Vec<_> = (0..).map(width).zip(&self.to_the_right).collect();
        let mut text = String::new();
        for (at, row) in self.rows.iter().enumerate() {
            let cells =
                row.iter().zip(&columns).map(|(cell, &(width, &is_right))| match is_right {
                    true => format!("{cell:>width$}"),
                    false => format!("{cell:width$}"),
                });
            let line = cells.collect::<Vec<_>>().join("  ");
            let style = if at == 0 { DIM } else { anstyle::Style::new() };
            text += &format!("{style}{}{style:#}\n", line.trim_end());
        }
        text
    }

    pub(crate) fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut lines: Vec<_> =
            self.rows.iter().map(|row| line(row.iter().map(|it| inert(it)).collect())).collect();
        let rule = |&is_right: &bool| if is_right { "--:" } else { "---" }.to_owned();
        lines.insert(1, line(self.to_the_right.iter().map(rule).collect()));
        lines.concat()
    }
}

/// `text` without any meaning in Markdown.
fn inert(text: &str) -> String {
    let escape = |character: char| match character {
        '-' | ',' | '.' | '$' => character.to_string(),
        _ if character.is_ascii_punctuation() => format!("\\{character}"),
        _ => character.to_string(),
    };
    text.chars().map(escape).collect()
}

/// `1,234,567`.
pub(crate) fn grouped(number: impl Into<u64>) -> String {
    indicatif::HumanCount(number.into()).to_string()
}

pub(crate) fn dollars(cost: Option<f64>) -> String {
    cost.map_or_else(|| "unknown".into(), |cost| format!("${cost:.4}"))
}
