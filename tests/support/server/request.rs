//! A request in terms that belong to no API, and the rules that all of them share.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hasher},
};

use axum::http::HeaderMap;
use serde_json::Value;

use super::{Api, clouds, reply::REASONED};

#[derive(Debug)]
pub struct Request {
    pub api: Api,
    /// With its query.
    pub path: String,
    pub model: String,
    pub system: String,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// How many replies the conversation holds already.
    pub turn: usize,
    /// The latest text from the user's side, however many tool calls have followed it. Prompts
    /// with no reply between them are joined.
    pub prompt: String,
    /// The results of the last reply's calls.
    pub results: Vec<ToolResult>,
    /// The system prompt and every prompt, reply and result.
    pub text: String,
    /// How many requests came before it.
    pub number: usize,
    /// How many of those were the same to the byte.
    pub attempt: usize,
    pub bytes: usize,
    pub headers: HeaderMap,
    pub body: Value,
    pub(super) hash: u64,
    pub(super) seal: Seal,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolResult {
    pub tool: String,
    pub text: String,
    pub is_error: bool,
    pub has_image: bool,
}

impl ToolResult {
    /// From an API with no error flag, where convene says so in the text.
    pub(super) fn flagged(text: &str) -> Self {
        let error = text.strip_prefix("Error: ");
        Self {
            text: error.unwrap_or(text).to_owned(),
            is_error: error.is_some(),
            ..Self::default()
        }
    }
}

impl Request {
    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    pub(super) fn read(
        api: Api,
        path: &str,
        mut headers: HeaderMap,
        bytes: &[u8],
    ) -> Result<Self, String> {
        let mut body: Value = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
        clouds::unwrap(path, &mut headers, &mut body)?;
        require(body["stream"] == true, "only streams are served")?;
        let conversation = api.read(&headers, &body)?;
        conversation.end_calls()?;
        require(conversation.side == Side::User, "the conversation must end with the user")?;
        let mut names = HashSet::new();
        for tool in &conversation.tools {
            require(names.insert(tool), "tool names must be unique")?;
        }
        let mut hasher = DefaultHasher::new();
        hasher.write(bytes);
        let Conversation { system, tools, turn, prompts, results, text, seal, .. } = conversation;
        Ok(Self {
            api,
            path: path.to_owned(),
            model: filled(&body["model"], "model")?.to_owned(),
            text: format!("{system}\n{text}"),
            system,
            tools,
            turn,
            prompt: prompts.join("\n\n"),
            results,
            number: 0,
            attempt: 0,
            bytes: bytes.len(),
            headers,
            body,
            hash: hasher.finish(),
            seal,
        })
    }
}

/// A running hash of all that a model has been sent.
#[derive(Clone, Debug, Default)]
pub(super) struct Seal(DefaultHasher);

impl Seal {
    pub(super) fn add(&mut self, value: &Value) {
        self.0.write(value.to_string().as_bytes());
    }

    pub(super) fn sign(&self, thinking: &str) -> String {
        let mut hasher = self.0.clone();
        hasher.write(thinking.as_bytes());
        format!("sig{:016x}", hasher.finish())
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Side {
    #[default]
    Nobody,
    User,
    Assistant,
}

/// Takes a request's parts in order, and refuses those that are out of place.
#[derive(Default)]
pub(super) struct Conversation {
    pub(super) system: String,
    pub(super) seal: Seal,
    tools: Vec<String>,
    turn: usize,
    side: Side,
    prompts: Vec<String>,
    prompts_turn: usize,
    results: Vec<ToolResult>,
    text: String,
    /// Whether the latest reply came with its reasoning.
    reasoned: bool,
    ids: HashSet<String>,
    /// The tool of each call that has no result yet.
    open_calls: HashMap<String, String>,
}

impl Conversation {
    pub(super) fn tool(&mut self, name: &Value, schema: &Value) -> Result<(), String> {
        require(schema["type"] == "object", "a tool's schema must be of type object")?;
        self.tools.push(safe(name, "a tool's name")?.to_owned());
        Ok(())
    }

    pub(super) fn prompt(&mut self, text: &Value) -> Result<(), String> {
        let text = filled(text, "a user's text")?;
        self.end_calls()?;
        if self.prompts_turn != self.turn {
            (self.prompts, self.prompts_turn) = (Vec::new(), self.turn);
        }
        self.side = Side::User;
        self.prompts.push(text.to_owned());
        self.note(text);
        Ok(())
    }

    pub(super) fn result(&mut self, id: &Value, result: ToolResult) -> Result<(), String> {
        let tool = self.open_calls.remove(safe(id, "a result's id")?);
        let tool = tool.ok_or_else(|| format!("the result for {id} follows no such call"))?;
        self.side = Side::User;
        self.note(&result.text);
        self.results.push(ToolResult { tool, ..result });
        Ok(())
    }

    /// A picture in a message of its own, for the latest results.
    pub(super) fn image_after_results(&mut self) -> Result<(), String> {
        self.end_calls()?;
        let result = self.results.iter_mut().rfind(|result| !result.has_image);
        result.ok_or("a picture belongs to no result")?.has_image = true;
        Ok(())
    }

    pub(super) fn thinking(&mut self, thinking: &str, signature: &Value) -> Result<(), String> {
        self.unsigned_thinking()?;
        require(
            *signature == self.seal.sign(thinking),
            "thinking is bound to a different conversation",
        )
    }

    pub(super) fn unsigned_thinking(&mut self) -> Result<(), String> {
        self.begin_reply()?;
        self.reasoned = true;
        Ok(())
    }

    pub(super) fn said(&mut self, text: &Value) -> Result<(), String> {
        self.begin_reply()?;
        self.note(filled(text, "an assistant's text")?);
        Ok(())
    }

    pub(super) fn call(&mut self, id: &Value, name: &Value, input: &Value) -> Result<(), String> {
        self.begin_reply()?;
        let (id, name) = (safe(id, "a call's id")?, safe(name, "a call's name")?);
        require(input.is_object(), "a call's arguments must be a JSON object")?;
        require(self.ids.insert(id.to_owned()), "call ids must be unique")?;
        require(self.reasoned || !id.ends_with(REASONED), "a call came back without its thinking")?;
        self.open_calls.insert(id.to_owned(), name.to_owned());
        self.note(&format!("{name} {input}"));
        Ok(())
    }

    fn begin_reply(&mut self) -> Result<(), String> {
        require(self.side != Side::Nobody, "the conversation must begin with the user")?;
        if self.side == Side::User {
            self.end_calls()?;
            (self.side, self.reasoned) = (Side::Assistant, false);
            self.turn += 1;
            self.results.clear();
        }
        Ok(())
    }

    pub(super) fn end_calls(&self) -> Result<(), String> {
        self.open_calls.keys().next().map_or(Ok(()), |id| Err(format!("call {id} has no result")))
    }

    fn note(&mut self, text: &str) {
        self.text.extend([text, "\n"]);
    }
}

pub(super) fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

pub(super) fn only_fields(value: &Value, allowed: &[&str]) -> Result<(), String> {
    let mut fields = value.as_object().ok_or("expected an object")?.keys();
    let extra = fields.find(|field| !allowed.contains(&field.as_str()));
    extra.map_or(Ok(()), |field| Err(format!("{field}: extra inputs are not permitted")))
}

pub(super) fn filled<'a>(text: &'a Value, what: &str) -> Result<&'a str, String> {
    let text = text.as_str().filter(|text| !text.trim().is_empty());
    text.ok_or_else(|| format!("{what} must be non-empty"))
}

fn safe<'a>(name: &'a Value, what: &str) -> Result<&'a str, String> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let text =
        name.as_str().filter(|name| (1..=64).contains(&name.len()) && name.bytes().all(allowed));
    text.ok_or_else(|| format!("{what} must match ^[a-zA-Z0-9_-]{{1,64}}$, unlike {name}"))
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Arguments that come as JSON text.
pub(super) fn parsed(arguments: &Value) -> Value {
    arguments.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}
