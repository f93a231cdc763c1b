//! `script:FILE`: fixed replies, to test a session's wiring for free.
//!
//! The next reply is chosen by the number of turns taken, so a resumed run continues where it
//! stopped.

use std::{collections::BTreeMap, fmt, path::Path};

use convene_trace::event::{Reply, StopReason, Usage};
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};

use super::{
    Failure, Request,
    raw_reply::{self, Call, Part, RawReply},
    table::{self, Checked},
};
use crate::error::Result;

pub(super) struct Script {
    /// The replies, keyed by agent or by conversation.
    replies: BTreeMap<String, Vec<Scripted>>,
}

impl Script {
    pub(super) fn load(path: &Path, shown: &str) -> Result<Self> {
        let replies = table::read(path, shown).map_err(|error| {
            error.hint(
                "a script lists each agent's replies, as in `reviewer: [Answer: {message: Fine}]`",
            )
        })?;
        Ok(Self { replies })
    }

    pub(super) fn play(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let places = [
            (request.conversation.as_str(), request.conversation_turns),
            (request.agent.as_str(), request.agent_turns),
        ];
        // A conversation that goes by its agent's name must not hide the agent's later replies.
        let skipped = usize::from(request.conversation.as_str() == request.agent.as_str());
        let mut places = places.into_iter().skip(skipped);
        let found = places.find_map(|(name, turn)| Some((name, turn, self.replies.get(name)?)));
        let Some((name, turn, replies)) = found else {
            let known: Vec<_> = self.replies.keys().map(String::as_str).collect();
            let known = if known.is_empty() { "nobody".to_owned() } else { known.join(", ") };
            return Err(Failure::other(format!(
                "{} has no replies for {}; it has them for {known}",
                request.model, request.agent
            )));
        };
        let Some(Scripted(parts)) = replies.get(turn as usize) else {
            return Err(Failure::other(format!(
                "{} has run out: {name} needs reply {}, and it lists {}",
                request.model,
                u64::from(turn) + 1,
                replies.len()
            )));
        };
        let (stop, usage) = (StopReason::EndTurn, Usage::default());
        Ok(RawReply::new(String::new(), parts.clone(), stop, usage).into_reply(request))
    }
}

struct Scripted(Vec<Part>);

impl<'de> Deserialize<'de> for Scripted {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ReplyVisitor).map(Self)
    }
}

struct ReplyVisitor;

impl<'de> Visitor<'de> for ReplyVisitor {
    type Value = Vec<Part>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a reply: text, `Tool: {arguments}`, or a list of those")
    }

    fn visit_str<E>(self, text: &str) -> Result<Vec<Part>, E> {
        Ok(vec![Part::text(text)])
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Vec<Part>, A::Error> {
        let tool_name = |name: &str| {
            if raw_reply::is_safe(name) {
                return Ok(());
            }
            Err(format!("`{name}` is not a tool's name; put text that holds a colon in quotes"))
        };
        let mut parts = Vec::new();
        while let Some(name) = map.next_key_seed(Checked(tool_name))? {
            parts.push(if name == "text" {
                Part::text(map.next_value::<String>()?)
            } else {
                let input: Option<Map<String, Value>> = map.next_value()?;
                let arguments = Value::Object(input.unwrap_or_default()).to_string();
                Part::Call(Call { name, arguments, ..Call::default() })
            });
        }
        Ok(parts)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<Part>, A::Error> {
        let mut parts = Vec::new();
        while let Some(Scripted(more)) = list.next_element()? {
            parts.extend(more);
        }
        Ok(parts)
    }
}
