//! Splits a response's bytes into events, each of them one JSON text.

use std::{cell::Cell, io, iter, rc::Rc};

use base64::prelude::*;
use bytes::{Buf, BytesMut};
use futures_util::{
    Stream, StreamExt,
    stream::{self, LocalBoxStream},
};
use serde_json::{Value, json};
use sse_stream::SseByteStream;

use super::attempt_error::{AttemptError, Cause};

/// A frame opens with its length, its headers' length and a checksum of the two.
const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;

type Event = Result<String, AttemptError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framing {
    /// Server-sent events.
    Sse,
    JsonLines,
    /// `application/vnd.amazon.eventstream`.
    AwsFrames,
}

impl Framing {
    /// An event may be blank.
    pub(super) fn split<'a, B: AsRef<[u8]> + 'a>(
        self,
        chunks: impl Stream<Item = Result<B, AttemptError>> + 'a,
    ) -> LocalBoxStream<'a, Event> {
        let take_next = match self {
            Self::Sse => return server_sent_events(chunks),
            Self::JsonLines => take_line,
            Self::AwsFrames => take_frame,
        };
        let mut buffer = BytesMut::new();
        let events = chunks.flat_map(move |chunk| {
            stream::iter(match chunk {
                Ok(chunk) => {
                    buffer.extend_from_slice(chunk.as_ref());
                    iter::from_fn(|| take_next(&mut buffer)).collect()
                }
                Err(error) => vec![Err(error)],
            })
        });
        events.boxed_local()
    }
}

fn server_sent_events<'a, B: AsRef<[u8]> + 'a>(
    chunks: impl Stream<Item = Result<B, AttemptError>> + 'a,
) -> LocalBoxStream<'a, Event> {
    // The parser boxes its errors, so ours are passed around it.
    let broken = Rc::new(Cell::new(None));
    let noted = Rc::clone(&broken);
    let chunks = chunks.map(move |chunk| {
        chunk.map(io::Cursor::new).map_err(|error| {
            noted.set(Some(error));
            io::Error::from(io::ErrorKind::Interrupted)
        })
    });
    let events = SseByteStream::new(chunks).map(move |event| {
        let event = event.map_err(|_| broken.take().unwrap_or_else(not_text))?;
        let data = event.data.unwrap_or_default();
        if event.event.as_deref() == Some("error") && !data.trim().is_empty() {
            let error = serde_json::from_str(&data).unwrap_or(Value::String(data));
            return Err(AttemptError::from_event(&error));
        }
        Ok(data)
    });
    events.boxed_local()
}

fn take_line(buffer: &mut BytesMut) -> Option<Event> {
    let line = buffer.split_to(memchr::memchr(b'\n', buffer)? + 1);
    Some(String::from_utf8(line.into()).map_err(|_| not_text()))
}

fn take_frame(buffer: &mut BytesMut) -> Option<Event> {
    let mut prelude = checked(buffer.get(..PRELUDE_BYTES)?).unwrap_or_default();
    let lengths = prelude.try_get_u32().ok().zip(prelude.try_get_u32().ok());
    let Some((length, headers_length)) = lengths else {
        buffer.clear();
        return Some(Err(damaged()));
    };
    let length = PRELUDE_BYTES.max(length as usize);
    let frame = (buffer.len() >= length).then(|| buffer.split_to(length))?;
    Some(read_frame(&frame, headers_length as usize).unwrap_or_else(|| Err(damaged())))
}

/// `bytes` without the checksum at their end, if that is right.
fn checked(bytes: &[u8]) -> Option<&[u8]> {
    let (content, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
    (crc32fast::hash(content) == u32::from_be_bytes(*checksum)).then_some(content)
}

fn read_frame(frame: &[u8], headers_length: usize) -> Option<Event> {
    let (headers, payload) =
        checked(frame)?.get(PRELUDE_BYTES..)?.split_at_checked(headers_length)?;
    let headers = text_headers(headers)?;
    let header = |name| headers.iter().find(|(known, _)| *known == name).map(|(_, value)| *value);
    let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
    Some(match (header(":message-type")?, header(":event-type")) {
        ("event", Some("chunk")) => {
            let event = BASE64_STANDARD.decode(payload["bytes"].as_str()?).ok()?;
            String::from_utf8(event).map_err(|_| not_text())
        }
        ("event", Some(kind)) if !kind.ends_with("Exception") => Ok(String::new()),
        (_, kind) => {
            let kind = header(":exception-type").or(header(":error-code")).or(kind);
            let said = payload["message"].as_str().or(header(":error-message"));
            let message = format!("{}: {}", kind.unwrap_or("error"), said.unwrap_or_default());
            Err(AttemptError::from_event(&json!({"type": kind, "message": message})))
        }
    })
}

fn text_headers(mut bytes: &[u8]) -> Option<Vec<(&str, &str)>> {
    const TEXT: u8 = 7;
    let mut headers = Vec::new();
    while let Ok(name_length) = bytes.try_get_u8() {
        let name = bytes.split_off(..usize::from(name_length))?;
        let kind = bytes.try_get_u8().ok()?;
        let value_length = match kind {
            0 | 1 => 0,
            2 => 1,
            3 => 2,
            4 => 4,
            5 | 8 => 8,
            6 | TEXT => bytes.try_get_u16().ok()?,
            9 => 16,
            _ => return None,
        };
        let value = bytes.split_off(..usize::from(value_length))?;
        if kind == TEXT {
            headers.push((str::from_utf8(name).ok()?, str::from_utf8(value).ok()?));
        }
    }
    Some(headers)
}

fn not_text() -> AttemptError {
    AttemptError::new(Cause::Transient, "sent an event that is not UTF-8")
}

fn damaged() -> AttemptError {
    AttemptError::new(Cause::Transient, "sent a damaged frame")
}
