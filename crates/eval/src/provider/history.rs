//! A conversation in the form that every API accepts: the two sides in turn, from the user's to
//! the user's, and no text that is blank.
//!
//! A message depends only on the entries up to its end. Caches and thinking signatures are bound to
//! all that precedes them, so what has been answered must never be written differently.

use convene_trace::event::{Block, CallId, Image, ToolResult, ToolUse};
use serde::Serialize;

use super::Entry;

pub(super) const NO_REPLY: &str = "(no reply)";
const NO_OUTPUT: &str = "(no output)";
const GO_ON: &str = "Go on.";
const IMAGE_NOTE: &str = "\n[The image is left out: this model does not take it.]";

pub(super) enum Message<'a> {
    User { results: Vec<&'a ToolResult>, prompts: Vec<&'a str> },
    Assistant(Vec<&'a Block>),
}

pub(super) fn messages(history: &[Entry]) -> Vec<Message<'_>> {
    static BLANK: std::sync::LazyLock<Block> =
        std::sync::LazyLock::new(|| Block::Text { text: NO_REPLY.to_owned() });

    let mut messages = Vec::new();
    let (mut results, mut prompts) = (Vec::new(), Vec::new());
    for entry in history {
        match entry {
            Entry::Prompt(text) if is_blank(text) => {}
            Entry::Prompt(text) => prompts.push(text.as_str()),
            Entry::Result(result) => results.push(result),
            Entry::Reply(blocks) => {
                messages.push(user(std::mem::take(&mut results), std::mem::take(&mut prompts)));
                let blocks = sendable(blocks);
                messages.push(Message::Assistant(if blocks.is_empty() {
                    vec![&BLANK]
                } else {
                    blocks
                }));
            }
        }
    }
    messages.push(user(results, prompts));
    messages
}

/// Tells Claude to cache the prompt up to the marked block.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum CacheMark {
    Ephemeral,
}

/// The places of the messages to mark. The last one writes the cache. The other is where the last
/// call wrote it, since the server looks back only 20 blocks and one turn can add more.
pub(super) fn cached(messages: &[Message<'_>]) -> Vec<usize> {
    (0..messages.len()).rev().step_by(2).take(2).collect()
}

fn user<'a>(results: Vec<&'a ToolResult>, mut prompts: Vec<&'a str>) -> Message<'a> {
    if results.is_empty() && prompts.is_empty() {
        prompts.push(GO_ON);
    }
    Message::User { results, prompts }
}

/// APIs also refuse a reply that has reasoning but neither text nor a call.
fn sendable(blocks: &[Block]) -> Vec<&Block> {
    let mut blocks: Vec<_> = blocks
        .iter()
        .filter(|block| !matches!(block, Block::Text { text } if is_blank(text)))
        .collect();
    let last =
        blocks.iter().rposition(|block| matches!(block, Block::Text { .. } | Block::ToolUse(_)));
    blocks.truncate(last.map_or(0, |last| last + 1));
    blocks
}

/// A reply's texts as one, for APIs whose messages have one.
pub(super) fn words(blocks: &[&Block]) -> Option<String> {
    let texts = blocks.iter().filter_map(|block| match block {
        Block::Text { text } => Some(text.as_str()),
        _ => None,
    });
    Some(texts.collect::<Vec<_>>().join("\n\n")).filter(|words| !words.is_empty())
}

pub(super) fn calls<'a>(blocks: &[&'a Block]) -> impl Iterator<Item = &'a ToolUse> {
    blocks.iter().filter_map(|&block| match block {
        Block::ToolUse(call) => Some(call),
        _ => None,
    })
}

pub(super) fn is_blank(text: &str) -> bool {
    // Wider than Unicode's white space, since servers differ on what they strip.
    text.chars()
        .all(|c| c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}' | '\u{feff}'))
}

pub(super) fn result_text(result: &ToolResult) -> &str {
    if is_blank(&result.content) { NO_OUTPUT } else { &result.content }
}

/// For APIs whose tool results have no error flag.
pub(super) fn flagged_result_text(result: &ToolResult) -> std::borrow::Cow<'_, str> {
    let text = result_text(result);
    if result.is_error { format!("Error: {text}").into() } else { text.into() }
}

pub(super) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.data)
}

/// The results that carry a picture.
pub(super) fn pictures(history: &[Entry]) -> impl Iterator<Item = (&ToolResult, &Image)> {
    history.iter().filter_map(|entry| match entry {
        Entry::Result(result) => Some((result, result.image.as_ref()?)),
        _ => None,
    })
}

/// Puts a note in the place of the images that these calls returned.
pub(crate) fn withhold_images(history: &mut [Entry], calls: &[CallId]) {
    for entry in history {
        if let Entry::Result(result) = entry
            && calls.contains(&result.tool_use_id)
            && result.image.take().is_some()
        {
            result.content.push_str(IMAGE_NOTE);
        }
    }
}

/// Leaves of each reply what any model can be sent: its text and its calls.
pub(crate) fn drop_reasoning(history: &mut [Entry]) {
    for entry in history {
        let Entry::Reply(blocks) = entry else { continue };
        blocks.retain_mut(|block| match block {
            Block::ToolUse(call) => {
                call.provider_data = None;
                true
            }
            block => matches!(block, Block::Text { .. }),
        });
    }
}
