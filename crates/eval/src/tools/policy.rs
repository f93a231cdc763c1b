//! What `tools` and `disallowedTools` come to.
//!
//! A rule that cannot be enforced never widens a grant: in `tools` it grants nothing, and in
//! `disallowedTools` it takes the whole tool away.

use convene_trace::event::Grants;

use super::{files::PathRule, shell::CommandRule, spec::Tool};

#[derive(Clone, Debug)]
pub(super) struct Permissions {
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
    Whole,
    Command(CommandRule),
    Path(PathRule),
    Unenforceable,
}

/// The rules that narrow one tool.
pub(super) struct Limits<'a, R> {
    /// `None` when the whole tool is granted.
    pub(super) only: Option<Vec<&'a R>>,
    pub(super) never: Vec<&'a R>,
}

impl<R> Limits<'_, R> {
    pub(super) fn is_empty(&self) -> bool {
        self.only.is_none() && self.never.is_empty()
    }
}

impl Permissions {
    pub(super) fn new(grants: &Grants) -> Self {
        let parse =
            |entries: &[String]| entries.iter().filter_map(|entry| Rule::parse(entry)).collect();
        Self { allowed: parse(&grants.tools), denied: parse(&grants.disallowed_tools) }
    }

    pub(super) fn offers(&self, tool: Tool) -> bool {
        let removes = |rule: &Rule| match rule.scope {
            Scope::Whole => rule.tool == tool,
            Scope::Unenforceable => rule.restricts(tool),
            Scope::Command(_) | Scope::Path(_) => false,
        };
        self.granting(tool).any(|scope| !matches!(scope, Scope::Unenforceable))
            && !self.denied.iter().any(removes)
    }

    /// Whether commands may change the working directory. The sandbox knows nothing of patterns,
    /// so under a path rule only Edit and Write themselves can.
    pub(super) fn lets_commands_write(&self) -> bool {
        [Tool::Edit, Tool::Write]
            .into_iter()
            .any(|tool| self.offers(tool) && self.paths(tool).is_empty())
    }

    pub(super) fn commands(&self) -> Limits<'_, CommandRule> {
        self.limits(
            Tool::Bash,
            |scope| if let Scope::Command(rule) = scope { Some(rule) } else { None },
        )
    }

    pub(super) fn paths(&self, tool: Tool) -> Limits<'_, PathRule> {
        self.limits(tool, |scope| if let Scope::Path(rule) = scope { Some(rule) } else { None })
    }

    fn limits<R>(&self, tool: Tool, pick: fn(&Scope) -> Option<&R>) -> Limits<'_, R> {
        let is_whole = self.granting(tool).any(|scope| matches!(scope, Scope::Whole));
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
        let Some((name, rest)) = entry.split_once('(') else {
            return Some(Self { tool: Tool::named(entry.trim())?, scope: Scope::Whole });
        };
        let tool = Tool::named(name.trim())?;
        let scope = match rest.trim_end().strip_suffix(')').map(str::trim) {
            None | Some("") => None,
            Some("*") => Some(Scope::Whole),
            Some(pattern) if tool == Tool::Bash => CommandRule::parse(pattern).map(Scope::Command),
            Some(pattern) => PathRule::parse(pattern).map(Scope::Path),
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
