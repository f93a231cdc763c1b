//! Says which profile key would have let a command through.
//!
//! The kernel tells only the command that it was refused, so this goes by what the command said.

use std::{path::PathBuf, sync::atomic::Ordering};

use convene_trace::one_line;

use crate::{
    process::sandbox::{ReadScope, Sandbox, SandboxRules},
    tools::files::PathAccess,
};

/// How programs report Landlock's refusal, in lower case.
const DENIED: &[&str] = &["permission denied", "eacces"];
/// How programs report seccomp's refusal, which is nearly always of a socket.
const NOT_PERMITTED: &[&str] = &["operation not permitted", "eperm"];

/// Signs that a refusal was about the network.
const SOCKETS: &[&str] =
    &["socket", "connect", "/dev/tcp/", "/dev/udp/", "dial ", "listen", "bind", "urlopen"];

/// How programs report that they reached nothing, without saying why.
const UNREACHED: &[&str] = &[
    "could not resolve",
    "couldn't resolve",
    "couldn't connect",
    "could not connect",
    "failed to connect",
    "error connecting to",
    "failure in name resolution",
    "name or service not known",
    "unable to resolve host",
    "failed to lookup address",
    "eai_again",
];

pub(super) struct FinishedCommand<'a> {
    pub(super) script: &'a str,
    pub(super) output: &'a str,
    pub(super) failed: bool,
    pub(super) withheld: &'a [String],
    pub(super) access: &'a PathAccess,
    /// `None` when the sandbox is off.
    pub(super) sandbox: Option<(&'a Sandbox, &'a SandboxRules)>,
}

/// What the output says that the sandbox refused.
#[derive(Default)]
struct Refusals {
    network: bool,
    write: bool,
    /// The first path that could not be read.
    read: Option<PathBuf>,
}

impl FinishedCommand<'_> {
    pub(super) fn hints(&self) -> Vec<String> {
        let mut hints =
            self.sandbox.map_or_else(Vec::new, |(sandbox, rules)| self.of_sandbox(sandbox, rules));
        let missed: Vec<_> =
            self.withheld.iter().filter(|name| self.misses(name)).cloned().collect();
        if !missed.is_empty() {
            let names = missed.join(", ");
            hints.push(format!(
                "withheld as secret: {names}; `env: [{names}]` in the profile would pass it on"
            ));
        }
        hints
    }

    fn of_sandbox(&self, sandbox: &Sandbox, rules: &SandboxRules) -> Vec<String> {
        let mut hints: Vec<String> = Vec::new();
        let Refusals { network, write, read } = self.refusals(&rules.readable);
        if network && !rules.network {
            let sockets = if sandbox.allows_unix_sockets() { "" } else { " and Unix sockets" };
            hints.push(format!(
                "the sandbox blocks the network{sockets}; `network: true` in the profile would \
                 allow it"
            ));
        }
        if let Some(path) = read {
            hints.push(format!(
                "the sandbox keeps commands from {}; `readable` or `writable` in the profile \
                 would allow it",
                one_line(&self.access.sanitizer.clean(&path.to_string_lossy()), 200)
            ));
        }
        if write {
            hints.push(
                "the sandbox limits where commands write; `writable` in the profile would allow a \
                 path"
                    .into(),
            );
        }
        if rules.refused_metadata.load(Ordering::Relaxed) {
            hints.push(
                "the sandbox refused a change of mode or owner outside $TMPDIR; `writable` in the \
                 profile would allow it"
                    .into(),
            );
        }
        if !sandbox.supervises() && sandbox.confines_writes() {
            hints.extend(self.without_supervisor(rules).map(Into::into));
        }
        hints
    }

    /// The limits of a system on which the sandbox cannot see a command's calls.
    fn without_supervisor(&self, rules: &SandboxRules) -> impl Iterator<Item = &'static str> {
        let mentions = |word: &str| self.failed && self.output.contains(word);
        let changes_mode = ["chmod", "chown"].iter().any(|name| self.runs(name) || mentions(name));
        let modes = "the sandbox ignores changes of mode and owner; `writable` in the profile \
                     would allow them";
        let devices = "here, process pools need `writable: [/dev/shm]` in the profile, and \
                       pseudoterminals `writable: [/dev/pts]`";
        let needs_device =
            ["SemLock", "sem_open", "shm_open", "openpty", "out of pty"].map(mentions);
        let modes = (changes_mode && !rules.metadata).then_some(modes);
        modes.into_iter().chain(needs_device.contains(&true).then_some(devices))
    }

    fn refusals(&self, readable: &ReadScope) -> Refusals {
        let has = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        // A command that succeeded may only be showing a file with such words. But a pipeline or
        // a list hides a failure, so a line still counts if it reads like a program's complaint.
        let complaints = self.output.lines().filter(|line| self.failed || is_complaint(line));
        let names_socket =
            has(&self.output.to_lowercase(), SOCKETS) || self.script.contains("socket");
        let mut found = Refusals::default();
        for written in complaints {
            let line = &written.to_lowercase();
            let (denied, is_socket) = (has(line, DENIED), has(line, SOCKETS));
            if denied && let Some(path) = self.unreadable_path(written, readable) {
                found.read.get_or_insert(path);
                continue;
            }
            // A traceback names the socket on one line and the refusal on another.
            found.network |= has(line, UNREACHED)
                || denied && is_socket
                || has(line, NOT_PERMITTED) && names_socket;
            found.write |= denied && !is_socket && !line.contains("/proc/");
        }
        // Quiet modes, such as `curl -s`, fail without a word.
        found.network |= self.failed
            && self.output.is_empty()
            && ["curl", "wget", "nc"].iter().any(|program| self.runs(program));
        found
    }

    fn unreadable_path(&self, line: &str, readable: &ReadScope) -> Option<PathBuf> {
        let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’():,".contains(c));
        let mut paths = words.filter(|word| !word.is_empty()).map(|word| self.access.resolve(word));
        paths.find(|path| !readable.allows(path) && path.exists())
    }

    fn runs(&self, program: &str) -> bool {
        let mut commands = self.script.split([';', '&', '|', '(', '\n']);
        commands.any(|command| command.split_whitespace().next() == Some(program))
    }

    fn misses(&self, name: &str) -> bool {
        let expands = [format!("${name}"), format!("${{{name}")]
            .iter()
            .any(|form| self.script.contains(form));
        let is_for_gh = matches!(name, "GH_TOKEN" | "GITHUB_TOKEN") && self.runs("gh");
        expands
            || self.failed
                && (is_for_gh || self.script.contains(name) || self.output.contains(name))
    }
}

/// As in `touch: cannot touch 'a': Permission denied`.
fn is_complaint(line: &str) -> bool {
    let is_program = |name: &str| {
        name.starts_with(char::is_alphabetic) && name.chars().all(char::is_alphanumeric)
    };
    line.split_once(": ").is_some_and(|(name, _)| is_program(name))
}
