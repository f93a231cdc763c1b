//! Brings the events of other programs, and of other versions, into the shapes that convene writes.

use std::mem::discriminant;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::{
    event::{Block, Outcome, StopReason, ToolSpec, WakeEnd},
    read::Origin,
};

type Object = Map<String, Value>;

pub(in crate::read) fn normalize(event: &mut Object, origin: Origin) {
    let word = |key| event.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
    match (word("type").as_str(), word("subtype").as_str()) {
        ("assistant", _) => message(event, reply),
        ("user", _) => message(event, |_| ()),
        ("result", _) => result(event, origin),
        ("summary", _) => summary(event),
        ("system", "init") => {
            drop_unless::<Vec<String>>(event, "tools");
            fill(event, json!({"session_id": "", "cue": "", "cwd": "", "model": "", "tools": []}));
        }
        ("system", "api_retry") => {
            if let Some(status) = event.get_mut("error_status") {
                *status = count(status).into();
            }
            fill(event, json!({"retry_delay_ms": 0}));
            fill(event, json!({"session_id": "", "attempt": 0, "max_retries": 0, "error": ""}));
        }
        ("agent_start", _) => {
            drop_unless::<Vec<ToolSpec>>(event, "tools");
            fill(event, json!({"conversation": "", "model": "", "briefing": "", "tools": []}));
        }
        ("protocol_violation", _) => fill(event, json!({"agent": "", "reason": "did not answer"})),
        _ => {}
    }
}

/// Gives each field its default, unless it has a value of the default's JSON type.
fn fill(object: &mut Object, defaults: Value) {
    let Value::Object(defaults) = defaults else { return };
    for (key, default) in defaults {
        let value = match (object.remove(&key), &default) {
            (Some(value), Value::Number(_)) => count(&value).map(Value::from),
            (value, _) => value.filter(|value| discriminant(value) == discriminant(&default)),
        };
        object.insert(key, value.unwrap_or(default));
    }
}

/// A number, even one that another tool has rewritten as a string.
fn amount(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn count(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| amount(value).map(|amount| amount as u64))
}

fn field_as<'a, T: Deserialize<'a>>(object: &'a Object, key: &str) -> Option<T> {
    T::deserialize(object.get(key)?).ok()
}

fn drop_unless<T: DeserializeOwned>(object: &mut Object, key: &str) {
    if field_as::<T>(object, key).is_none() {
        object.remove(key);
    }
}

fn message(event: &mut Object, more: fn(&mut Object)) {
    fill(event, json!({"session_id": "", "message": {}}));
    let Some(Value::Object(message)) = event.get_mut("message") else { return };
    message.remove("role");
    let blocks = match message.remove("content") {
        Some(Value::String(text)) => vec![json!({"type": "text", "text": text})],
        Some(Value::Array(blocks)) => blocks.into_iter().map(block).collect(),
        _ => Vec::new(),
    };
    message.insert("content".into(), blocks.into());
    more(message);
}

fn reply(message: &mut Object) {
    fill(message, json!({"id": "", "model": ""}));
    usage(message);
    if field_as::<StopReason>(message, "stop_reason").is_none() {
        let blocks = message.get("content").and_then(Value::as_array);
        let calls = blocks.into_iter().flatten().any(|block| block["type"] == "tool_use");
        message.insert("stop_reason".into(), if calls { "tool_use" } else { "end_turn" }.into());
    }
}

fn usage(owner: &mut Object) {
    fill(owner, json!({"usage": {}}));
    if let Some(Value::Object(usage)) = owner.get_mut("usage") {
        usage.retain(|_, value| count(value).map(|count| *value = count.into()).is_some());
    }
}

fn block(mut block: Value) -> Value {
    let kind = block["type"].as_str().map(str::to_owned);
    match (kind.as_deref(), block.as_object_mut()) {
        (Some("tool_use"), Some(call)) => {
            fill(call, json!({"id": ""}));
            call.entry("input").or_insert(Value::Null);
        }
        (Some("tool_result"), Some(result)) => {
            if let Some(Value::Array(parts)) = result.get("content") {
                let text = parts.iter().map(text_of).collect::<Vec<_>>().join("\n");
                result.insert("content".into(), text.into());
            }
            fill(result, json!({"tool_use_id": "", "content": "", "is_error": false}));
        }
        _ => {}
    }
    match Block::deserialize(&block) {
        Ok(_) => block,
        Err(_) => json!({"type": "provider_data", "data": block}),
    }
}

fn text_of(part: &Value) -> String {
    match part["text"].as_str() {
        Some(text) => text.to_owned(),
        None => format!("[{}]", part["type"].as_str().unwrap_or("data")),
    }
}

fn result(event: &mut Object, origin: Origin) {
    let end = field_as::<WakeEnd>(event, "subtype");
    let has_failed = end != Some(WakeEnd::Success) || field_as(event, "is_error") == Some(true);
    if end.is_none() || (has_failed && origin != Origin::Convene) {
        let reason = reason_for_failure(event, end);
        event.insert("result".into(), reason.into());
    }
    if end.is_none() {
        event.insert("subtype".into(), "error_during_execution".into());
    }
    let is_error = end != Some(WakeEnd::Success);
    fill(event, json!({"session_id": "", "is_error": is_error, "result": ""}));
    fill(event, json!({"num_turns": 0, "duration_ms": 0}));
    usage(event);
    let cost = event.get("total_cost_usd").or(event.get("cost_usd")).and_then(amount);
    event.insert("total_cost_usd".into(), cost.into());
}

/// All that a failed result says of its cause, which versions put in different fields.
fn reason_for_failure(event: &Object, end: Option<WakeEnd>) -> String {
    let listed = event.get("errors").and_then(Value::as_array).into_iter().flatten();
    let mut reasons: Vec<&str> = (listed.chain(event.get("error")).chain(event.get("result")))
        .filter_map(|reason| reason.as_str().or(reason["message"].as_str()))
        .filter(|reason| !reason.trim().is_empty())
        .collect();
    reasons.dedup();
    let reasons = reasons.join("\n");
    match (end, field_as::<&str>(event, "subtype")) {
        (None, None) => format!("The result does not say how the run ended.\n{reasons}"),
        // An unknown subtype becomes a plain error, so its name is kept here.
        (None, Some(subtype)) if !reasons.is_empty() => format!("{subtype}: {reasons}"),
        (None | Some(WakeEnd::ErrorMaxTurns), Some(subtype)) if reasons.is_empty() => {
            subtype.to_owned()
        }
        _ => reasons,
    }
}

/// A summary is a success only if nothing in it says otherwise.
fn summary(event: &mut Object) {
    let stated = |key| event.get(key).filter(|value| !value.is_null());
    let verdict = field_as::<Outcome>(event, "verdict");
    let agreed = field_as(event, "success") == Some(true)
        && stated("verdict").is_none_or(|verdict| verdict != "failure");
    let outcome = match stated("outcome").map(Outcome::deserialize) {
        None | Some(Ok(Outcome::Success)) if agreed => Outcome::Success,
        None | Some(Ok(Outcome::Success)) => Outcome::Failure,
        Some(Ok(outcome)) => outcome,
        Some(Err(_)) => Outcome::Error,
    };
    event.insert("outcome".into(), json!(outcome));
    event.insert("verdict".into(), json!(verdict));
    event.insert("success".into(), (outcome == Outcome::Success).into());
    fill(event, json!({"summary": "", "turns": 0, "totals": {"turns": 0, "cost_usd": null}}));
}
