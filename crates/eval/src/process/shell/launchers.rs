//! The programs that run other code, which Bash rules and script pinning must see through.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Launcher {
    /// Runs the command that follows its options.
    Wrapper,
    /// Runs a command that follows other operands, as in `find . -exec rm`.
    WrapperWithOperands,
    /// Runs a command in a project's environment, as in `uv run`.
    ProjectRunner,
    /// Runs shell code from a file or from text.
    Shell,
    /// Runs text as shell code, or gives a command another name.
    Eval,
    /// Runs a script in another language.
    Interpreter,
}

impl Launcher {
    /// What kind of launcher a word of a command names, if any.
    pub(crate) fn of(word: &str) -> Option<Self> {
        Some(match program_name(word) {
            "builtin" | "busybox" | "command" | "coproc" | "doas" | "env" | "exec" | "ionice"
            | "nice" | "nohup" | "setsid" | "stdbuf" | "sudo" | "time" | "timeout" | "xargs" => {
                Self::Wrapper
            }
            "find" | "flock" => Self::WrapperWithOperands,
            "npx" | "poetry" | "run" | "uv" => Self::ProjectRunner,
            "." | "bash" | "dash" | "ksh" | "sh" | "source" | "zsh" => Self::Shell,
            "alias" | "eval" | "hash" | "trap" | "watch" => Self::Eval,
            "awk" | "bun" | "deno" | "gawk" | "node" | "perl" | "php" | "pwsh" | "python"
            | "ruby" | "tsx" => Self::Interpreter,
            _ => return None,
        })
    }

    /// Whether a word names a shell or an interpreter, with or without a version, as `python3` does.
    pub(super) fn runs_scripts(word: &str) -> bool {
        let unversioned = word.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
        matches!(Self::of(word).or(Self::of(unversioned)), Some(Self::Shell | Self::Interpreter))
    }
}

/// A program's name without its folder.
pub(crate) fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}
