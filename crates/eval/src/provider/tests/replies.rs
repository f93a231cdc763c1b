use std::collections::HashSet;

use convene_trace::event::{StopReason, Usage};

use super::*;
use crate::provider::raw_reply::{Call, Part, is_safe};

pub(super) fn assert_safe(reply: &Reply) {
    let mut ids = HashSet::new();
    for call in calls(reply) {
        assert!(is_safe(call.id.as_str()) && ids.insert(&call.id), "{call:?}");
        assert!(is_safe(&call.name) && call.input.is_object(), "{call:?}");
    }
}

/// Each call is id, name and arguments.
fn finish(calls: &[[&str; 3]], stop: StopReason, request: Request<'_>) -> Reply {
    let parts = calls.iter().map(|call| {
        let [id, name, arguments] = call.map(str::to_owned);
        Part::Call(Call { id, name, arguments, ..Call::default() })
    });
    let raw_reply = RawReply::new(String::new(), parts.collect(), stop, Usage::default());
    let reply = raw_reply.into_reply(request);
    assert_safe(&reply);
    reply
}

#[test]
fn arguments_that_are_not_an_object_are_never_run() {
    let deep = format!("{}1{}", "{\"a\":".repeat(100), "}".repeat(100));
    for arguments in ["{\"success\":tr", "[]", "null", "\"[]\"", "\"{\"", "{}{}", &deep] {
        let reply = finish(&[["a", "Conclude", arguments]], StopReason::EndTurn, request(&[]));
        assert_eq!(outline(&reply), ["a Conclude {} !"], "{arguments}");
    }
}

#[test]
fn arguments_that_were_encoded_twice_are_read() {
    let twice = json!(json!({"n": "a \"b\""}).to_string()).to_string();
    let reply = finish(&[["a", "Read", &twice]], StopReason::EndTurn, request(&[]));
    assert_eq!(outline(&reply), [r#"a Read {"n":"a \"b\""}"#]);
}

#[test]
fn odd_names_are_made_sendable_and_never_run() {
    let long = "x".repeat(65);
    let calls = [["a", "", "{}"], ["b", "functions.Read ☃", "{}"], ["c", &long, "{}"]];
    assert_eq!(
        outline(&finish(&calls, StopReason::EndTurn, request(&[]))),
        ["a unnamed {} !", "b functions_Read__ {} !", &format!("c {} {{}} !", &long[1..])]
    );
}

#[test]
fn a_size_limit_stops_the_last_call_and_a_refusal_all() {
    let calls = [["a", "Read", "{}"], ["b", "Conclude", "{\"success\":true}"]];
    let ended_by = |stop| outline(&finish(&calls, stop, request(&[])));
    assert_eq!(ended_by(StopReason::MaxTokens), ["a Read {}", "b Conclude {} !"]);
    assert!(ended_by(StopReason::Refusal).is_empty());
}

#[test]
fn ids_are_unique_in_the_conversation() {
    let ids = |given: &[&str], request| {
        let given: Vec<_> = given.iter().map(|id| [*id, "Read", ""]).collect();
        let reply = finish(&given, StopReason::EndTurn, request);
        calls(&reply).iter().map(|call| call.id.to_string()).collect::<Vec<_>>()
    };
    let first =
        finish(&[["a", "Read", ""], ["call_1_1", "Read", ""]], StopReason::EndTurn, request(&[]));
    let history = [Entry::Reply(first.content)];
    assert_eq!(
        ids(&["a", "", "Read:0", "b", "b"], request(&history)),
        ["call_1_0", "call_1_1_1", "call_1_2", "b", "call_1_4"]
    );
    let after_a_digest = Request { conversation_turns: 7, ..request(&[]) };
    assert_eq!(
        ids(&["call_0", "toolu_0123456789abcdef"], after_a_digest),
        ["call_7_0", "toolu_0123456789abcdef"]
    );
}
