//! Puts tool calls together from the pieces in which they are streamed.

use std::collections::HashMap;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::provider::raw_reply::{self, Call, arguments_text};

#[derive(Deserialize)]
pub(super) struct CallDelta {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Function>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    /// A piece of JSON text or, from some builds of llama.cpp, the whole object.
    arguments: Option<Value>,
}

#[derive(Default)]
pub(super) struct Calls {
    calls: Vec<Call>,
    /// The place in `calls` of the latest call with each index.
    by_index: HashMap<i64, usize>,
}

impl Calls {
    pub(super) fn bytes(&self) -> usize {
        self.calls.iter().map(|call| call.name.len() + call.arguments.len()).sum()
    }

    pub(super) fn finish(self) -> impl Iterator<Item = Call> {
        self.calls.into_iter().map(|mut call| {
            // Such an id is replaced, but its server wants it back: LiteLLM keeps Gemini's
            // signature in it, and Kimi the tool's name.
            if !call.id.is_empty() && !raw_reply::is_safe(&call.id) {
                call.provider_data.get_or_insert_with(|| json!({}))["call_id"] =
                    call.id.as_str().into();
            }
            call
        })
    }

    /// Says whether the reply grew.
    pub(super) fn extend(&mut self, delta: CallDelta) -> bool {
        let function = delta.function.unwrap_or_default();
        let piece = Call {
            id: delta.id.unwrap_or_default(),
            name: function.name.unwrap_or_default(),
            arguments: arguments_text(function.arguments),
            unfinished: false,
            provider_data: delta.extra_content.map(|extra| json!({"extra_content": extra})),
        };
        if piece == Call::default() {
            return false;
        }
        let last = self.calls.len().checked_sub(1);
        let place = match delta.index {
            Some(index) if !piece.is_only_a_signature() => self.by_index.get(&index).copied(),
            Some(index) => self.by_index.get(&index).copied().or(last),
            None => last,
        };
        match place.and_then(|place| self.calls.get_mut(place)) {
            Some(call) if call.is_continued_by(&piece) => call.absorb(piece),
            _ => {
                self.by_index.extend(delta.index.map(|index| (index, self.calls.len())));
                self.calls.push(piece);
                true
            }
        }
    }
}

impl Call {
    fn is_only_a_signature(&self) -> bool {
        self.id.is_empty() && self.name.is_empty() && self.arguments.is_empty()
    }

    /// Neither index nor id can be trusted alone: servers leave out or repeat each, and some repeat
    /// the name with every piece.
    fn is_continued_by(&self, piece: &Self) -> bool {
        let differs =
            |ours: &str, theirs: &str| !ours.is_empty() && !theirs.is_empty() && ours != theirs;
        let is_whole = || {
            self.arguments.trim_end().ends_with('}')
                && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
        };
        if piece.name.is_empty() || self.name.is_empty() {
            return !(differs(&self.id, &piece.id) && is_whole());
        }
        !(differs(&self.id, &piece.id)
            || differs(&self.name, &piece.name)
            || (!piece.arguments.trim().is_empty() && is_whole()))
    }

    /// Says whether the arguments grew.
    fn absorb(&mut self, piece: Self) -> bool {
        for (ours, theirs) in [(&mut self.id, piece.id), (&mut self.name, piece.name)] {
            if ours.is_empty() {
                *ours = theirs;
            }
        }
        self.provider_data = piece.provider_data.or(self.provider_data.take());
        self.arguments.push_str(&piece.arguments);
        !piece.arguments.is_empty()
    }
}
