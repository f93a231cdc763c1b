//! The tools of MCP servers, as one agent's grants allow them.

mod connection;
mod variables;

use std::{cell::RefCell, collections::HashMap, path::PathBuf, rc::Rc};

use async_trait::async_trait;
use convene_trace::event::{Grants, McpServer, ToolSpec, ToolUse};
use futures_util::future::{join_all, try_join_all};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents, Tool};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use self::connection::{CallError, Connection};
use super::{
    OutputSanitizer, ToolRuntime, WorkDir,
    call::{Outcome, Refusal},
    clip, files,
    toolbox::ToolSource,
};
use crate::{
    config::{ConfigRoot, mcp_rules},
    error::{Error, Result},
};

/// OpenAI's limit on a tool's name.
const NAME_BYTES: usize = 64;
const DESCRIPTION_BYTES: usize = 4_000;

/// A server's connection, while it has one. The lock keeps two agents from both starting it.
type Slot = Rc<Mutex<Option<Rc<Connection>>>>;

/// The servers of one run. Agents in one directory share a server that they define alike.
#[derive(Default)]
pub(super) struct Servers(RefCell<HashMap<(McpServer, PathBuf), Slot>>);

impl Servers {
    pub(super) async fn stop(&self) {
        let slots = self.0.take().into_values();
        let live: Vec<_> = slots.filter_map(|slot| slot.try_lock().ok()?.take()).collect();
        join_all(live.iter().map(|connection| connection.close())).await;
    }
}

pub(super) struct McpTools<'a> {
    runtime: &'a ToolRuntime,
    config: &'a ConfigRoot,
    work_dir: WorkDir,
    grants: Grants,
    specs: RefCell<Vec<ToolSpec>>,
}

#[async_trait(?Send)]
impl ToolSource for McpTools<'_> {
    async fn discover(&self) -> Result<()> {
        let servers = &self.grants.mcp_servers;
        let connections = try_join_all(servers.iter().map(|server| self.connect(server))).await?;
        let mut specs = Vec::new();
        for (server, connection) in servers.iter().zip(connections) {
            specs.extend(
                self.granted(server, &connection).map(|(name, tool)| self.spec(name, tool)),
            );
        }
        // A server may list its tools in any order, which would defeat caching and reuse.
        specs.sort_by(|a, b| a.name.cmp(&b.name));
        specs.dedup_by(|a, b| a.name == b.name);
        self.specs.replace(specs);
        Ok(())
    }

    fn specs(&self) -> Vec<ToolSpec> {
        self.specs.borrow().clone()
    }

    fn provides(&self, tool: &str) -> bool {
        tool.starts_with(mcp_rules::PREFIX)
    }

    async fn run(&self, call: &ToolUse, sanitizer: &OutputSanitizer) -> Result<Outcome, Refusal> {
        let may_have = |server: &&McpServer| {
            let prefix = mcp_rules::full_name(&server.name, "");
            call.name.starts_with(clip::head(&prefix, NAME_BYTES / 2))
        };
        for server in self.grants.mcp_servers.iter().filter(may_have) {
            let connection = self.connect(server).await.map_err(Refusal::error)?;
            let Some((_, tool)) =
                self.granted(server, &connection).find(|(name, _)| *name == call.name)
            else {
                continue;
            };
            let name = &server.name;
            return match connection.call(tool, &call.input).await {
                Ok(result) => Ok(outcome(result, sanitizer)),
                Err(CallError::Refused(why)) => Err(Refusal::error(format_args!(
                    "The MCP server `{name}` refused the call: {why}"
                ))),
                Err(CallError::Lost(how)) => {
                    self.slot(server).lock().await.take_if(|live| Rc::ptr_eq(live, &connection));
                    let words = self.runtime.last_words(&connection.close().await);
                    Err(Refusal::error(format_args!(
                        "The MCP server `{name}` {how}{words}\nThe call may have had its effect. The \
                         next one connects anew. Try once more, or go on and say what you could not do."
                    )))
                }
            };
        }
        Err(Refusal::denied(format_args!(
            "{} is not granted to you. The profile's `tools` and `disallowedTools` decide that.",
            call.name
        )))
    }
}

impl<'a> McpTools<'a> {
    pub(super) fn new(
        runtime: &'a ToolRuntime,
        work_dir: WorkDir,
        grants: &Grants,
        config: &'a ConfigRoot,
    ) -> Self {
        Self { runtime, config, work_dir, grants: grants.clone(), specs: RefCell::default() }
    }

    fn slot(&self, server: &McpServer) -> Slot {
        let key = (server.clone(), self.work_dir.cwd.clone());
        self.runtime.mcp_servers.0.borrow_mut().entry(key).or_default().clone()
    }

    async fn connect(&self, server: &McpServer) -> Result<Rc<Connection>> {
        let slot = self.slot(server);
        let mut live = slot.lock().await;
        if let Some(connection) = &*live {
            return Ok(connection.clone());
        }
        let opened = Connection::open(server, self.runtime, &self.work_dir, self.config).await;
        let connection = opened.map_err(|error| {
            let (name, why) = (&server.name, self.runtime.clean(&error.message));
            Error { message: format!("cannot connect to the MCP server `{name}`: {why}"), ..error }
        })?;
        Ok(live.insert(Rc::new(connection)).clone())
    }

    /// The tools that the agent may call, each with the name that it knows it by.
    fn granted<'c>(
        &'c self,
        server: &'c McpServer,
        connection: &'c Connection,
    ) -> impl Iterator<Item = (String, &'c Tool)> {
        let tools = connection.tools.iter();
        let tools = tools.filter(|tool| mcp_rules::allows(&self.grants, &server.name, &tool.name));
        tools.map(|tool| (offered_name(&server.name, &tool.name), tool))
    }

    fn spec(&self, name: String, tool: &Tool) -> ToolSpec {
        let description = self.runtime.clean(tool.description.as_deref().unwrap_or_default());
        let mut schema = (*tool.input_schema).clone();
        // Providers refuse a schema without these, and some refuse one that names its dialect.
        schema.entry("type").or_insert(json!("object"));
        schema.entry("properties").or_insert(json!({}));
        schema.shift_remove("$schema");
        ToolSpec::new(
            name,
            clip::head(&description, DESCRIPTION_BYTES).into(),
            Value::Object(schema),
        )
    }
}

fn offered_name(server: &str, tool: &str) -> String {
    let name = mcp_rules::full_name(server, tool);
    if name.len() <= NAME_BYTES {
        return name;
    }
    format!("{}_{:08x}", clip::head(&name, NAME_BYTES - 9), crc32fast::hash(name.as_bytes()))
}

fn outcome(result: CallToolResult, sanitizer: &OutputSanitizer) -> Outcome {
    let (mut texts, mut image) = (Vec::new(), None);
    for block in result.content {
        texts.push(match block {
            ContentBlock::Text(block) => block.text,
            ContentBlock::Image(block) if image.is_none() => {
                image = files::image_for_model(&block.data);
                if image.is_some() { "[an image]" } else { "[an image that cannot be shown]" }
                    .into()
            }
            ContentBlock::Resource(block) => match block.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => {
                    format!("[{uri}]\n{text}")
                }
                _ => "[a resource that is not text]".into(),
            },
            ContentBlock::ResourceLink(link) => format!("[a link to {}]", link.uri),
            _ => "[content that cannot be shown]".into(),
        });
    }
    if texts.is_empty() {
        texts.push(result.structured_content.map_or("[no output]".into(), |data| data.to_string()));
    }
    let failed = result.is_error == Some(true);
    Outcome { failed, image, ..Outcome::of_text(&texts.join("\n"), sanitizer) }
}
