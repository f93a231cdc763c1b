//! `head`, `tail` and `grep` as filters in a pipeline, which need no rule.

use crate::process::shell::Word;

/// grep's short options that take no value and open no file.
const GREP_SWITCHES: &str = "EFGHPabchinoqsvwxz";
const GREP_LONG_SWITCHES: &[&str] = &[
    "--color=never",
    "--count",
    "--extended-regexp",
    "--fixed-strings",
    "--ignore-case",
    "--invert-match",
    "--line-number",
    "--only-matching",
];

/// Whether the command surely reads nothing but its standard input.
pub(super) fn is_plain_filter(words: &[Word]) -> bool {
    let words: Option<Vec<_>> = words.iter().map(Word::literal).collect();
    match words.as_deref() {
        Some(["head" | "tail", arguments @ ..]) => operands(arguments, "", "cn") == Some(0),
        Some(["grep", arguments @ ..]) => {
            let arguments: Vec<_> = arguments
                .iter()
                .map(|word| if GREP_LONG_SWITCHES.contains(word) { "-i" } else { word })
                .collect();
            // The first operand is the pattern, and any other is a file.
            operands(&arguments, GREP_SWITCHES, "ABCme") == Some(1)
        }
        _ => false,
    }
}

/// How many operands there are, with all the patterns of `-e` counted as one. `None` if an option
/// is neither among `switches` nor among `valued`, whose values other than `-e`'s are counts.
fn operands(arguments: &[&str], switches: &str, valued: &str) -> Option<usize> {
    let is_count = |text: &str| text.parse::<i64>().is_ok();
    let (mut count, mut has_pattern) = (0, false);
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        let Some(options) = argument.strip_prefix('-').filter(|options| !options.is_empty()) else {
            count += 1;
            continue;
        };
        if options == "-" {
            count += arguments.len();
            break;
        }
        let rest = options.trim_start_matches(|option| switches.contains(option));
        if rest.bytes().all(|byte| byte.is_ascii_digit()) {
            continue;
        }
        let attached = rest.strip_prefix(|option| valued.contains(option))?;
        let value = if attached.is_empty() { arguments.next()? } else { attached };
        if rest.starts_with('e') {
            has_pattern = true;
        } else if !is_count(value) {
            return None;
        }
    }
    Some(count + usize::from(has_pattern))
}
