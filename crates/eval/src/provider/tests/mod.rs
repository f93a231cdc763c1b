//! The wire code, without a network. Whole calls are tested through the binary.

mod bodies;
mod faults;
mod files;
mod frames;
mod models;
mod replies;
mod servers;
mod setup;
mod streams;

use std::{sync::LazyLock, time::Duration};

use convene_trace::event::{AgentName, Block, ConversationId, Reply, ToolUse};
use futures_util::stream::iter;
use serde_json::{Value, json};

use super::{
    Entry, Request,
    attempt_error::AttemptError,
    compat::{Quirk, Quirks},
    framing::Framing,
    raw_reply::RawReply,
    request::BodyOptions,
};
use crate::{
    config::{ConfigRoot, provider::Api},
    env::Env,
};

const APIS: [Api; 4] = [Api::Messages, Api::Chat, Api::Responses, Api::Ollama];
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
    let framing = if api == Api::Ollama { Framing::JsonLines } else { Framing::Sse };
    block_on(api.read(framing, iter(chunks.into_iter().map(Ok)), STALL))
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
    body_with(api, request, BodyOptions::default())
}

fn body_with(api: Api, request: Request<'_>, options: BodyOptions<'_>) -> Value {
    let bytes = api.body(request, BodyOptions { model: request.model_name(), ..options });
    serde_json::from_slice(&bytes.unwrap()).unwrap()
}

fn having(quirk: Quirk) -> BodyOptions<'static> {
    BodyOptions { quirks: Quirks::default().with(quirk), ..BodyOptions::default() }
}

fn chat_stream(deltas: &[Value], finish: &str) -> String {
    let mut chunks: Vec<_> =
        deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    chunks.push(json!({"choices": [{"delta": {}, "finish_reason": finish}]}));
    sse(&chunks)
}
