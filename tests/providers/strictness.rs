//! The other tests prove something only if the server does refuse what the real APIs refuse.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::{Value, json};

use super::{conclude, run, served};
use crate::support::server::{MODELS, Reply, Server, key};

/// The server's reason for refusing `body`, if it does.
fn refusal(server: &Server, path: &str, body: &Value) -> Option<String> {
    let (body, key) = (body.to_string(), key());
    let mut socket = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
    write!(
        socket,
        "POST {path} HTTP/1.1\r\nhost: test\r\nconnection: close\r\nauthorization: Bearer {key}\r\n\
         anthropic-version: 2023-06-01\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    socket.read_to_end(&mut Vec::new()).unwrap();
    server.take_refusals().pop()
}

/// Takes a real second request, and spoils it by setting, or for null removing, each place in turn.
fn assert_refuses(model: &str, path: &str, changes: &[(&str, Value, &str)]) {
    let (project, server) = served(|request| match request.turn {
        0 => Reply::call("RollCall", json!({})).thinking("Hm"),
        _ => conclude(),
    });
    run(&project, model).exits(0);
    let accepted = &server.requests()[1].body;
    assert_eq!(refusal(&server, path, accepted), None);
    for (place, value, reason) in changes {
        let mut body = accepted.clone();
        if value.is_null() {
            let (list, index) = place.rsplit_once('/').unwrap();
            body.pointer_mut(list).unwrap().as_array_mut().unwrap().remove(index.parse().unwrap());
        } else {
            *body.pointer_mut(place).unwrap() = value.clone();
        }
        let refusal = refusal(&server, path, &body).unwrap_or_default();
        assert!(refusal.contains(reason), "{place}: {refusal}");
    }
}

const CHANGED: &str = "bound to a different conversation";

#[test]
fn anthropic() {
    let marked = json!({"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}});
    let prefill = json!([{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]);
    let changes = [
        ("/system/0/text", json!("Other"), CHANGED),
        ("/tools/0", Value::Null, CHANGED),
        ("/messages/0/content/0/text", json!("Other"), CHANGED),
        ("/messages/1/content/0/thinking", json!("Other"), CHANGED),
        ("/messages/1/content/0", Value::Null, "without its thinking"),
        ("/messages/0/content/0/text", json!(" "), "must be non-empty"),
        ("/messages/1/content/1/name", json!("a.b"), "must match"),
        ("/messages/2/content", json!("No result"), "has no result"),
        ("/messages/2/content/0/tool_use_id", json!("other"), "follows no such call"),
        ("/messages", json!([{"role": "user", "content": vec![marked; 4]}]), "at most 4"),
        ("/messages", prefill, "must end with the user"),
    ];
    assert_refuses(MODELS[0], "/v1/messages", &changes);
}

#[test]
fn chat_completions() {
    let changes = [
        ("/messages/0/content", json!("Other"), CHANGED),
        ("/messages/1/content", json!(""), "must be non-empty"),
        ("/messages/2/tool_calls/0/extra_content", json!({}), "without its thinking"),
        ("/messages/2/tool_calls/0/function/arguments", json!("{"), "JSON object"),
        ("/messages/3", Value::Null, "has no result"),
    ];
    assert_refuses(MODELS[1], "/v1/chat/completions", &changes);
}

#[test]
fn responses() {
    let changes = [
        ("/instructions", json!("Other"), CHANGED),
        ("/input/0/content", json!(""), "must be non-empty"),
        ("/input/1", Value::Null, "without its thinking"),
        ("/input/2", Value::Null, "required following item"),
        ("/input/3", Value::Null, "has no result"),
    ];
    assert_refuses(MODELS[2], "/v1/responses", &changes);
}
