//! The rules for MCP tools: `mcp__server`, `mcp__server__tool`, in which `*` stands for any text.

use convene_trace::event::Grants;

use super::command::wildcard_match;

pub(crate) const PREFIX: &str = "mcp__";

/// A tool's full name, in the characters that every model's API takes.
pub(crate) fn full_name(server: &str, tool: &str) -> String {
    plain(&format!("{PREFIX}{server}__{tool}"))
}

pub(crate) fn allows(grants: &Grants, server: &str, tool: &str) -> bool {
    let allowing = |rule: &String| names(rule, server) && covers(rule, server, tool);
    grants.tools.iter().any(allowing) && !denies(grants, server, tool)
}

/// With an empty `tool`, whether all of the server's tools are denied.
pub(in crate::config) fn denies(grants: &Grants, server: &str, tool: &str) -> bool {
    grants.disallowed_tools.iter().any(|rule| covers(rule, server, tool))
}

/// Whether a rule is about this one server. `mcp__*` is not, so it can only deny.
pub(in crate::config) fn names(rule: &str, server: &str) -> bool {
    (plain(rule) + "__").starts_with(&full_name(server, ""))
}

fn covers(rule: &str, server: &str, tool: &str) -> bool {
    let pattern = rule.split('*').map(plain).collect::<Vec<_>>().join("*");
    rule.starts_with(PREFIX)
        && (wildcard_match(&pattern, &full_name(server, tool))
            || pattern + "__" == full_name(server, ""))
}

fn plain(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_grants_only_the_server_that_it_names() {
        for (allowed, denied, is_allowed) in [
            ("mcp__my.db", "", true),
            ("mcp__my_db__*", "", true),
            ("mcp__my.db__run.query", "", true),
            ("mcp__my.db__run*", "mcp__my.db__drop", true),
            ("mcp__my.db__run", "", false),
            ("mcp__my", "", false),
            ("mcp__*", "", false),
            ("mcp__my.db", "mcp__*", false),
            ("mcp__my.db", "mcp__*__run_query", false),
            ("mcp__my.db", "mcp__my.db__*n_q*", false),
            ("mcp__my.db", "mcp__*__drop", true),
            ("mcp__my.db__run.query", "mcp__my.db", false),
            ("mcp__my.db", "mcp__my.db__run_query", false),
        ] {
            let mut grants = Grants::default();
            (grants.tools, grants.disallowed_tools) = (vec![allowed.into()], vec![denied.into()]);
            assert_eq!(
                allows(&grants, "my.db", "run.query"),
                is_allowed,
                "{allowed} less {denied}"
            );
        }
    }
}
