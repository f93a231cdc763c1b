//! One agent's tools, from all their sources, and a result for every call.

use std::path::Path;

use async_trait::async_trait;
use convene_trace::event::{Grants, ToolResult, ToolSpec, ToolUse};
use serde_json::json;

use super::{
    OutputSanitizer, ToolRuntime, WorkDir,
    builtin::BuiltinTools,
    call::{Outcome, Refusal},
    clip,
    environment::Variables,
    files::{self, PathAccess},
    mcp::McpTools,
    skill::SkillTool,
};
use crate::{
    config::{ConfigRoot, Permissions, Tool},
    error::Result,
};

const REFUSAL_BYTES: usize = 2_000;
const COMMAND_OUTPUT_BYTES: usize = 2_000;

/// A set of tools for one agent. To add one, implement this and list it in [`Toolbox::new`].
#[async_trait(?Send)]
pub(super) trait ToolSource {
    /// Finds out which tools there are, before [`Self::specs`] is asked.
    async fn discover(&self) -> Result<()> {
        Ok(())
    }

    /// The tools that the agent is granted, always in the same order.
    fn specs(&self) -> Vec<ToolSpec>;

    /// Whether calls to `tool` come here. A source may claim a tool only to deny it.
    fn provides(&self, tool: &str) -> bool {
        self.specs().iter().any(|spec| spec.name == tool)
    }

    /// Whether running a call twice could differ from running it once. A resumed run never repeats
    /// such a call, so the answer is yes unless the source knows the tool to be read-only.
    fn has_side_effects(&self, _tool: &str) -> bool {
        true
    }

    /// Runs a call. The outcome's text must have gone through `sanitizer`, and then been clipped.
    async fn run(&self, call: &ToolUse, sanitizer: &OutputSanitizer) -> Result<Outcome, Refusal>;
}

pub(crate) struct Toolbox<'a> {
    pub(super) runtime: &'a ToolRuntime,
    pub(super) work_dir: WorkDir,
    pub(super) grants: Grants,
    pub(super) sources: Vec<Box<dyn ToolSource + 'a>>,
}

/// How a call ended.
pub(crate) struct CallResult {
    pub(crate) result: ToolResult,
    /// The reason, if a grant or the sandbox stood in the way.
    pub(crate) denial: Option<String>,
}

/// How a command ended that the runtime ran on an agent's behalf.
#[derive(Clone, Debug)]
pub(crate) struct CommandResult {
    /// `None` if it was denied, could not start, ran out of time or was killed.
    pub(crate) exit_code: Option<i32>,
    /// The end of what the agent would have been shown.
    pub(crate) output: String,
}

impl<'a> Toolbox<'a> {
    pub(super) fn new(runtime: &'a ToolRuntime, work_dir: WorkDir, grants: &Grants) -> Self {
        let builtin = BuiltinTools::new(runtime, work_dir.clone(), grants);
        Self { runtime, work_dir, grants: grants.clone(), sources: vec![Box::new(builtin)] }
    }

    /// The built-in tools alone, whose Bash gets `variables` too.
    pub(super) fn with_variables(self, variables: Variables) -> Self {
        let mut builtin = BuiltinTools::new(self.runtime, self.work_dir.clone(), &self.grants);
        builtin.variables = variables;
        Self { sources: vec![Box::new(builtin)], ..self }
    }

    /// Adds the skills and the MCP servers that the grants name, whose files `config` has.
    pub(crate) fn with_extensions(mut self, config: &'a ConfigRoot) -> Self {
        let Self { runtime, work_dir, grants, sources } = &mut self;
        if !grants.skills.is_empty() {
            sources.push(Box::new(SkillTool { skills: grants.skills.clone(), config }));
        }
        if !grants.mcp_servers.is_empty() {
            sources.push(Box::new(McpTools::new(runtime, work_dir.clone(), grants, config)));
        }
        self
    }

    /// Starts the agent's MCP servers, and asks them for their tools.
    pub(crate) async fn discover(&self) -> Result<()> {
        for source in &self.sources {
            source.discover().await?;
        }
        Ok(())
    }

    /// The granted tools, always in the same order.
    pub(crate) fn specs(&self) -> Vec<ToolSpec> {
        self.sources.iter().flat_map(|source| source.specs()).collect()
    }

    /// Whether a call must not be run twice. A call that no source provides is not run at all.
    pub(crate) fn has_side_effects(&self, tool: &str) -> bool {
        self.source_of(tool).is_some_and(|source| source.has_side_effects(tool))
    }

    /// Runs `command` as the agent's Bash tool would, under its rules and its sandbox.
    pub(super) async fn run_command(&self, command: &str) -> CommandResult {
        let call = ToolUse::new("".into(), Tool::Bash.to_string(), json!({"command": command}));
        let outcome = self.outcome(&call).await;
        CommandResult {
            // A failure that the sandbox caused says nothing about the code.
            exit_code: outcome.exit_code.filter(|_| !outcome.failed || outcome.denial.is_none()),
            output: clip::tail(&outcome.text, COMMAND_OUTPUT_BYTES).to_owned(),
        }
    }

    /// Whether the agent's path rules let it be shown this file. It needs no Read tool for that.
    pub(crate) fn may_read(&self, path_from_root: &Path) -> bool {
        let Self { runtime, grants, .. } = self;
        if runtime.credentials_in_checkout().iter().any(|store| path_from_root.starts_with(store)) {
            return false;
        }
        let permissions = Permissions::new(grants);
        let limits = permissions.shown_paths();
        if limits.is_empty() {
            return true;
        }
        let access = self.access();
        access.is_within(&limits, &access.root.join(path_from_root))
    }

    pub(super) fn access(&self) -> PathAccess {
        let Self { runtime, work_dir, grants, .. } = self;
        let sanitizer = runtime.sanitizer_at(work_dir);
        PathAccess::new(runtime, work_dir, grants, Permissions::new(grants), sanitizer)
    }

    async fn outcome(&self, call: &ToolUse) -> Outcome {
        let sanitizer = self.runtime.sanitizer_at(&self.work_dir);
        let outcome = match self.source_of(&call.name) {
            Some(source) => source.run(call, &sanitizer).await,
            None => Err(Refusal::error(format_args!(
                "There is no tool named `{}`. Use one of those that you were offered.",
                call.name
            ))),
        };
        outcome.unwrap_or_else(|refusal| {
            let text = clip::head(&sanitizer.clean(&refusal.reason), REFUSAL_BYTES).to_owned();
            let denial = refusal.denied.then(|| text.clone());
            Outcome { text, failed: true, denial, ..Outcome::default() }
        })
    }

    pub(crate) async fn run(&self, call: &ToolUse) -> CallResult {
        self.result(call, self.outcome(call).await)
    }

    pub(super) fn result(&self, call: &ToolUse, outcome: Outcome) -> CallResult {
        let mut result = ToolResult::new(call.id.clone(), outcome.text, outcome.failed);
        result.image = outcome.image;
        result.clipped = outcome.clipped;
        result.denied = outcome.denial.is_some();
        let root = files::real_path(&self.work_dir.root);
        let inside = outcome.looked_at.iter().filter_map(|path| path.strip_prefix(&root).ok());
        // The trace is JSON, which has no way to write a name that is not Unicode.
        result.looked_at = inside.map(|path| path.to_string_lossy().into_owned().into()).collect();
        result.looked_at.sort();
        result.looked_at.dedup();
        CallResult { result, denial: outcome.denial }
    }

    fn source_of(&self, tool: &str) -> Option<&(dyn ToolSource + 'a)> {
        self.sources.iter().find(|source| source.provides(tool)).map(Box::as_ref)
    }
}
