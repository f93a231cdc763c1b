//! A reply as the server sent it, and how it is made safe to run and to send back.

use std::collections::HashSet;

use convene_trace::{
    event::{Block, CallId, Refusal, Reply, StopReason, ToolUse, Usage},
    one_line,
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Entry, Request, history};

const NAME_LENGTH: usize = 64;
/// A shorter id is taken to be a counter, which a server may start again.
const RANDOM_ID_LENGTH: usize = 16;
/// JSON readers stop at 128 levels, and a trace or a request wraps a value in several more.
const NESTING: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct RawReply {
    pub(super) id: String,
    pub(super) parts: Vec<Part>,
    /// Some servers say `EndTurn` though calls follow.
    pub(super) stop: StopReason,
    pub(super) refusal: Option<Refusal>,
    pub(super) usage: Usage,
    pub(super) billing: Billing,
}

/// What a reply says of its price, beside its tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Billing {
    /// A gateway's own figure.
    pub(super) stated_usd: Option<f64>,
    /// Whether inference was kept in one region.
    pub(super) is_regional: bool,
}

/// The fields of `usage` that bear on the price. Gateways differ on their types.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct BillingFields {
    cost: Value,
    is_byok: Value,
    cost_details: Value,
    inference_geo: Value,
}

impl Billing {
    pub(super) fn note(&mut self, fields: &BillingFields) {
        let dollars = |value: &Value| value.as_f64().filter(|usd| (0.0..=1e9).contains(usd));
        let own = dollars(&fields.cost).or_else(|| dollars(&fields.cost["total_cost"]));
        // With the user's own key for the vendor, OpenRouter's figure is only its fee.
        let upstream = dollars(&fields.cost_details["upstream_inference_cost"]);
        let upstream = upstream.filter(|_| fields.is_byok == true).unwrap_or(0.0);
        self.stated_usd = own.map(|own| own + upstream).or(self.stated_usd);
        self.is_regional |= fields.inference_geo == "us";
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Part {
    Block(Block),
    Call(Call),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Call {
    pub(super) id: String,
    pub(super) name: String,
    /// The arguments as they were streamed, which may not be valid JSON.
    pub(super) arguments: String,
    /// Whether the stream ended before the call did.
    pub(super) unfinished: bool,
    pub(super) provider_data: Option<Value>,
}

impl Part {
    pub(super) fn text(text: impl Into<String>) -> Self {
        Self::Block(Block::Text { text: text.into() })
    }

    pub(super) fn thinking(thinking: impl Into<String>) -> Self {
        Self::Block(Block::Thinking { thinking: thinking.into(), signature: String::new() })
    }

    pub(super) fn provider_data(data: Value) -> Self {
        Self::Block(Block::ProviderData { data })
    }

    pub(super) fn bytes(&self) -> usize {
        let of_json = |data: &Value| data.to_string().len();
        match self {
            Self::Block(Block::Text { text } | Block::RedactedThinking { data: text }) => {
                text.len()
            }
            Self::Block(Block::Thinking { thinking, signature }) => {
                thinking.len() + signature.len()
            }
            Self::Block(Block::ProviderData { data }) => of_json(data),
            Self::Block(_) => 0,
            Self::Call(call) => {
                let data = call.provider_data.as_ref().map_or(0, of_json);
                call.name.len() + call.arguments.len() + data
            }
        }
    }
}

impl RawReply {
    pub(super) fn new(id: String, parts: Vec<Part>, stop: StopReason, usage: Usage) -> Self {
        Self { id, parts, stop, refusal: None, usage, billing: Billing::default() }
    }

    pub(super) fn into_reply(self, request: Request<'_>) -> Reply {
        let mut ids = CallIds::new(request);
        let last_call = self.parts.iter().rposition(|part| matches!(part, Part::Call(_)));
        let content = self.parts.into_iter().enumerate().filter_map(|(index, part)| match part {
            Part::Block(Block::Text { text }) if history::is_blank(&text) => None,
            Part::Block(Block::ProviderData { data }) if is_too_deep(&data, NESTING) => None,
            Part::Block(block) => Some(block),
            Part::Call(_) if self.stop == StopReason::Refusal => None,
            Part::Call(mut call) => {
                // Some servers close the JSON of a call that they cut off, so valid JSON does not
                // prove it complete.
                call.unfinished |= self.stop == StopReason::MaxTokens && Some(index) == last_call;
                Some(Block::ToolUse(call.into_tool_use(&mut ids)))
            }
        });
        let content = content.collect();
        let stop = match self.stop {
            StopReason::EndTurn if last_call.is_some() => StopReason::ToolUse,
            stop => stop,
        };
        // Readers of a trace count a message once by its id, so each needs its own.
        let id = if self.id.len() >= RANDOM_ID_LENGTH && is_safe(&self.id) {
            self.id
        } else {
            format!("msg_{}_{}", request.conversation, request.conversation_turns)
        };
        Reply::new(id, request.model_name().to_owned(), content, stop, self.usage)
    }
}

impl Call {
    fn into_tool_use(self, ids: &mut CallIds) -> ToolUse {
        let (input, malformed) = match self.input() {
            Ok(input) => (input, None),
            Err(reason) => (Value::Object(Map::new()), Some(reason)),
        };
        let mut call = ToolUse::new(ids.claim(self.id), safe_name(&self.name), input);
        call.malformed = malformed;
        call.provider_data = self.provider_data.filter(|data| !is_too_deep(data, NESTING));
        call
    }

    fn input(&self) -> Result<Value, String> {
        if self.unfinished {
            return Err("the reply ended before the call was complete".to_owned());
        }
        if !is_safe(&self.name) {
            return Err(format!("`{}` is not the name of a tool", one_line(&self.name, 80)));
        }
        if self.arguments.trim().is_empty() {
            return Ok(Value::Object(Map::new()));
        }
        let input = serde_json::from_str(&self.arguments).map(|input| match input {
            // Some servers encode the arguments twice.
            Value::String(json) => serde_json::from_str(&json).unwrap_or_default(),
            input => input,
        });
        match input {
            Ok(input) if is_too_deep(&input, NESTING) => {
                Err(format!("the arguments are nested more than {NESTING} deep"))
            }
            Ok(input @ Value::Object(_)) => Ok(input),
            Ok(_) => Err("the arguments are not a JSON object".to_owned()),
            Err(error) => Err(format!("the arguments are not valid JSON: {error}")),
        }
    }
}

/// Keeps a server's call ids where they are safe and unique, and generates the rest.
struct CallIds {
    taken: HashSet<CallId>,
    /// Whether a digest has replaced earlier turns, whose ids cannot be looked up.
    forgot_some: bool,
    turn: u32,
    position: usize,
}

impl CallIds {
    fn new(request: Request<'_>) -> Self {
        let replies = request.history.iter().filter_map(|entry| match entry {
            Entry::Reply(blocks) => Some(blocks),
            _ => None,
        });
        let ids = replies.clone().flatten().filter_map(|block| match block {
            Block::ToolUse(call) => Some(call.id.clone()),
            _ => None,
        });
        let turn = request.conversation_turns;
        Self {
            taken: ids.collect(),
            forgot_some: replies.count() < turn as usize,
            turn,
            position: 0,
        }
    }

    fn claim(&mut self, given: String) -> CallId {
        let minted = format!("call_{}_{}", self.turn, self.position);
        self.position += 1;
        let may_repeat = self.forgot_some && given.len() < RANDOM_ID_LENGTH;
        let mut id = if is_safe(&given) && !may_repeat { given } else { minted.clone() };
        let mut attempt = 0;
        while self.taken.contains(id.as_str()) {
            id = if attempt == 0 { minted.clone() } else { format!("{minted}_{attempt}") };
            attempt += 1;
        }
        let id = CallId::from(id);
        self.taken.insert(id.clone());
        id
    }
}

/// Whether every API accepts `name` as a tool's name or a call's id.
pub(super) fn is_safe(name: &str) -> bool {
    (1..=NAME_LENGTH).contains(&name.len()) && name.chars().all(is_safe_character)
}

fn is_safe_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn safe_name(name: &str) -> String {
    let name = if name.is_empty() { "unnamed" } else { name };
    name.chars().take(NAME_LENGTH).map(|c| if is_safe_character(c) { c } else { '_' }).collect()
}

fn is_too_deep(value: &Value, levels: usize) -> bool {
    let below = |inner| levels == 0 || is_too_deep(inner, levels - 1);
    match value {
        Value::Array(items) => items.iter().any(below),
        Value::Object(fields) => fields.values().any(below),
        _ => false,
    }
}

/// Arguments as JSON text, from a server that may have sent the object itself.
pub(super) fn arguments_text(arguments: Option<Value>) -> String {
    match arguments {
        Some(Value::String(text)) => text,
        other => other.as_ref().map(Value::to_string).unwrap_or_default(),
    }
}

/// Usage from OpenAI's counts, in which the cached tokens are part of the prompt's.
pub(super) fn usage_from_totals(prompt: u64, read: u64, written: u64, output: u64) -> Usage {
    let mut usage = Usage::default();
    usage.input_tokens = prompt.saturating_sub(read).saturating_sub(written);
    usage.cache_read_input_tokens = read;
    usage.cache_creation_input_tokens = written;
    usage.output_tokens = output;
    usage
}
