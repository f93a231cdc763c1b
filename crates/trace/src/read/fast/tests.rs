//! The fast decoder must lose no field. The examples come from the event types' schema, so a field
//! is tested as soon as it is added.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::{Detail, KnownValues, decode};
use crate::{
    event::Event,
    read::decode::{Decoded, plain},
};

/// Lines that hold one of these are rare, and are left to the plain decoder.
const RARE: &[&str] = &[
    r#""redacted":"#,
    r#""reused":"#,
    r#""refusal":"#,
    r#""too_long":"#,
    r#""outside":"#,
    r#""image":{"#,
    r#""malformed":"#,
    r#""provider_data""#,
    r#""redacted_thinking""#,
    r#""type":"summary""#,
];

/// Values that fit `schema`. The first has only the required fields, and each later one differs
/// from it in one place, so that a rare field cannot hide the loss of another.
fn examples(schema: &Value, types: &Value) -> Vec<Value> {
    let own = own_examples(schema, types);
    let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) else {
        return own;
    };
    // A variant of an enum has its tag beside the reference to its fields.
    // A finding holds other findings in `also`, and those hold none.
    let mut others =
        if name == "CodeFinding" { Cow::Owned(types.clone()) } else { Cow::Borrowed(types) };
    if let Cow::Owned(others) = &mut others {
        others[name]["properties"].as_object_mut().unwrap().remove("also");
    }
    let mut referred = examples(&types[name], &others);
    if let Some(tag) = own[0].as_object() {
        for example in &mut referred {
            let mut tagged = tag.clone();
            tagged.append(example.as_object_mut().unwrap());
            *example = tagged.into();
        }
    }
    referred
}

fn own_examples(schema: &Value, types: &Value) -> Vec<Value> {
    if let Some(constant) = schema.get("const") {
        return vec![constant.clone()];
    }
    if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        return choices.iter().flat_map(|choice| examples(choice, types)).collect();
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => object_examples(schema, types),
        Some("array") => {
            examples(&schema["items"], types).into_iter().map(|item| json!([item])).collect()
        }
        Some("boolean") => vec![json!(true)],
        Some("integer" | "number") => vec![json!(1)],
        Some("null") => vec![Value::Null],
        _ => vec![json!("text")],
    }
}

fn object_examples(schema: &Value, types: &Value) -> Vec<Value> {
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let fields: Vec<_> = (schema["properties"].as_object().into_iter().flatten())
        .map(|(name, field)| (name, examples(field, types)))
        .collect();
    let required = fields.iter().filter(|(name, _)| is_required(name));
    let smallest: Map<_, _> =
        required.map(|(name, values)| ((*name).clone(), values[0].clone())).collect();
    let mut all = vec![Value::Object(smallest)];
    for (name, values) in fields {
        for value in values {
            let mut example = all[0].clone();
            example[name] = value;
            all.push(example);
        }
    }
    all
}

fn line(event: &str) -> String {
    format!(r#"{{"source":"a","seq":0,"ts":"2026-03-02T09:15:00Z","event":{event}}}"#)
}

fn fast(line: &str, detail: Detail) -> Option<Decoded> {
    decode(line.as_bytes(), detail, &mut KnownValues::default())
}

/// Every kind of event with each of its fields, as convene writes it.
fn events() -> Vec<String> {
    let schema = schemars::schema_for!(Event).to_value();
    let written = |example| {
        serde_json::to_string(&serde_json::from_value::<Event>(example).unwrap()).unwrap()
    };
    examples(&schema, &schema["$defs"]).into_iter().map(written).collect()
}

#[test]
fn no_field_of_any_event_is_lost() {
    let events = events();
    assert!(events.iter().any(|event| event.contains(r#""looked_at":["text"]"#)));
    for line in events.iter().map(|event| line(event)) {
        if let Some(decoded) = fast(&line, Detail::Full) {
            assert_eq!(decoded, plain(line.as_bytes()));
        }
    }
}

#[test]
fn only_rare_fields_need_the_plain_decoder() {
    for event in events().iter().filter(|event| !RARE.iter().any(|rare| event.contains(rare))) {
        for detail in [Detail::Totals, Detail::Timeline, Detail::Text, Detail::Full] {
            let is_fast = fast(&line(event), detail).is_some();
            assert!(is_fast, "decode the new field in `fast`, or list it in RARE: {event}");
        }
    }
}

#[test]
fn an_unknown_field_goes_to_the_plain_decoder_only_in_convenes_own_events() {
    for event in [
        r#"{"type":"assistant",@"message":{@"content":[{@"type":"text","text":""}],"usage":{@"output_tokens":1}}}"#,
        r#"{"type":"user",@"message":{@"content":[{@"type":"tool_result","content":""}]}}"#,
        r#"{"type":"result",@"subtype":"success","is_error":false,"result":""}"#,
        r#"{"type":"system","subtype":"init",@"cue":""}"#,
        r#"{"type":"agent_start",@"agent":"a"}"#,
    ] {
        for (at, _) in event.match_indices('@') {
            for field in [r#""new":1,"#, r#""new":["x"],"#] {
                let event = [&event[..at], field, &event[at..]].concat().replace('@', "");
                assert_eq!(fast(&line(&event), Detail::Full), None, "{event}");
                let foreign = format!(r#"{{"source":"a","seq":0,"event":{event}}}"#);
                assert_eq!(fast(&foreign, Detail::Full), Some(plain(foreign.as_bytes())));
            }
        }
    }
}

#[test]
fn an_event_is_left_unread_only_if_it_adds_nothing() {
    let figures = |decoded: &Decoded| {
        let Decoded::Event { line, .. } = decoded else { panic!("{decoded:?}") };
        let mut overview = crate::query::Overview::default();
        overview.add(line);
        format!("{overview:?}")
    };
    let mut unread = 0;
    // The types allow a call in a prompt, which no run writes.
    let is_real =
        |event: &&String| !(event.contains(r#""role":"user""#) && event.contains(r#""tool_use""#));
    for line in events().iter().filter(is_real).map(|event| line(event)) {
        let whole = plain(line.as_bytes());
        let Decoded::Event { line: read, .. } = &whole else { panic!("{line}") };
        let is_unread = |decoded: &Decoded| matches!(decoded, Decoded::Event { line, .. } if line.event == Event::Unknown);
        if let Some(decoded) = fast(&line, Detail::Totals).filter(is_unread) {
            assert_eq!(figures(&decoded), figures(&whole), "{line}");
            assert_eq!(fast(&(line[..line.len() - 3].to_owned() + &line), Detail::Totals), None);
            unread += 1;
        }
        if fast(&line, Detail::Timeline).is_some_and(|decoded| is_unread(&decoded)) {
            assert!(read.entries().all(|entry| entry.tone == crate::query::Tone::Quiet), "{line}");
        }
    }
    assert!(unread > 0);
}
