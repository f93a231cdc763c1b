//! Lays text out in columns, by the width that it takes on a terminal.

use unicode_width::UnicodeWidthStr;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Align {
    Left,
    Right,
}

/// The width of the widest cell.
pub(crate) fn widest(cells: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
    cells.into_iter().map(|cell| cell.as_ref().width()).max().unwrap_or(0)
}

/// `cell` with spaces after it, up to `width`.
pub(crate) fn pad(cell: &str, width: usize) -> String {
    format!("{cell}{}", filler(cell, width))
}

fn filler(cell: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(cell.width()))
}

/// A line for each row, with two spaces between columns.
pub(crate) fn lines(rows: &[Vec<String>], alignment: &[Align]) -> Vec<String> {
    let width = |column: usize| widest(rows.iter().filter_map(|row| row.get(column)));
    let columns: Vec<_> = (0..).map(width).zip(alignment).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&columns).map(|(cell, &(width, align))| match align {
            Align::Left => pad(cell, width),
            Align::Right => filler(cell, width) + cell,
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_and_combining_characters_keep_the_columns_straight() {
        let rows = [["審査", "1"], ["e\u{301}", "十"], ["abc", "100"]];
        let rows = rows.map(|row| row.map(String::from).to_vec());
        let expected = ["審査    1", "e\u{301}      十", "abc   100"];
        assert_eq!(lines(&rows, &[Align::Left, Align::Right]), expected);
    }
}
