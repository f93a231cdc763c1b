//! The names that Copilot's agent files give to tools.

use super::Tool::{self, Bash, Edit, Glob, Grep, Read, Write};

/// Each alias, in lower case, and the tools that do its job.
const ALIASES: &[(&[&str], &[Tool])] = &[
    (&["readfile", "view"], &[Read]),
    (&["search"], &[Grep, Glob]),
    (&["codebase"], &[Read, Grep, Glob]),
    (&["textsearch", "usages"], &[Grep]),
    (&["filesearch", "findtestfiles", "listdirectory"], &[Glob]),
    (&["editfiles"], &[Edit, Write]),
    (&["createfile"], &[Write]),
    (
        &["execute", "shell", "powershell", "runcommands", "runinterminal", "terminalcommand"],
        &[Bash],
    ),
];

/// The sets that a tool's name may start with, as in `edit/editFiles`. Any other is an MCP server.
const SETS: &[&str] =
    &["agent", "browser", "edit", "execute", "read", "runcommands", "search", "vscode", "web"];

/// The rules that an alias stands for, if `written` is one.
pub(super) fn rules(written: &str) -> Option<Vec<String>> {
    // Claude Code's `Edit` is one tool, and Copilot's `edit` is a set.
    let alias = if written == "edit" { "editfiles".into() } else { written.to_lowercase() };
    let alias = match alias.split_once('/') {
        Some((set, tool)) if SETS.contains(&set) => tool,
        Some(_) => return mcp_rule(written).map(|rule| vec![rule]),
        None => &alias,
    };
    let (_, tools) = ALIASES.iter().find(|(names, _)| names.contains(&alias))?;
    Some(tools.iter().map(Tool::to_string).collect())
}

/// `server/tool` or `server/*`.
fn mcp_rule(written: &str) -> Option<String> {
    let (server, tool) = written.split_once('/')?;
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.*".contains(c))
    };
    // `Read/Grep` is prose.
    let is_rule = is_name(server) && is_name(tool) && Tool::named(server).is_none();
    is_rule.then(|| format!("{}{server}__{tool}", super::mcp::PREFIX))
}
