//! The part of `convene check` that says what each agent is and gets.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
};

use convene_trace::{
    event::{Confinement, Instruction, Member, Mind, SandboxMode},
    one_line, shortened,
};

use crate::{
    cli::console::{BOLD, DIM},
    columns,
};

/// For each agent: its model or command, what it may access, and what the project gives it.
pub(super) fn table(
    roster: &[Member],
    instructions: &[Instruction],
    root: &str,
    sandbox: SandboxMode,
) -> String {
    let names: Vec<String> =
        roster.iter().map(|member| one_line(member.name.as_str(), 64)).collect();
    let width = columns::widest(&names);
    let mut table = String::new();
    for (member, name) in roster.iter().zip(&names) {
        let (mind, access) = match &member.mind {
            Mind::Model(persona) => {
                let outside = persona.acp.iter().map(|command| format!("outside agent: {command}"));
                let models: Vec<_> = outside.chain(persona.models().map(String::from)).collect();
                (
                    format!("{}; {}", models.join(", else "), tools(member)),
                    access(member, root, sandbox),
                )
            }
            Mind::Check(check) => {
                // Joined by a space, two commands would read as one.
                let command = check.command.replace('\n', " ⏎ ");
                (format!("check: {command}"), unconfined(member, root))
            }
            _ => ("the chair: fixed rules, no model".into(), Vec::new()),
        };
        let required = if member.required { " (required)" } else { "" };
        let mind = one_line(&mind, usize::MAX);
        let _ =
            writeln!(table, "    {BOLD}{}{BOLD:#}  {mind}{required}", columns::pad(name, width));
        let access = (!access.is_empty()).then(|| access.join("; "));
        for line in access.into_iter().chain(extensions(member, instructions)) {
            let _ =
                writeln!(table, "    {:width$}  {DIM}{}{DIM:#}", "", one_line(&line, usize::MAX));
        }
    }
    table
}

fn tools(member: &Member) -> String {
    match (member.grants.tools.join(", "), member.grants.disallowed_tools.join(", ")) {
        (allowed, _) if allowed.is_empty() => "no tools".into(),
        (allowed, denied) if denied.is_empty() => allowed,
        (allowed, denied) => format!("{allowed}; never {denied}"),
    }
}

fn access(member: &Member, root: &str, sandbox: SandboxMode) -> Vec<String> {
    let grants = &member.grants;
    let own = crate::tools::can_write(grants).then_some(&member.cwd);
    let network = if grants.network || member.acp().is_some() { "network" } else { "no network" };
    let access = [
        Some(format!("reads {}", places(root, [&member.cwd].into_iter().chain(&grants.readable)))),
        Some(format!("writes {}", places(root, own.into_iter().chain(&grants.writable)))),
        Some(network.into()),
        variables(member),
        crate::tools::has_bash(member).then(|| match sandbox {
            SandboxMode::Off => "but its Bash is not confined".into(),
            _ if grants.confinement == Confinement::Strict => {
                "its Bash also reads the system and toolchains".into()
            }
            _ => "its Bash reads all but credential stores".into(),
        }),
    ];
    access.into_iter().flatten().collect()
}

fn unconfined(member: &Member, root: &str) -> Vec<String> {
    let place = format!("runs unconfined in {}", places(root, [&member.cwd]));
    [place].into_iter().chain(variables(member)).collect()
}

fn variables(member: &Member) -> Option<String> {
    (!member.grants.env.is_empty()).then(|| format!("sees {}", member.grants.env.join(", ")))
}

fn places<'a>(root: &str, paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let name = |path: &PathBuf| match path {
        path if path == Path::new(".") => root.into(),
        path if path.starts_with(".convene") => "a scratch copy".into(),
        path => path.display().to_string(),
    };
    let names: Vec<String> = paths.into_iter().map(name).collect();
    if names.is_empty() { "nothing".into() } else { names.join(", ") }
}

fn extensions(member: &Member, instructions: &[Instruction]) -> Vec<String> {
    let Some(persona) = member.persona() else { return Vec::new() };
    let is_always =
        |file: &&Instruction| file.paths.is_empty() && member.cwd.starts_with(&file.folder);
    let (always, by_file): (Vec<_>, Vec<_>) = instructions.iter().partition(is_always);
    let paths = |files: Vec<&Instruction>| {
        files.iter().map(|file| file.path.display().to_string()).collect()
    };
    let listed = member.grants.skills.iter().filter(|skill| !skill.description.is_empty());
    let servers = member.grants.mcp_servers.iter();
    let kinds: [(&str, Vec<String>); 5] = [
        ("instructions", paths(always)),
        ("instructions for some files", paths(by_file)),
        ("skills", persona.skills.clone()),
        ("skills on demand", listed.map(|skill| skill.name.clone()).collect()),
        (
            "MCP servers",
            servers.map(|server| format!("{} ({})", server.name, server.target())).collect(),
        ),
    ];
    let line = |(kind, names): (&str, Vec<String>)| {
        let (names, more) = shortened(names, 8);
        format!("{kind}: {}", Vec::from_iter(names.into_iter().chain(more)).join(", "))
    };
    kinds.into_iter().filter(|(_, names)| !names.is_empty()).map(line).collect()
}
