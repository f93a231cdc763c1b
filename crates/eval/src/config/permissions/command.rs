//! Rules such as `Bash(git diff:*)`, checked against every part of a script.
//!
//! A part is allowed only if it surely matches, and disallowed if it possibly does.

use std::fmt;

use super::{Permissions, filter::is_plain_filter};
use crate::process::shell::{Launcher, Opaque, Part, UNKNOWN, Word, program_name};

#[derive(Clone, Debug)]
pub(crate) struct CommandRule {
    written: String,
    /// With single spaces, and without the final ` *` or `:*`.
    pattern: String,
    /// Whether more words may follow.
    open: bool,
}

impl CommandRule {
    pub(crate) fn parse(written: &str) -> Option<Self> {
        let stem = written.strip_suffix(":*").or_else(|| written.strip_suffix(" *"));
        let pattern = stem.unwrap_or(written).split_whitespace().collect::<Vec<_>>().join(" ");
        // A rule matches one simple command, so shell operators or a second `:*` could never match.
        let is_compound = pattern.contains([';', '|', '&', '<', '>']) || pattern.contains(":*");
        (!pattern.is_empty() && !is_compound).then(|| Self {
            written: written.to_owned(),
            pattern,
            open: stem.is_some(),
        })
    }

    fn matches(&self, command: &str) -> bool {
        wildcard_match(&self.pattern, command)
            || self.open && wildcard_match(&format!("{} *", self.pattern), command)
    }

    fn surely_matches(&self, words: &[Word], source: &str) -> bool {
        // One word with a space in it must not pass for two.
        let values: Vec<_> = words.iter().map(|word| word.value.replace(' ', "\u{1}")).collect();
        self.matches(&values.join(" "))
            || self.pattern.contains(['$', '"', '\'', '~']) && self.matches(source)
    }

    fn possibly_matches(&self, words: &[Word]) -> bool {
        let words: Vec<_> = words.iter().map(|word| word.value.as_str()).collect();
        let Some(program) = words.first() else { return false };
        // Any word after a wrapper may be where the command starts.
        let starts = if is_wrapper(program) { words.len() } else { 1 };
        (0..starts).any(|start| self.possibly_starts(&words[start..]))
    }

    fn possibly_starts(&self, words: &[&str]) -> bool {
        let Some((program, mut arguments)) = words.split_first() else { return false };
        let pattern = self.pattern.replace(['"', '\''], "");
        let rule = Self { pattern, ..self.clone() };
        let could_be = |program: &str, arguments: &[&str]| {
            let command = [&[program], arguments].concat().join(" ");
            rule.matches(&command)
                || command.split_once(UNKNOWN).is_some_and(|(known, _)| rule.could_follow(known))
        };
        // Options, and their values, may stand before a subcommand: `git -C . push`.
        let mut after_option = false;
        loop {
            if could_be(program, arguments) || could_be(program_name(program), arguments) {
                return true;
            }
            match arguments.split_first() {
                Some((first, rest)) if first.starts_with(['-', '+']) || after_option => {
                    after_option = first.starts_with('-');
                    arguments = rest;
                }
                _ => return false,
            }
        }
    }

    /// Whether a command that starts with `known` could go on to match.
    fn could_follow(&self, known: &str) -> bool {
        match self.pattern.split_once('*') {
            Some((fixed, _)) => fixed.starts_with(known) || known.starts_with(fixed),
            None => self.pattern.starts_with(known) || self.matches(known.trim_end()),
        }
    }
}

impl fmt::Display for CommandRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl Permissions {
    /// Fails with the reason if the Bash rules refuse the script that has these parts.
    pub(crate) fn check_script(&self, parts: &Result<Vec<Part>, Opaque>) -> Result<(), String> {
        let limits = self.commands();
        if limits.is_empty() {
            return Ok(());
        }
        let parts = parts.as_ref().map_err(|Opaque(piece)| {
            let piece = convene_trace::one_line(piece, 200);
            format!(
                "`{piece}` cannot be checked against your Bash rules, so nothing was run. Use \
                 plain commands."
            )
        })?;
        for part in parts {
            if let Part::Command { words, source, .. } = part {
                forbid(&limits.never, words, source)?;
            }
            if let Some(only) = &limits.only {
                permit(only, part)?;
            }
        }
        Ok(())
    }
}

fn forbid(never: &[&CommandRule], words: &[Word], source: &str) -> Result<(), String> {
    const MAX_WORDS: usize = 200;
    let is_wrapped = words.first().is_some_and(|first| is_wrapper(&first.value));
    let mut programs = words.iter().take(if is_wrapped { words.len() } else { 1 }).enumerate();
    let runs_text = programs.any(|(at, word)| {
        matches!(Launcher::of(&word.value), Some(Launcher::Shell | Launcher::Eval))
            && (at == 0 || word.value != ".")
    });
    if !never.is_empty() && (runs_text || words.len() > MAX_WORDS) {
        return Err(format!(
            "`{source}` cannot be checked against `disallowedTools`, so nothing was run. Use \
             plain commands."
        ));
    }
    match never.iter().find(|rule| rule.possibly_matches(words)) {
        Some(rule) => Err(format!(
            "`{source}` falls under Bash({rule}) in the profile's `disallowedTools`, so nothing \
             was run."
        )),
        None => Ok(()),
    }
}

fn permit(only: &[&CommandRule], part: &Part) -> Result<(), String> {
    let what = match part {
        Part::Command { words, source, .. }
            if only.iter().any(|rule| rule.surely_matches(words, source)) =>
        {
            return Ok(());
        }
        Part::Command { words, piped: true, .. } if is_plain_filter(words) => return Ok(()),
        // Variables that steer programs, such as `PATH` and `GIT_EXTERNAL_DIFF`, have capitals.
        Part::Assignment(name) if name.bytes().all(|byte| byte.is_ascii_lowercase()) => {
            return Ok(());
        }
        Part::Redirect { target, .. } if is_scratch(target) => return Ok(()),
        Part::Command { source, .. } => format!("`{source}`"),
        Part::Assignment(name) => format!("Setting {name}"),
        Part::Redirect { target, .. } => format!("Writing to {}", target.source),
    };
    let rules: Vec<_> = only.iter().map(|rule| format!("Bash({rule})")).collect();
    Err(format!(
        "{what} is not granted, so nothing was run. The profile's `tools` grants {}.",
        rules.join(", ")
    ))
}

/// `/dev/null`, or a plainly named file in `$TMPDIR`.
fn is_scratch(target: &Word) -> bool {
    let source = target.source.replace('"', "");
    let name = source.strip_prefix("$TMPDIR/").or_else(|| source.strip_prefix("${TMPDIR}/"));
    target.value == "/dev/null"
        || name.is_some_and(|name| {
            name.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '_' | '-'))
        })
}

fn is_wrapper(word: &str) -> bool {
    matches!(Launcher::of(word), Some(Launcher::Wrapper | Launcher::WrapperWithOperands))
}

/// Whether `text` matches `pattern`, in which `*` stands for anything.
pub(super) fn wildcard_match(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.ends_with(last)
}
