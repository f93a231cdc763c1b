//! A session with an outside agent, over the Agent Client Protocol.

mod lent_tools;
mod mode;
pub(crate) mod protocol;

use std::{path::Path, time::Duration};

use convene_trace::event::ToolSpec;
use futures_util::StreamExt;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tokio::{
    io::AsyncWriteExt,
    process::{ChildStdin, ChildStdout},
    time::timeout,
};
use tokio_util::codec::{FramedRead, LinesCodec};

pub(crate) use self::lent_tools::LentCall;
use self::{
    lent_tools::LentTools,
    protocol::{
        Initialized, Message, NewSession, PermissionOption, PermissionRequest, PromptEnd, RpcError,
        ToolCall, Update,
    },
};
use crate::{
    error::{Context, Error, Result},
    process::Service,
    tools::{AgentProcess, Containment},
};

/// The name of the MCP server that lends the mode's tools.
pub(crate) const SERVER: &str = "convene";

/// `npx` may have to install the agent first.
const START_LIMIT: Duration = Duration::from_secs(180);
const LINE_BYTES: usize = 16 * 1024 * 1024;

/// Dropping it ends the agent.
pub(crate) struct Session {
    service: Service,
    input: ChildStdin,
    output: FramedRead<ChildStdout, LinesCodec>,
    lent: Option<LentTools>,
    /// How the agent is to start the servers that it is given.
    servers: Value,
    id: String,
    /// The id of the latest request. Only one is open at a time.
    request: u64,
    containment: Containment,
    /// Whether the agent is in a mode in which its commands cannot start.
    pub(crate) blocks_commands: bool,
    /// The cost in US dollars that the agent last reported for the whole session.
    pub(crate) cost_usd: Option<f64>,
}

/// What an agent can do while it works on a prompt.
pub(crate) enum Incoming {
    Update(Update),
    Permission(Box<ToolCall>, Question),
    Call(LentCall),
    End(PromptEnd),
}

/// A request for permission, which [`Session::decide`] answers.
pub(crate) struct Question {
    id: Value,
    options: Vec<PermissionOption>,
}

impl Session {
    pub(crate) fn new(process: AgentProcess, tools: &[ToolSpec]) -> Result<Self> {
        let AgentProcess { service, pipes: (output, input), temp, containment } = process;
        let socket = temp.join(format!("{:06x}", fastrand::u32(..1 << 24)));
        let lent = (!tools.is_empty()).then(|| LentTools::serve(tools, &socket)).transpose();
        let lent = lent
            .context("cannot lend it tools")
            .map_err(|error| error.hint("a shorter TMPDIR may help"))?;
        let program = std::env::current_exe().context("cannot find convene's own program")?;
        let bridge = json!({
            "name": SERVER,
            "command": program.to_string_lossy(),
            "args": ["mcp-bridge", socket.to_string_lossy()],
            "env": [],
        });
        let servers = Value::from_iter(lent.is_some().then_some(bridge));
        let output = FramedRead::new(output, LinesCodec::new_with_max_length(LINE_BYTES));
        Ok(Self {
            service,
            input,
            output,
            lent,
            servers,
            id: String::new(),
            request: 0,
            containment,
            blocks_commands: false,
            cost_usd: None,
        })
    }

    /// Agrees on the protocol, and opens the session in `cwd`.
    pub(crate) async fn open(&mut self, cwd: &Path) -> Result<()> {
        let slow = |_| {
            Error::new(format_args!(
                "it opened no session in {}",
                humantime::format_duration(START_LIMIT)
            ))
        };
        timeout(START_LIMIT, self.handshake(cwd)).await.map_err(slow)?
    }

    async fn handshake(&mut self, cwd: &Path) -> Result<()> {
        let client = json!({ "name": "convene", "version": env!("CARGO_PKG_VERSION") });
        let hello = json!({ "protocolVersion": protocol::VERSION, "clientCapabilities": {}, "clientInfo": client });
        let Initialized { protocol_version, auth_methods } =
            read(self.call("initialize", hello).await?)?;
        if protocol_version != protocol::VERSION {
            return Err(Error::new(format_args!(
                "it speaks version {protocol_version} of the protocol, and not 1"
            )));
        }
        let session = json!({
            "cwd": cwd.to_string_lossy(),
            "mcpServers": self.servers,
            // Claude Code would otherwise run the checkout's hooks.
            "_meta": { "claudeCode": { "options": { "settingSources": ["user"] } } },
        });
        let needs_login = |reply: &Message| {
            reply
                .error
                .as_ref()
                .is_some_and(|error| error.code == protocol::AUTHENTICATION_REQUIRED)
        };
        let mut reply = self.call("session/new", session.clone()).await?;
        // Any other method would open a browser.
        for method in auth_methods.iter().filter(|method| method.id.ends_with("api-key")) {
            if needs_login(&reply)
                && self
                    .call("authenticate", json!({ "methodId": method.id }))
                    .await?
                    .error
                    .is_none()
            {
                reply = self.call("session/new", session.clone()).await?;
            }
        }
        let NewSession { session_id, modes } = read(reply)?;
        self.id = session_id;
        if let Some(mode) = modes.and_then(|modes| mode::choose(&modes, self.containment)) {
            let choice = json!({ "sessionId": self.id, "modeId": mode.id });
            read::<IgnoredAny>(self.call("session/set_mode", choice).await?)?;
            self.blocks_commands = mode.blocks_commands;
        }
        Ok(())
    }

    /// Sends a prompt, after which [`Self::next`] gives what the agent does.
    pub(crate) async fn prompt(&mut self, text: &str) -> Result<()> {
        let prompt = json!({ "sessionId": self.id, "prompt": [{ "type": "text", "text": text }] });
        self.send_request("session/prompt", prompt).await
    }

    pub(crate) async fn next(&mut self) -> Result<Incoming> {
        loop {
            let lent_call = async { self.lent.as_mut()?.calls.recv().await };
            let message = tokio::select! {
                // What the agent said before a call is already in the pipe, and comes first.
                biased;
                message = receive(&mut self.output) => message?,
                Some(call) = lent_call => return Ok(Incoming::Call(call)),
            };
            match message.method.as_deref() {
                None if self.is_reply(&message) => return read(message).map(Incoming::End),
                Some("session/update") => {
                    let update = message.params.get("update").map(serde::Deserialize::deserialize);
                    if let Some(Ok(update)) = update {
                        return Ok(Incoming::Update(update));
                    }
                }
                Some("session/request_permission") => {
                    let PermissionRequest { tool_call, options } =
                        serde_json::from_value(message.params)
                            .context("it asked for permission in an unknown form")?;
                    let id = message.id.unwrap_or_default();
                    return Ok(Incoming::Permission(Box::new(tool_call), Question { id, options }));
                }
                _ => self.decline(message).await?,
            }
        }
    }

    /// An answer holds for this one call, so that the next is judged too.
    pub(crate) async fn decide(&mut self, question: Question, is_allowed: bool) -> Result<()> {
        let kind = if is_allowed { "allow_once" } else { "reject_once" };
        let outcome = match question.options.iter().find(|option| option.kind == kind) {
            Some(option) => json!({ "outcome": "selected", "optionId": option.option_id }),
            None => json!({ "outcome": "cancelled" }),
        };
        self.send(json!({ "id": question.id, "result": { "outcome": outcome } })).await
    }

    pub(crate) async fn cancel(&mut self) -> Result<()> {
        self.send(json!({ "method": "session/cancel", "params": { "sessionId": self.id } })).await
    }

    /// Ends the agent, and returns the end of its standard error.
    pub(crate) async fn stop(self) -> String {
        drop(self.input);
        self.service.stop().await
    }

    async fn call(&mut self, method: &str, params: Value) -> Result<Message> {
        self.send_request(method, params).await?;
        loop {
            match receive(&mut self.output).await? {
                message if self.is_reply(&message) => return Ok(message),
                message => self.decline(message).await?,
            }
        }
    }

    fn is_reply(&self, message: &Message) -> bool {
        message.method.is_none() && message.id == Some(self.request.into())
    }

    /// Says that a request is not served. Anything else needs no answer.
    async fn decline(&mut self, message: Message) -> Result<()> {
        let (Some(id), Some(_)) = (message.id, message.method) else { return Ok(()) };
        let error = json!({ "code": protocol::METHOD_NOT_FOUND, "message": "Method not found" });
        self.send(json!({ "id": id, "error": error })).await
    }

    async fn send_request(&mut self, method: &str, params: Value) -> Result<()> {
        self.request += 1;
        self.send(json!({ "id": self.request, "method": method, "params": params })).await
    }

    async fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        let line = format!("{message}\n");
        match timeout(START_LIMIT, self.input.write_all(line.as_bytes())).await {
            Ok(written) => written.map_err(|_| has_ended()),
            Err(_) => Err(Error::new("it has stopped reading its input")),
        }
    }
}

fn has_ended() -> Error {
    Error::new("its program has ended")
}

async fn receive(output: &mut FramedRead<ChildStdout, LinesCodec>) -> Result<Message> {
    loop {
        let line =
            output.next().await.ok_or_else(has_ended)?.context("its output cannot be read")?;
        // Some agents print a banner or a log line there.
        if let Ok(message) = serde_json::from_str(&line) {
            return Ok(message);
        }
        // One read can hold many lines, and the timeout must be polled between them.
        tokio::task::yield_now().await;
    }
}

fn read<T: DeserializeOwned>(reply: Message) -> Result<T> {
    match reply.error {
        None => serde_json::from_value(reply.result).context("it answered in an unknown form"),
        Some(RpcError { code, message, data }) => {
            let error =
                Error::new(data.map_or(message.clone(), |data| format!("{message} {data}")));
            Err(if code == protocol::AUTHENTICATION_REQUIRED {
                error.hint("log in with the agent itself, and grant its folder with `writable` or its key with `env`")
            } else {
                error
            })
        }
    }
}
