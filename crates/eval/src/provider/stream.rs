//! Reads a stream of server-sent events to its end, in bounded time and memory.

use std::{cell::Cell, pin::pin, time::Duration};

use futures_util::{Stream, StreamExt};
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    anthropic,
    attempt_error::{AttemptError, Cause},
    chat,
    limits::{EVENT_BYTES, REPLY_BLOCKS, REPLY_BYTES, STREAM_BYTES},
    raw_reply::{Part, RawReply},
    responses,
};
use crate::config::provider::Api;

/// A connection can be used again only once its response has been read to the end.
const WAIT_FOR_END: Duration = Duration::from_millis(100);

/// Builds one API's reply from its events.
pub(super) trait Decoder: Default {
    fn feed(&mut self, data: &str) -> Result<Step, AttemptError>;

    /// `None` unless the server said that the reply is whole.
    fn finish(self) -> Option<RawReply>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// The reply grew.
    Progress,
    Nothing,
    Done,
}

impl Step {
    pub(super) fn progress_if(grew: bool) -> Self {
        if grew { Self::Progress } else { Self::Nothing }
    }
}

impl Api {
    /// `stall` is how long the reply may go without growing.
    pub(super) async fn read(
        self,
        chunks: impl Stream<Item = Result<impl AsRef<[u8]>, AttemptError>>,
        stall: Duration,
    ) -> Result<RawReply, AttemptError> {
        match self {
            Self::Messages => read::<anthropic::Events>(chunks, stall).await,
            Self::Chat => read::<chat::Events>(chunks, stall).await,
            Self::Responses => read::<responses::Events>(chunks, stall).await,
        }
    }
}

async fn read<D: Decoder>(
    chunks: impl Stream<Item = Result<impl AsRef<[u8]>, AttemptError>>,
    stall: Duration,
) -> Result<RawReply, AttemptError> {
    // The parser has no limits and boxes its errors, so both are kept outside it.
    let (event_bytes, stream_bytes) = (Cell::new(0), Cell::new(0));
    let broken = Cell::new(None);
    let chunks = chunks.map(|chunk| {
        let admitted = chunk.and_then(|chunk| {
            for (count, limit, what) in
                [(&event_bytes, EVENT_BYTES, "an event"), (&stream_bytes, STREAM_BYTES, "a stream")]
            {
                count.set(count.get() + chunk.as_ref().len());
                if count.get() > limit {
                    return Err(AttemptError::too_large(what, limit));
                }
            }
            Ok(std::io::Cursor::new(chunk))
        });
        admitted.map_err(|attempt_error| {
            broken.set(Some(attempt_error));
            std::io::Error::from(std::io::ErrorKind::Interrupted)
        })
    });
    let mut events = pin!(SseByteStream::new(chunks));

    let mut decoder = D::default();
    let mut deadline = Instant::now() + stall;
    let attempt_error = loop {
        let event = match timeout_at(deadline, events.next()).await {
            Ok(Some(Ok(event))) => event,
            Ok(None) => break AttemptError::cut_short(),
            Ok(Some(Err(_))) => {
                let not_text =
                    || AttemptError::new(Cause::Transient, "sent an event that is not UTF-8");
                break broken.take().unwrap_or_else(not_text);
            }
            Err(_) => break AttemptError::new(Cause::Silent, "sent nothing but keep-alives"),
        };
        event_bytes.set(0);
        let Some(data) = event.data.filter(|data| !data.trim().is_empty()) else { continue };
        if event.event.as_deref() == Some("error") {
            let error = serde_json::from_str(&data).unwrap_or(serde_json::Value::String(data));
            return Err(AttemptError::from_event(&error));
        }
        match decoder.feed(&data)? {
            Step::Progress => deadline = Instant::now() + stall,
            Step::Nothing => {}
            Step::Done => {
                let _ = timeout(WAIT_FOR_END, events.next()).await;
                break AttemptError::cut_short();
            }
        }
    };
    // However the stream ended, a reply that is whole has been paid for and is kept.
    within_limits(decoder.finish().ok_or(attempt_error)?)
}

fn within_limits(raw_reply: RawReply) -> Result<RawReply, AttemptError> {
    if raw_reply.parts.len() > REPLY_BLOCKS {
        let what = format!("sent a reply of more than {REPLY_BLOCKS} parts");
        return Err(AttemptError::new(Cause::Refused, what));
    }
    if raw_reply.parts.iter().map(Part::bytes).sum::<usize>() > REPLY_BYTES {
        return Err(AttemptError::too_large("a reply", REPLY_BYTES));
    }
    Ok(raw_reply)
}
