//! The connection to one MCP server, of either era, over standard input and output or HTTP.

use std::{cell::RefCell, time::Duration};

use convene_trace::{Redactor, event::McpServer};
use http::{HeaderMap, HeaderName, HeaderValue};
use rmcp::{
    RoleClient, ServiceError,
    model::{
        CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, Implementation,
        ProtocolVersion, Tool,
    },
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{
        IntoTransport, StreamableHttpClientTransport,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::Value;
use tokio::time::timeout;

use super::variables::expand;
use crate::{
    config::ConfigRoot,
    env::Env,
    error::{Context, Error, Result},
    http::root_cause,
    process::{Pipes, Service},
    text::shell_quote,
    tools::{ToolRuntime, WorkDir},
};

/// The variable that Claude Code reads each time limit from, in milliseconds, and its default.
const START_LIMIT: (&str, Duration) = ("MCP_TIMEOUT", Duration::from_secs(60));
const CALL_LIMIT: (&str, Duration) = ("MCP_TOOL_TIMEOUT", Duration::from_secs(120));

type Client = RunningService<RoleClient, ClientConfig>;

pub(super) struct Connection {
    pub(super) tools: Vec<Tool>,
    client: Client,
    call_limit: Duration,
    process: RefCell<Option<Service>>,
}

pub(super) enum CallError {
    /// The server answered with an error, and can take another call.
    Refused(String),
    /// What the server did, after which it cannot be relied on.
    Lost(String),
}

impl Connection {
    pub(super) async fn open(
        server: &McpServer,
        runtime: &ToolRuntime,
        work_dir: &WorkDir,
        config: &ConfigRoot,
    ) -> Result<Self> {
        let env = &runtime.setup.env;
        let (start_limit, call_limit) = (limit(START_LIMIT, env), limit(CALL_LIMIT, env));
        let (process, opened) = match &server.url {
            Some(url) => {
                let transport = over_http(
                    &expand(url, env)?,
                    &server.headers,
                    call_limit.max(start_limit),
                    env,
                )?;
                (None, timeout(start_limit, list_tools(transport)).await)
            }
            None => {
                let (process, pipes) = start(server, runtime, work_dir, config)?;
                (Some(process), timeout(start_limit, list_tools(pipes)).await)
            }
        };
        let why = match opened {
            Ok(Ok((client, tools))) => {
                return Ok(Self { tools, client, call_limit, process: process.into() });
            }
            Ok(Err(why)) => why,
            Err(_) => no_answer(start_limit, START_LIMIT),
        };
        let errors = match process {
            Some(process) => process.stop().await,
            None => String::new(),
        };
        Err(Error::new(why + &runtime.last_words(&errors)))
    }

    pub(super) async fn call(
        &self,
        tool: &Tool,
        input: &Value,
    ) -> Result<CallToolResult, CallError> {
        let arguments = input.as_object().cloned().unwrap_or_default();
        let call = CallToolRequestParams::new(tool.name.clone()).with_arguments(arguments);
        match timeout(self.call_limit, self.client.call_tool(call)).await {
            Ok(Ok(result)) => Ok(result),
            Ok(Err(ServiceError::McpError(error))) => Err(CallError::Refused(error.message.into())),
            Ok(Err(ServiceError::TransportClosed)) => Err(CallError::Lost("has ended".into())),
            Ok(Err(error)) => Err(CallError::Lost(format!("failed: {}", root_cause(&error)))),
            Err(_) => Err(CallError::Lost(no_answer(self.call_limit, CALL_LIMIT))),
        }
    }

    /// Returns the end of the server's standard error.
    pub(super) async fn close(&self) -> String {
        self.client.cancellation_token().cancel();
        match self.process.take() {
            Some(process) => process.stop().await,
            None => String::new(),
        }
    }
}

fn limit((variable, default): (&str, Duration), env: &Env) -> Duration {
    env.get(variable).and_then(|given| given.parse().ok()).map_or(default, Duration::from_millis)
}

fn no_answer(limit: Duration, (variable, _): (&str, Duration)) -> String {
    format!("gave no answer in {} ({variable} sets that limit)", humantime::format_duration(limit))
}

async fn list_tools<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Result<(Client, Vec<Tool>), String> {
    let convene = Implementation::new("convene", env!("CARGO_PKG_VERSION"));
    let both_eras = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let client = ClientConfig::new(ClientCapabilities::default(), convene)
        .serve_with_lifecycle(transport, both_eras);
    let client = client.await.map_err(|error| match error {
        ClientInitializeError::ConnectionClosed(_) => "it has ended".to_owned(),
        ClientInitializeError::TransportError { error, .. } => root_cause(&error),
        error => error.to_string(),
    })?;
    let tools = client.list_all_tools().await.map_err(|error| root_cause(&error))?;
    Ok((client, tools))
}

/// A server is the user's own program, so like a check it is not confined. It gets no secret but
/// those that its definition names.
fn start(
    server: &McpServer,
    runtime: &ToolRuntime,
    work_dir: &WorkDir,
    config: &ConfigRoot,
) -> Result<(Service, Pipes)> {
    let env = &runtime.setup.env;
    if work_dir.cwd_escapes_root() {
        return Err(Error::new("its `cwd` is a link that leads out of the root"));
    }
    let words = server.command.iter().map(|word| Ok(shell_quote(&expand(word, env)?)));
    let command = words.collect::<Result<Vec<_>>>()?.join(" ");
    let command = config.command(&command, &work_dir.root, &work_dir.cwd);
    // An agent must not be able to write to it.
    let temp = runtime
        .temp
        .create(&format!("mcp:{}", server.name).into())
        .context("cannot make a temporary folder")?;
    let mut shell =
        runtime.shell(&command.text, &work_dir.cwd, &temp, &runtime.sanitizer_at(work_dir));
    runtime.withhold(&mut shell, Redactor::looks_secret, &[]);
    for (name, value) in server.env.iter().filter_map(|pair| pair.split_once('=')) {
        shell.env(name, expand(value, env)?);
    }
    runtime.processes.start(shell, command, None).context("it could not start")
}

fn over_http(
    url: &str,
    headers: &[String],
    silence: Duration,
    env: &Env,
) -> Result<StreamableHttpClientTransport<reqwest::Client>> {
    let mut map = HeaderMap::new();
    for (name, value) in headers.iter().filter_map(|pair| pair.split_once(": ")) {
        let invalid = || format!("invalid header `{name}`");
        let value = HeaderValue::try_from(expand(value, env)?).context(invalid())?;
        map.insert(HeaderName::try_from(name).context(invalid())?, value);
    }
    let client = crate::http::client(&url.parse().context("invalid `url`")?, map, silence, env)?;
    Ok(StreamableHttpClientTransport::with_client(
        client,
        StreamableHttpClientTransportConfig::with_uri(url),
    ))
}
