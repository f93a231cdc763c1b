//! Says which profile key would have let a command through.
//!
//! The kernel tells only the command that it was refused, so this goes by what the command said.

use crate::process::sandbox::SandboxRules;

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
    /// `None` when the sandbox is off.
    pub(super) sandbox_rules: Option<&'a SandboxRules>,
}

impl FinishedCommand<'_> {
    pub(super) fn hints(&self) -> Vec<String> {
        let mut hints: Vec<String> = Vec::new();
        if let Some(sandbox_rules) = self.sandbox_rules {
            let (network, write) = self.refusals();
            if network && !sandbox_rules.network {
                hints.push(
                    "the sandbox blocks the network; `network: true` in the profile would allow it"
                        .into(),
                );
            }
            if write {
                hints.push(
                    "the sandbox limits where commands write; `writable` in the profile would \
                     allow a path"
                        .into(),
                );
            }
            if !sandbox_rules.metadata
                && ["chmod", "chown"].iter().any(|program| self.runs(program))
            {
                hints.push(
                    "the sandbox ignores changes of mode and owner; `writable` in the profile \
                     would allow them"
                        .into(),
                );
            }
        }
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

    /// Whether the output tells of a refused connection, and of a refused write.
    fn refusals(&self) -> (bool, bool) {
        let has = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let output = self.output.to_lowercase();
        // A command that succeeded may only be showing a file with such words. But a pipeline or
        // a list hides a failure, so a line still counts if it reads like a program's complaint.
        let complaints = output.lines().filter(|line| self.failed || is_complaint(line));
        let names_socket = has(&output, SOCKETS) || self.script.contains("socket");
        let (mut network, mut write) = (false, false);
        for line in complaints {
            let (denied, is_socket) = (has(line, DENIED), has(line, SOCKETS));
            // A traceback names the socket on one line and the refusal on another.
            network |= has(line, UNREACHED)
                || denied && is_socket
                || has(line, NOT_PERMITTED) && names_socket;
            write |= denied && !is_socket && !line.contains("/proc/");
        }
        // Quiet modes, such as `curl -s`, fail without a word.
        let is_quiet_client = self.failed
            && output.is_empty()
            && ["curl", "wget", "nc"].iter().any(|program| self.runs(program));
        (network || is_quiet_client, write)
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
