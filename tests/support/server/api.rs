//! The APIs behind one face.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{
    Reply, Request, anthropic, chat, clouds, key, ollama, request::Conversation, responses,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Anthropic,
    Chat,
    Responses,
    Ollama,
}

/// A stream, split where its content ends.
pub(super) struct Events {
    pub(super) content: Vec<String>,
    pub(super) end: Vec<String>,
}

impl Events {
    pub(super) fn all(self) -> String {
        self.content.concat() + &self.end.concat()
    }
}

/// An event named after its type, as Anthropic and the Responses API write it.
pub(super) fn named_event(data: Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap())
}

/// Two pieces, so that a client has to join them.
pub(super) fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

impl Api {
    pub(super) fn at(path: &str) -> Option<Self> {
        Some(match path {
            "/v1/messages" | "/mantle/v1/messages" | "/foundry/v1/messages" => Self::Anthropic,
            "/v1/chat/completions"
            | "/ollama/v1/chat/completions"
            | "/azure/openai/v1/chat/completions"
            | "/azure/openai/deployments/chat/chat/completions" => Self::Chat,
            "/v1/responses" | "/azure/openai/v1/responses" => Self::Responses,
            "/ollama/api/chat" => Self::Ollama,
            _ => clouds::bedrock_model(path)
                .or(clouds::vertex_model(path))
                .map(|_| Self::Anthropic)?,
        })
    }

    pub(super) fn check_key(self, headers: &HeaderMap) -> Result<(), String> {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let bearer = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        match header(if self == Self::Anthropic { "x-api-key" } else { "api-key" }).or(bearer) {
            // The token service adds a number to the key.
            Some(given) if given.starts_with(&key()) => Ok(()),
            // As some real servers do, so that a client has to keep it out of its own messages.
            Some(given) => Err(format!("incorrect API key provided: {given}")),
            None => Err("no API key".to_owned()),
        }
    }

    pub(super) fn read(self, headers: &HeaderMap, body: &Value) -> Result<Conversation, String> {
        match self {
            Self::Anthropic => anthropic::read(headers, body),
            Self::Chat => chat::read(body),
            Self::Responses => responses::read(body),
            Self::Ollama => ollama::read(body),
        }
    }

    pub(super) fn events(self, request: &Request, reply: &Reply) -> Events {
        match self {
            Self::Anthropic => anthropic::events(request, reply),
            Self::Chat => chat::events(request, reply),
            Self::Responses => responses::events(request, reply),
            Self::Ollama => ollama::events(request, reply),
        }
    }

    pub(super) fn error(self, status: u16, message: &str) -> Value {
        match self {
            Self::Anthropic => anthropic::error(status, message),
            Self::Chat | Self::Responses => chat::error(status, message),
            Self::Ollama => json!({"error": message}),
        }
    }

    pub(super) fn overflow(self) -> Value {
        match self {
            Self::Anthropic => {
                self.error(400, "prompt is too long: 1000001 tokens > 1000000 maximum")
            }
            Self::Chat | Self::Responses => chat::overflow(),
            Self::Ollama => self.error(400, "the input length exceeds the context length"),
        }
    }

    pub(super) fn stream_error(self) -> String {
        match self {
            Self::Anthropic => named_event(self.error(529, "Overloaded")),
            Self::Chat => format!("data: {}\n\n", self.error(502, "Overloaded")),
            Self::Responses => responses::failed("Overloaded"),
            Self::Ollama => format!("{}\n", self.error(500, "Overloaded")),
        }
    }

    pub(super) fn keep_alive(self) -> &'static str {
        match self {
            Self::Anthropic => "event: ping\ndata: {\"type\": \"ping\"}\n\n",
            Self::Chat | Self::Responses => ": PROCESSING\n\n",
            Self::Ollama => "\n",
        }
    }
}
