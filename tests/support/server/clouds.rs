//! What the clouds put around the Messages API: their envelopes, AWS's signatures and its frames.

use axum::http::HeaderMap;
use base64::prelude::*;
use percent_encoding::percent_decode_str;
use ring::hmac;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{key, request::require};

/// The model in the path of a request to Bedrock's runtime.
pub(super) fn bedrock_model(path: &str) -> Option<&str> {
    let model =
        path.strip_prefix("/bedrock/model/")?.strip_suffix("/invoke-with-response-stream")?;
    (!model.contains('/')).then_some(model)
}

pub(super) fn vertex_model(path: &str) -> Option<&str> {
    let (_, model) =
        path.strip_prefix("/vertex/projects/")?.split_once("/publishers/anthropic/models/")?;
    model.strip_suffix(":streamRawPredict")
}

/// Turns a cloud's request into a plain one.
pub(super) fn unwrap(path: &str, headers: &mut HeaderMap, body: &mut Value) -> Result<(), String> {
    let (model, version) = match (bedrock_model(path), vertex_model(path)) {
        (Some(model), _) => (model, "bedrock-2023-05-31"),
        (_, Some(model)) => (model, "vertex-2023-10-16"),
        _ => return Ok(()),
    };
    let fields = body.as_object_mut().ok_or("expected an object")?;
    require(
        fields.shift_remove("anthropic_version") == Some(json!(version)),
        "wrong anthropic_version",
    )?;
    headers.insert("anthropic-version", version.parse().unwrap());
    let model = json!(percent_decode_str(model).decode_utf8_lossy());
    require(
        fields.insert("model".into(), model).is_none(),
        "model: extra inputs are not permitted",
    )?;
    if bedrock_model(path).is_some() {
        require(
            fields.insert("stream".into(), true.into()).is_none(),
            "stream: extra inputs are not permitted",
        )?;
        if let Some(betas) = fields.shift_remove("anthropic_beta") {
            headers.insert("anthropic-beta", betas.to_string().parse().unwrap());
        }
    }
    Ok(())
}

/// `None` unless the request is signed. The only secret key is [`key`].
pub(super) fn check_signature(
    path: &str,
    headers: &HeaderMap,
    body: &[u8],
) -> Option<Result<(), String>> {
    let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let fields = header("authorization").strip_prefix("AWS4-HMAC-SHA256 ")?;
    let field = |name| fields.split(", ").find_map(|field| field.strip_prefix(name)).unwrap();
    let (scope, names) = (field("Credential=").split_once('/').unwrap().1, field("SignedHeaders="));
    let lines: String = names.split(';').map(|name| format!("{name}:{}\n", header(name))).collect();
    let path = path.replace('%', "%25").replace(':', "%3A");
    let canonical = format!("POST\n{path}\n\n{lines}\n{names}\n{:x}", Sha256::digest(body));
    let text = format!(
        "AWS4-HMAC-SHA256\n{}\n{scope}\n{:x}",
        header("x-amz-date"),
        Sha256::digest(canonical)
    );
    let signature = scope.split('/').chain([text.as_str()]).fold(
        format!("AWS4{}", key()).into_bytes(),
        |key, part| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        },
    );
    let signature: String = signature.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(require(
        signature == field("Signature="),
        "the request signature we calculated does not match",
    ))
}

/// Server-sent events as the frames of Bedrock's stream.
pub(super) fn frames(events: &str) -> Vec<u8> {
    let data = events.lines().filter_map(|line| line.strip_prefix("data: "));
    let frames = data.flat_map(|event| {
        if event.starts_with(r#"{"type":"error""#) {
            let headers =
                [(":message-type", "exception"), (":exception-type", "modelStreamErrorException")];
            return frame(headers, &json!({"message": "Overloaded"}));
        }
        let headers = [(":message-type", "event"), (":event-type", "chunk")];
        frame(headers, &json!({"bytes": BASE64_STANDARD.encode(event), "p": "abc"}))
    });
    frames.collect()
}

fn frame(headers: [(&str, &str); 2], payload: &Value) -> Vec<u8> {
    let header = |(name, value): (&str, &str)| {
        let length = (value.len() as u16).to_be_bytes();
        [&[name.len() as u8][..], name.as_bytes(), &[7], &length, value.as_bytes()].concat()
    };
    let (headers, payload) = (headers.map(header).concat(), payload.to_string().into_bytes());
    let with_checksum =
        |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let lengths = [16 + headers.len() + payload.len(), headers.len()];
    let prelude = with_checksum(lengths.map(|length| (length as u32).to_be_bytes()).concat());
    with_checksum([prelude, headers, payload].concat())
}
