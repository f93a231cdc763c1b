//! Tells code from the strings and comments that span lines, where examples of it are quoted.

use std::ops::Range;

use crate::checks::pattern::pattern;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Python,
    Ruby,
    /// JavaScript, Go, C#, PHP and Rust.
    Braces,
}

/// The strings and comments of a file, in order.
pub(super) fn quoted(syntax: Syntax, text: &str) -> Vec<Range<usize>> {
    let token = match syntax {
        Syntax::Python => pattern!(
            r#"(?s)"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*"#
        ),
        Syntax::Ruby => pattern!(
            r#"(?ms)^=begin.*?^=end|<<[~-]?["'`]?([A-Z_]+)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*"#
        ),
        Syntax::Braces => pattern!(
            r##"(?s)/\*.*?\*/|//[^\n]*|r#".*?"#|`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\\."##
        ),
    };
    let (mut spans, mut at) = (Vec::new(), 0);
    while let Some(found) = token.captures_at(text, at) {
        let Some(mut span) = found.get(0).map(|whole| whole.range()) else { break };
        if let Some(name) = found.get(1) {
            span.end += heredoc_length(&text[span.end..], name.as_str());
        }
        at = span.end;
        spans.push(span);
    }
    spans
}

fn heredoc_length(rest: &str, name: &str) -> usize {
    rest.split_inclusive('\n').take_while(|line| line.trim() != name).map(str::len).sum()
}
