//! Removes the secrets from an event's JSON, and leaves its structure readable.

use std::borrow::Cow;

use serde_json::Value;

use crate::Redactor;

/// Who chose the keys of a JSON object.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Runtime,
    Model,
}

/// Fields that hold tags and names. A password that happens to be `assistant`, or part of an
/// agent's name, must not break the trace.
const STRUCTURAL_KEYS: &[&str] = &[
    "action",
    "agent",
    "approve",
    "author",
    "by",
    "cause",
    "choice",
    "conversation",
    "cue",
    "finding",
    "from",
    "input_schema",
    "kind",
    "limit",
    "mode",
    "model",
    "name",
    "notice",
    "outcome",
    "owner",
    "phase",
    "profile",
    "role",
    "session_id",
    "severity",
    "stand_in",
    "state",
    "status",
    "stop_reason",
    "subtype",
    "to",
    "type",
    "verdict",
    "woken",
    "workspace",
];

/// Returns whether anything changed.
pub(super) fn redact_strings(redactor: &Redactor, value: &mut Value, origin: Origin) -> bool {
    let mut changed = false;
    match value {
        Value::String(text) => {
            if let Cow::Owned(clean) = redactor.redact(text) {
                *text = clean;
                changed = true;
            }
        }
        Value::Array(items) => {
            for item in items {
                changed |= redact_strings(redactor, item, origin);
            }
        }
        Value::Object(fields) if origin == Origin::Model => {
            for (key, mut item) in std::mem::take(fields) {
                let clean = redactor.redact(&key);
                changed |= clean != key;
                changed |= redact_strings(redactor, &mut item, origin);
                fields.insert(clean.into_owned(), item);
            }
        }
        Value::Object(fields) => {
            let is_call = fields.contains_key("input");
            for (key, item) in fields {
                if is_call && key != "type" {
                    changed |= redact_strings(redactor, item, Origin::Model);
                } else if !STRUCTURAL_KEYS.contains(&key.as_str()) {
                    changed |= redact_strings(redactor, item, origin);
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    changed
}
