//! Fits a reviewer's replacement to the lines of its finding.

/// The whole lines that take the place of `code`, in which `quote` was found. `None` where that
/// would take a guess, since a forge offers them to be committed as they are.
pub(crate) fn replacement_lines(code: &str, quote: &str, replacement: &str) -> Option<String> {
    let (quote, replacement) = (quote.trim(), replacement.trim_end().trim_start_matches('\n'));
    let lines = if code.split_whitespace().eq(quote.split_whitespace())
        && indent(replacement) == indent(code)
    {
        replacement.to_owned()
    } else if !replacement.contains('\n') && code.matches(quote).count() == 1 {
        code.replace(quote, replacement.trim_start())
    } else {
        return None;
    };
    (lines != code).then_some(lines)
}

fn indent(text: &str) -> &str {
    &text[..text.len() - text.trim_start().len()]
}

#[cfg(test)]
mod tests {
    use super::replacement_lines;

    #[test]
    fn a_replacement_keeps_the_rest_of_its_line_or_is_dropped() {
        let code = "    x = f(a) + f(b)";
        for (quote, replacement, lines) in [
            ("x = f(a) + f(b)", "x = 1", Some("    x = 1")),
            ("f(a)", "g(a)", Some("    x = g(a) + f(b)")),
            ("x = f(a)  +  f(b)", "    if a:\n        x = 1\n", Some("    if a:\n        x = 1")),
            ("x = f(a) + f(b)", "if a:\n    x = 1", None),
            ("f(", "g(", None),
            ("f(a)", "f(a)", None),
        ] {
            assert_eq!(replacement_lines(code, quote, replacement).as_deref(), lines, "{quote}");
        }
    }
}
