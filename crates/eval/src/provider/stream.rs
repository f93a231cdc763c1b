//! Reads a stream of events to its end, in bounded time and memory.

use std::{cell::Cell, time::Duration};

use convene_trace::event::{StopReason, Usage};
use futures_util::{Stream, StreamExt};
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    anthropic,
    attempt_error::{AttemptError, Cause},
    chat,
    framing::Framing,
    limits::{EVENT_BYTES, REPLY_BLOCKS, REPLY_BYTES, STREAM_BYTES},
    ollama,
    raw_reply::{Part, RawReply},
    responses,
};
use crate::config::provider::Api;

/// A connection can be used again only once its response has been read to the end.
const WAIT_FOR_END: Duration = Duration::from_millis(100);

/// Builds one API's reply from its events.
pub(super) trait Decoder: Default {
    fn feed(&mut self, data: &str) -> Result<Step, AttemptError>;

    /// What the reply has used so far. Output that the server has not counted is estimated.
    fn usage(&self) -> Usage;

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
        framing: Framing,
        chunks: impl Stream<Item = Result<impl AsRef<[u8]>, AttemptError>>,
        stall: Duration,
    ) -> Result<RawReply, AttemptError> {
        let (event_bytes, stream_bytes) = (Cell::new(0), Cell::new(0));
        let chunks = chunks.map(|chunk| {
            let chunk = chunk?;
            for (count, limit, what) in
                [(&event_bytes, EVENT_BYTES, "an event"), (&stream_bytes, STREAM_BYTES, "a stream")]
            {
                count.set(count.get() + chunk.as_ref().len());
                if count.get() > limit {
                    return Err(AttemptError::too_large(what, limit));
                }
            }
            Ok(chunk)
        });
        let events = framing.split(chunks).inspect(|_| event_bytes.set(0));
        match self {
            Self::Messages => decode::<anthropic::Events>(events, stall).await,
            Self::Chat => decode::<chat::Events>(events, stall).await,
            Self::Responses => decode::<responses::Events>(events, stall).await,
            Self::Ollama => decode::<ollama::Events>(events, stall).await,
        }
    }
}

async fn decode<D: Decoder>(
    mut events: impl Stream<Item = Result<String, AttemptError>> + Unpin,
    stall: Duration,
) -> Result<RawReply, AttemptError> {
    let mut decoder = D::default();
    let mut deadline = Instant::now() + stall;
    let mut has_begun = false;
    let (error, may_be_whole) = loop {
        let data = match timeout_at(deadline, events.next()).await {
            Ok(Some(Ok(data))) if data.trim().is_empty() => continue,
            Ok(Some(Ok(data))) => data,
            Ok(Some(Err(error))) => {
                let may_be_whole = !error.is_reported;
                break (error, may_be_whole);
            }
            Ok(None) => break (AttemptError::cut_short(), true),
            Err(_) => {
                break (AttemptError::new(Cause::Silent, "sent nothing but keep-alives"), true);
            }
        };
        match decoder.feed(&data) {
            Ok(Step::Progress) => (deadline, has_begun) = (Instant::now() + stall, true),
            Ok(Step::Nothing) => {}
            Ok(Step::Done) => {
                let _ = timeout(WAIT_FOR_END, events.next()).await;
                break (AttemptError::cut_short(), true);
            }
            Err(error) => break (error, false),
        }
    };
    let spent = Some(decoder.usage()).filter(|usage| has_begun || usage.total_tokens() > 0);
    // If only the connection failed, a reply that is whole has been paid for and is kept.
    let reply = decoder.finish().filter(|_| may_be_whole).ok_or(error);
    reply
        .and_then(within_limits)
        .and_then(with_its_calls)
        .map_err(|error| AttemptError { spent, ..error })
}

fn within_limits(raw_reply: RawReply) -> Result<RawReply, AttemptError> {
    if raw_reply.parts.len() > REPLY_BLOCKS {
        let what = format!("sent a reply of more than {REPLY_BLOCKS} parts");
        return Err(AttemptError::new(Cause::Rejected, what));
    }
    if raw_reply.parts.iter().map(Part::bytes).sum::<usize>() > REPLY_BYTES {
        return Err(AttemptError::too_large("a reply", REPLY_BYTES));
    }
    Ok(raw_reply)
}

/// A server that drops a call which it cannot parse may still say that one was made.
fn with_its_calls(raw_reply: RawReply) -> Result<RawReply, AttemptError> {
    let has_call = raw_reply.parts.iter().any(|part| matches!(part, Part::Call(_)));
    if raw_reply.stop == StopReason::ToolUse && !has_call {
        return Err(AttemptError::new(Cause::BadSample, "announced a tool call, but sent none"));
    }
    Ok(raw_reply)
}
