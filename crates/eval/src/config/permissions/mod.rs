//! An agent's permissions: the rules of `tools`, less those of `disallowedTools`.
//!
//! A rule that cannot be enforced never widens a grant: in `tools` it grants nothing, and in
//! `disallowedTools` it takes the whole tool away.

mod command;
mod copilot;
mod filter;
pub(super) mod list;
pub(crate) mod mcp;
mod path;
mod rule;
#[cfg(test)]
mod tests;

use convene_trace::event::Grants;

use self::{command::CommandRule, rule::Pattern};
pub(crate) use self::{
    path::{Anchor, PathRule},
    rule::{Tool, ToolRule},
};

#[derive(Clone, Debug)]
pub(crate) struct Permissions {
    allowed: Vec<Rule>,
    denied: Vec<Rule>,
}

#[derive(Clone, Debug)]
struct Rule {
    tool: Tool,
    scope: Scope,
}

#[derive(Clone, Debug)]
enum Scope {
    /// The tool is named with no pattern.
    Whole,
    /// The pattern `*`. Like any pattern, it also denies the related tools.
    Everything,
    Command(CommandRule),
    Path(PathRule),
    Unenforceable,
}

/// The rules that narrow one tool.
pub(crate) struct Limits<'a, R> {
    /// `None` when the whole tool is granted.
    pub(crate) only: Option<Vec<&'a R>>,
    pub(crate) never: Vec<&'a R>,
}

impl<R> Limits<'_, R> {
    pub(crate) fn is_empty(&self) -> bool {
        self.only.is_none() && self.never.is_empty()
    }
}

impl Permissions {
    pub(crate) fn new(grants: &Grants) -> Self {
        let parse =
            |entries: &[String]| entries.iter().filter_map(|entry| Rule::parse(entry)).collect();
        Self { allowed: parse(&grants.tools), denied: parse(&grants.disallowed_tools) }
    }

    pub(crate) fn offers(&self, tool: Tool) -> bool {
        let removes = |rule: &Rule| match rule.scope {
            Scope::Whole => rule.tool == tool,
            Scope::Everything | Scope::Unenforceable => rule.restricts(tool),
            Scope::Command(_) | Scope::Path(_) => false,
        };
        self.granting(tool).any(|scope| !matches!(scope, Scope::Unenforceable))
            && !self.denied.iter().any(removes)
    }

    /// Whether commands may change the working directory. The sandbox knows nothing of patterns,
    /// so under a path rule only Edit and Write themselves can.
    pub(crate) fn lets_commands_write(&self) -> bool {
        Tool::ALL
            .into_iter()
            .any(|tool| tool.writes() && self.offers(tool) && self.paths(tool).is_empty())
    }

    pub(crate) fn commands(&self) -> Limits<'_, CommandRule> {
        self.limits(
            Tool::Bash,
            |scope| if let Scope::Command(rule) = scope { Some(rule) } else { None },
        )
    }

    pub(crate) fn paths(&self, tool: Tool) -> Limits<'_, PathRule> {
        self.limits(tool, |scope| if let Scope::Path(rule) = scope { Some(rule) } else { None })
    }

    /// The rules on which files the agent may be shown. Having no Read tool is no such rule.
    pub(crate) fn shown_paths(&self) -> Limits<'_, PathRule> {
        let mut limits = self.paths(Tool::Read);
        let denies_all = |rule: &Rule| {
            rule.tool == Tool::Read
                && matches!(rule.scope, Scope::Everything | Scope::Unenforceable)
        };
        if self.denied.iter().any(denies_all) {
            limits.only = Some(Vec::new());
        } else if self.granting(Tool::Read).next().is_none() {
            limits.only = None;
        }
        limits
    }

    fn limits<R>(&self, tool: Tool, pick: fn(&Scope) -> Option<&R>) -> Limits<'_, R> {
        let is_whole =
            self.granting(tool).any(|scope| matches!(scope, Scope::Whole | Scope::Everything));
        let denied = self.denied.iter().filter(|rule| rule.restricts(tool));
        Limits {
            only: (!is_whole).then(|| self.granting(tool).filter_map(pick).collect()),
            never: denied.filter_map(|rule| pick(&rule.scope)).collect(),
        }
    }

    fn granting(&self, tool: Tool) -> impl Iterator<Item = &Scope> {
        self.allowed.iter().filter(move |rule| rule.tool == tool).map(|rule| &rule.scope)
    }
}

/// Whether `grants` let an agent change its working directory.
pub(crate) fn can_write(grants: &Grants) -> bool {
    let permissions = Permissions::new(grants);
    Tool::ALL.into_iter().any(|tool| tool.writes() && permissions.offers(tool))
}

/// The entries of a grant whose patterns cannot be read, and so cannot be enforced.
pub(crate) fn unenforceable(grants: &Grants) -> impl Iterator<Item = &String> {
    let is_unenforceable = |entry: &&String| {
        Rule::parse(entry).is_some_and(|rule| matches!(rule.scope, Scope::Unenforceable))
    };
    grants.tools.iter().chain(&grants.disallowed_tools).filter(is_unenforceable)
}

impl Rule {
    /// `None` for a tool that does not exist here.
    fn parse(entry: &str) -> Option<Self> {
        let ToolRule { tool, pattern } = ToolRule::parse(entry)?;
        let scope = match pattern {
            Pattern::Absent => Some(Scope::Whole),
            Pattern::Malformed => None,
            Pattern::Text(pattern) => match pattern.trim() {
                "*" => Some(Scope::Everything),
                pattern if tool == Tool::Bash => CommandRule::parse(pattern).map(Scope::Command),
                pattern => PathRule::parse(pattern).map(Scope::Path),
            },
        };
        Some(Self { tool, scope: scope.unwrap_or(Scope::Unenforceable) })
    }

    /// What may not be read may not be searched, listed or edited either.
    fn restricts(&self, tool: Tool) -> bool {
        self.tool == tool
            || matches!(
                (self.tool, tool),
                (Tool::Read, Tool::Grep | Tool::Glob | Tool::Edit)
                    | (Tool::Edit, Tool::Write)
                    | (Tool::Write, Tool::Edit)
            )
    }
}
