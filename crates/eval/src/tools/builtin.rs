//! The six built-in tools, as one agent's permissions allow them.

use async_trait::async_trait;
use convene_trace::event::{Grants, ToolSpec, ToolUse};

use super::{
    OutputSanitizer, ToolRuntime, WorkDir,
    call::{Arguments, Outcome, Refusal},
    environment::Variables,
    files::{self, PathAccess},
    shell::Bash,
    toolbox::ToolSource,
};
use crate::config::{Permissions, Tool};

pub(super) struct BuiltinTools<'a> {
    runtime: &'a ToolRuntime,
    work_dir: WorkDir,
    grants: Grants,
    permissions: Permissions,
    /// For Bash.
    pub(super) variables: Variables,
}

#[async_trait(?Send)]
impl ToolSource for BuiltinTools<'_> {
    fn specs(&self) -> Vec<ToolSpec> {
        let spec =
            |tool| ToolSpec::new(format!("{tool}"), self.describe(tool), tool.input_schema());
        Tool::ALL.into_iter().filter(|tool| self.permissions.offers(*tool)).map(spec).collect()
    }

    fn provides(&self, tool: &str) -> bool {
        Tool::named(tool).is_some()
    }

    fn has_side_effects(&self, tool: &str) -> bool {
        Tool::named(tool).is_none_or(Tool::has_side_effects)
    }

    async fn run(&self, call: &ToolUse, sanitizer: &OutputSanitizer) -> Result<Outcome, Refusal> {
        let Some(tool) = Tool::named(&call.name).filter(|tool| self.permissions.offers(*tool))
        else {
            return Err(Refusal::denied(format_args!(
                "{} is not granted to you. The profile's `tools` and `disallowedTools` decide that.",
                call.name
            )));
        };
        if let Some(reason) = &call.malformed {
            return Err(Refusal::error(format_args!("The arguments could not be read: {reason}")));
        }
        let Self { runtime, work_dir, grants, permissions, variables } = self;
        let arguments = Arguments(call.input.clone());
        let access =
            PathAccess::new(runtime, work_dir, grants, permissions.clone(), sanitizer.clone());
        if work_dir.cwd_escapes_root() {
            return Err(Refusal::denied(
                "Your working directory is a link that leads out of the root. `cwd` in the \
                 profile must name its target.",
            ));
        }
        if matches!(tool, Tool::Bash | Tool::Write) {
            runtime.temp.create(&work_dir.owner).map_err(|error| {
                Refusal::error(format_args!("Cannot make a temporary folder: {error}"))
            })?;
        }
        let work = match tool {
            Tool::Bash => {
                return Bash { runtime, grants, access: &access }.run(&arguments, variables).await;
            }
            Tool::Read => files::read,
            Tool::Grep => files::grep,
            Tool::Glob => files::glob,
            Tool::Edit => files::edit,
            Tool::Write => files::write,
        };
        let paths =
            ["file_path", "path"].into_iter().chain((tool == Tool::Glob).then_some("pattern"));
        for path in paths.filter_map(|name| arguments.text(name).ok()) {
            if path.starts_with('$') {
                runtime.make_base_dir_for(path).await?;
            }
        }
        files::off_thread(move |stop| work(&access, &arguments, stop)).await
    }
}

impl<'a> BuiltinTools<'a> {
    pub(super) fn new(runtime: &'a ToolRuntime, work_dir: WorkDir, grants: &Grants) -> Self {
        let permissions = Permissions::new(grants);
        Self { runtime, work_dir, grants: grants.clone(), permissions, variables: Vec::new() }
    }

    /// A tool's description with its limits, since finding a limit by trial costs a model call.
    fn describe(&self, tool: Tool) -> String {
        fn list(rules: &[&impl ToString]) -> String {
            rules.iter().map(|rule| rule.to_string()).collect::<Vec<_>>().join(", ")
        }
        let mut description = tool.description().to_owned();
        let only = if tool == Tool::Bash {
            if self.runtime.sandbox.is_some() && !self.permissions.lets_commands_write() {
                description.push_str(" The working directory is read-only.");
            }
            if self.runtime.sandbox.is_some() && !self.grants.network {
                description.push_str(" No network.");
            }
            self.permissions.commands().only.as_deref().map(list)
        } else {
            self.permissions.paths(tool).only.as_deref().map(list)
        };
        description.extend(only.map(|only| format!(" Only: {only}")));
        description
    }
}
