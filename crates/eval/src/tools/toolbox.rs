//! One agent's tools: what it is offered, and a result for every call.

use convene_trace::event::{Grants, ToolResult, ToolSpec, ToolUse};

use super::{
    ToolRuntime, WorkDir,
    call::{Arguments, Outcome, Refusal},
    clean::OutputSanitizer,
    clip,
    files::{self, PathAccess},
    policy::Permissions,
    shell::Bash,
    spec::Tool,
};

const REFUSAL_BYTES: usize = 2_000;

pub(crate) struct Toolbox<'a> {
    host: &'a ToolRuntime,
    place: WorkDir,
    grants: Grants,
    policy: Permissions,
}

impl<'a> Toolbox<'a> {
    pub(super) fn new(host: &'a ToolRuntime, place: WorkDir, grants: &Grants) -> Self {
        Self { host, place, grants: grants.clone(), policy: Permissions::new(grants) }
    }

    /// The granted tools, always in the same order.
    pub(crate) fn specs(&self) -> Vec<ToolSpec> {
        let spec =
            |tool| ToolSpec::new(format!("{tool}"), self.describe(tool), tool.input_schema());
        self.offered().map(spec).collect()
    }

    pub(crate) async fn run(&self, call: &ToolUse) -> ToolResult {
        let cleaner = self.host.cleaner_at(&self.place);
        let outcome = self.attempt(call, &cleaner).await.unwrap_or_else(|refusal| Outcome {
            text: clip::head(&cleaner.clean(&refusal.reason), REFUSAL_BYTES).to_owned(),
            failed: true,
            denied: refusal.denied,
            ..Outcome::default()
        });
        let mut result = ToolResult::new(call.id.clone(), outcome.text, outcome.failed);
        result.image = outcome.image;
        result.clipped = outcome.clipped;
        result.denied = outcome.denied;
        let root = files::real_path(&self.place.root);
        let inside = outcome.looked_at.iter().filter_map(|path| path.strip_prefix(&root).ok());
        // The trace is JSON, which has no way to write a name that is not Unicode.
        result.looked_at = inside.map(|path| path.to_string_lossy().into_owned().into()).collect();
        result.looked_at.sort();
        result.looked_at.dedup();
        result
    }

    async fn attempt(&self, call: &ToolUse, cleaner: &OutputSanitizer) -> Result<Outcome, Refusal> {
        let tool = self.granted(&call.name)?;
        if let Some(reason) = &call.malformed {
            return Err(Refusal::error(format_args!("The arguments could not be read: {reason}")));
        }
        let Self { host, place, grants, policy } = self;
        let arguments = Arguments(call.input.clone());
        let reach = PathAccess::new(host, place, grants, policy.clone(), cleaner.clone());
        if place.cwd_escapes_root() {
            return Err(Refusal::denied(
                "Your working directory is a link that leads out of the root. `cwd` in the \
                 profile must name its target.",
            ));
        }
        if matches!(tool, Tool::Bash | Tool::Write) {
            host.temp.create(&place.owner).map_err(|error| {
                Refusal::error(format_args!("Cannot make a temporary folder: {error}"))
            })?;
        }
        let work = match tool {
            Tool::Bash => return Bash { host, grants, reach: &reach }.run(&arguments).await,
            Tool::Read => files::read,
            Tool::Grep => files::grep,
            Tool::Glob => files::glob,
            Tool::Edit => files::edit,
            Tool::Write => files::write,
        };
        files::off_thread(move |stop| work(&reach, &arguments, stop)).await
    }

    fn offered(&self) -> impl Iterator<Item = Tool> {
        Tool::ALL.into_iter().filter(|tool| self.policy.offers(*tool))
    }

    fn granted(&self, name: &str) -> Result<Tool, Refusal> {
        match Tool::named(name) {
            Some(tool) if self.policy.offers(tool) => Ok(tool),
            Some(tool) => Err(Refusal::denied(format_args!(
                "{tool} is not granted to you. The profile's `tools` and `disallowedTools` decide that."
            ))),
            None => Err(Refusal::error(format_args!(
                "There is no tool named `{name}`. Use one of those that you were offered."
            ))),
        }
    }

    /// Limits are told beforehand, since finding one by trial costs a model call.
    fn describe(&self, tool: Tool) -> String {
        fn list(rules: &[&impl ToString]) -> String {
            rules.iter().map(|rule| rule.to_string()).collect::<Vec<_>>().join(", ")
        }
        let mut description = tool.description().to_owned();
        let only = if tool == Tool::Bash {
            if self.host.sandbox.is_some() && !self.policy.lets_commands_write() {
                description.push_str(" The working directory is read-only.");
            }
            if self.host.sandbox.is_some() && !self.grants.network {
                description.push_str(" No network.");
            }
            self.policy.commands().only.as_deref().map(list)
        } else {
            self.policy.paths(tool).only.as_deref().map(list)
        };
        description.extend(only.map(|only| format!(" Only: {only}")));
        description
    }
}
