//! The wire code, without a network. Whole calls are tested through the binary.

mod bodies;
mod faults;
mod files;
mod replies;
mod setup;
mod streams;

use std::{sync::LazyLock, time::Duration};

use convene_trace::event::{AgentName, Block, ConversationId, Reply, ToolUse};
use futures_util::stream::iter;
use serde_json::Value;

use super::{
    Entry, Request, anthropic, attempt_error::AttemptError, chat, raw_reply::RawReply, responses,
};
use crate::{
    config::{ConfigRoot, provider::Api},
    env::Env,
};

const APIS: [Api; 3] = [Api::Messages, Api::Chat, Api::Responses];
const STALL: Duration = Duration::from_secs(60);

fn request(history: &[Entry]) -> Request<'_> {
    static AGENT: LazyLock<AgentName> = LazyLock::new(|| "reviewer".into());
    static CONVERSATION: LazyLock<ConversationId> = LazyLock::new(|| "reviewer/lint".into());
    let turns = history.iter().filter(|entry| matches!(entry, Entry::Reply(_))).count() as u32;
    Request {
        model: "provider:model",
        effort: None,
        system: "Review.",
        tools: &[],
        history,
        agent: &AGENT,
        agent_turns: turns,
        conversation: &CONVERSATION,
        conversation_turns: turns,
    }
}

fn env(variables: &[(&str, &str)]) -> Env {
    let variables = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Env { variables, ..Env::default() }
}

fn files_in(root: &std::path::Path) -> ConfigRoot {
    ConfigRoot::open(root, None, &Env::default()).unwrap()
}

fn recording(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/llama-server");
    std::fs::read_to_string(format!("{folder}/{name}.txt")).unwrap()
}

/// Time is paused, so a wait for a deadline takes none.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(future)
}

fn decode<'a>(
    api: Api,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> Result<RawReply, AttemptError> {
    block_on(api.read(iter(chunks.into_iter().map(Ok)), STALL))
}

fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

fn reply(api: Api, stream: &str) -> Reply {
    decode(api, [stream.as_bytes()]).unwrap().into_reply(request(&[]))
}

fn calls(reply: &Reply) -> Vec<&ToolUse> {
    let calls = reply.content.iter().filter_map(|block| match block {
        Block::ToolUse(call) => Some(call),
        _ => None,
    });
    calls.collect()
}

/// Each call as `id name input`, and `!` if it must not be run.
fn outline(reply: &Reply) -> Vec<String> {
    let line = |call: &ToolUse| {
        let mark = if call.malformed.is_some() { " !" } else { "" };
        format!("{} {} {}{mark}", call.id, call.name, call.input)
    };
    calls(reply).into_iter().map(line).collect()
}

fn body(api: Api, request: Request<'_>) -> Value {
    let bytes = match api {
        Api::Messages => anthropic::body(request, None),
        Api::Chat => chat::body(request, None, false),
        Api::Responses => responses::body(request, None),
    };
    serde_json::from_slice(&bytes.unwrap()).unwrap()
}
