//! The value of a command's word once Bash has removed its quotes and escapes.

/// A word with its quotes removed, and [`UNKNOWN`] for each piece that only running it can tell.
#[derive(Debug, PartialEq)]
pub(crate) struct Word {
    pub(crate) value: String,
    pub(crate) source: String,
}

pub(crate) const UNKNOWN: char = '\0';

impl Word {
    pub(crate) fn literal(&self) -> Option<&str> {
        (!self.value.contains(UNKNOWN)).then_some(&self.value)
    }
}

/// As in `{a,b}` and `{1..3}`, but not in `HEAD@{1}`.
pub(super) fn has_brace_list(word: &str) -> bool {
    word.split_once('{')
        .and_then(|(_, rest)| rest.rsplit_once('}'))
        .is_some_and(|(inner, _)| inner.contains(',') || inner.contains(".."))
}

/// `None` if the word holds something that Bash would act on and the grammar has not seen.
pub(super) fn unquoted(word: &str) -> Option<String> {
    let mut value = String::new();
    let mut characters = word.chars();
    while let Some(character) = characters.next() {
        value.push(match character {
            '\\' => characters.next().filter(|escaped| *escaped != '\n')?,
            '*' | '?' | '[' => UNKNOWN,
            '~' if value.is_empty() => UNKNOWN,
            '$' | '`' | '\'' | '"' | ';' | '&' | '|' | '<' | '>' | '(' | ')' | ' ' | '\t'
            | '\n' => return None,
            plain => plain,
        });
    }
    Some(if has_brace_list(word) { UNKNOWN.into() } else { value })
}

/// Like [`unquoted`], for text within double quotes, where a `$` that starts no expansion is
/// literal.
pub(super) fn double_quoted(text: &str) -> Option<String> {
    let mut value = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next()? {
                '\n' => {}
                escaped @ ('$' | '`' | '"' | '\\') => value.push(escaped),
                other => value.extend(['\\', other]),
            },
            '$' if characters.peek().is_none_or(|next| matches!(next, ' ' | '|' | ')' | '/')) => {
                value.push('$')
            }
            '$' | '`' | '"' => return None,
            plain => value.push(plain),
        }
    }
    Some(value)
}
