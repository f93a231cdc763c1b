//! The MCP server by which an outside agent gets the mode's tools.
//!
//! Every agent can start a server on standard input and output, so it is told to start
//! `convene mcp-bridge`, which passes the bytes on to this server's socket.

use std::{io, path::Path, sync::Arc};

use convene_trace::event::{ToolResult, ToolSpec};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};
use serde_json::Value;
use tokio::{
    net::UnixListener,
    sync::{mpsc, oneshot},
};
use tokio_util::sync::{CancellationToken, DropGuard};

/// A call that waits for its result.
pub(crate) struct LentCall {
    pub(crate) name: String,
    pub(crate) input: Value,
    reply: oneshot::Sender<CallToolResult>,
}

impl LentCall {
    pub(crate) fn answer(self, result: ToolResult) {
        let image = result.image.map(|image| ContentBlock::image(image.data, image.media_type));
        let content = [ContentBlock::text(result.content)].into_iter().chain(image).collect();
        let result = if result.is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        };
        // The agent may have given up waiting.
        let _ = self.reply.send(result);
    }
}

/// Dropping it stops the server.
pub(super) struct LentTools {
    pub(super) calls: mpsc::Receiver<LentCall>,
    _running: DropGuard,
}

impl LentTools {
    pub(super) fn serve(specs: &[ToolSpec], socket: &Path) -> io::Result<Self> {
        let listener = UnixListener::bind(socket)?;
        let tool = |spec: &ToolSpec| {
            let schema = spec.input_schema.as_object().cloned().unwrap_or_default();
            Tool::new(spec.name.clone(), spec.description.clone(), schema)
        };
        let (sender, calls) = mpsc::channel(1);
        let handler = Handler { tools: specs.iter().map(tool).collect(), calls: sender };
        let running = CancellationToken::new();
        let stop = running.clone();
        tokio::spawn(running.clone().run_until_cancelled_owned(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let connection = handler.clone().serve_with_ct(stream, stop.child_token());
                tokio::spawn(async {
                    if let Ok(connection) = connection.await {
                        let _ = connection.waiting().await;
                    }
                });
            }
        }));
        Ok(Self { calls, _running: running.drop_guard() })
    }
}

#[derive(Clone)]
struct Handler {
    tools: Arc<[Tool]>,
    calls: mpsc::Sender<LentCall>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.to_vec()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if self.tools.iter().all(|tool| tool.name != call.name) {
            return Err(ErrorData::invalid_params(
                format!("There is no tool {}.", call.name),
                None,
            ));
        }
        let (reply, result) = oneshot::channel();
        let input = Value::Object(call.arguments.unwrap_or_default());
        // If this fails, `reply` is dropped and so does the next step.
        let _ = self.calls.send(LentCall { name: call.name.into(), input, reply }).await;
        let ended = |_| ErrorData::internal_error("The run has ended.", None);
        result.await.map(CallToolResponse::Complete).map_err(ended)
    }
}
