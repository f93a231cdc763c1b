//! The fast decoder, for lines exactly as convene, fit-eval and Claude Code write them.
//!
//! It gives what [`decode::plain`](super::decode::plain) gives, less the detail that was not asked
//! for. An event of which nothing is needed becomes [`Event::Unknown`], unchecked. On any other
//! line it gives `None`, and the plain decoder takes over.

pub(super) mod cursor;
pub(super) mod prefilter;
#[cfg(test)]
mod tests;
mod unneeded;

use jiff::Timestamp;
use serde_json::{Value, from_str};

use self::{
    cursor::{Cursor, KnownValues, Quoted},
    unneeded::is_unneeded,
};
use super::{
    Line, SOLE_AGENT, TOOLS_WITH_EVENTS, decode::Decoded, foreign::NO_MODEL, line::Origin,
};
use crate::event::{
    AgentStart, Assistant, Block, Event, FORMAT, Init, Reply, Seq, SessionStart, StopReason,
    System, ToolResult, ToolUse, Usage, User, UserMessage, WakeEnd, WakeResult,
};

/// How much of each event is needed. The rest may be left empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    /// Who called which tool and spent what, and how things ended.
    Totals,
    /// Also what a timeline shows, which leaves out prompts, reasoning and what tools returned.
    Timeline,
    /// Also all texts and tool arguments.
    Text,
    /// Also the tools on offer and the raw JSON.
    Full,
}

pub(super) fn decode(bytes: &[u8], detail: Detail, known: &mut KnownValues) -> Option<Decoded> {
    let json = std::str::from_utf8(bytes).ok()?;
    let mut decoder =
        EventDecoder { detail, known, origin: Origin::Bare, time: None, has_session: false };
    let cursor = &mut Cursor::new(json);
    let (mut source, mut seq, mut ts, mut event) = (None, None, None, None);
    let mut was_read = true;
    let origin = if cursor.sees("{\"type\":") {
        (source, event) = (Some(SOLE_AGENT.into()), Some(decoder.event(cursor)?));
        decoder.has_session.then_some(Origin::Bare)?
    } else {
        cursor.object(|cursor, key| {
            match key {
                b"source" => source = Some(owned(cursor.string()?)?),
                b"seq" => seq = Some(cursor.parse_number()?),
                b"ts" => ts = Some(time(cursor)?),
                b"event"
                    if ts.is_some()
                        && seq.is_some()
                        && event.is_none()
                        && is_unneeded(cursor.rest(), detail) =>
                {
                    cursor.go_to_last_byte();
                    (event, was_read) = (Some(Event::Unknown), false);
                }
                b"event" if event.is_none() => {
                    decoder.origin = if ts.is_some() { Origin::Convene } else { Origin::Enveloped };
                    event = Some(decoder.event(cursor)?);
                }
                _ => return None,
            }
            Some(())
        })?;
        if ts.is_some() { Origin::Convene } else { Origin::Enveloped }
    };
    // Other programs write many fields that no type here has. In convene's own events, an unknown
    // field may be one that was added to the types and not to this decoder.
    if origin == Origin::Convene && cursor.has_skipped_unknown {
        return None;
    }
    let mut line = Line::new(source?, Seq(seq.unwrap_or(0)), origin, event?);
    line.time = ts.or(decoder.time);
    let is_unknown = matches!(line.event, Event::Unknown | Event::System(System::Unknown));
    if detail == Detail::Full || (detail > Detail::Totals && is_unknown && was_read) {
        line.raw = json.to_owned();
    }
    cursor.is_at_end().then_some(Decoded::Event { line, has_seq: seq.is_some() })
}

struct EventDecoder<'a> {
    detail: Detail,
    known: &'a mut KnownValues,
    /// As far as the line has shown it.
    origin: Origin,
    time: Option<Timestamp>,
    has_session: bool,
}

impl EventDecoder<'_> {
    fn event(&mut self, cursor: &mut Cursor<'_>) -> Option<Event> {
        // Other programs' messages are rebuilt from the calls and results that a timeline leaves out.
        if self.detail == Detail::Timeline && self.origin != Origin::Convene {
            self.detail = Detail::Text;
        }
        if cursor.sees(r#"{"type":"assistant","#) {
            self.assistant(cursor).map(Event::Assistant)
        } else if cursor.sees(r#"{"type":"user","#) {
            self.user(cursor).map(Event::User)
        } else if cursor.sees(r#"{"type":"result","#) {
            self.result(cursor).map(Event::Result)
        } else if cursor.sees(r#"{"type":"system","subtype":"init","#) {
            self.init(cursor).map(|init| Event::System(System::Init(init)))
        } else if cursor.sees(r#"{"type":"agent_start","#) {
            self.agent_start(cursor).map(Event::AgentStart)
        } else {
            self.other(cursor)
        }
    }

    /// Steps through an agent's event, and returns its `session_id`.
    #[inline(always)]
    fn fields<'a, T: for<'t> From<&'t str>>(
        &mut self,
        cursor: &mut Cursor<'a>,
        mut field: impl FnMut(&mut Cursor<'a>, &'a [u8]) -> Option<()>,
    ) -> Option<T> {
        let (mut session, mut has_type) = (None, false);
        cursor.object(|cursor, key| {
            match key {
                b"type" if !has_type => has_type = cursor.word().map(|_| true)?,
                b"type" | b"event" | b"sessionId" => return None,
                b"session_id" => session = Some(cursor.string()?),
                b"timestamp" => self.time = Some(time(cursor)?),
                _ => field(cursor, key)?,
            }
            Some(())
        })?;
        self.has_session = session.is_some();
        owned(session.unwrap_or(Quoted::EMPTY))
    }

    fn assistant(&mut self, cursor: &mut Cursor<'_>) -> Option<Assistant> {
        let detail = self.detail;
        let (mut message, mut cost_usd, mut duration_ms) = (None, None, 0);
        let session = self.fields(cursor, |cursor, key| {
            match key {
                b"message" => message = Some(reply(cursor, detail)?),
                b"cost_usd" => cost_usd = cursor.nullable(Cursor::parse_number)?,
                b"duration_ms" => duration_ms = cursor.parse_number()?,
                b"redacted" | b"reused" | b"refusal" => return None,
                _ => cursor.skip_unknown()?,
            }
            Some(())
        })?;
        Some(Assistant { cost_usd, duration_ms, ..Assistant::new(session, message?) })
    }

    fn user(&mut self, cursor: &mut Cursor<'_>) -> Option<User> {
        let detail = self.detail;
        let (mut content, mut notice) = (None, None);
        let session = self.fields(cursor, |cursor, key| {
            match key {
                b"message" if content.is_none() => cursor.object(|cursor, key| match key {
                    b"content" => {
                        blocks(cursor, detail, Detail::Text).map(|all| content = Some(all))
                    }
                    b"role" => cursor.skip(),
                    _ => cursor.skip_unknown(),
                })?,
                b"message" => return None,
                b"notice" => notice = cursor.parse()?,
                _ => cursor.skip_unknown()?,
            }
            Some(())
        })?;
        Some(User { notice, ..User::new(session, UserMessage::new(content?)) })
    }

    fn result(&mut self, cursor: &mut Cursor<'_>) -> Option<WakeResult> {
        let (detail, origin) = (self.detail, self.origin);
        let (mut end, mut is_error, mut said, mut cost) = (None, None, None, None);
        let (mut turns, mut duration_ms, mut tokens) = (0, 0, Usage::default());
        let session = self.fields(cursor, |cursor, key| {
            match key {
                b"subtype" if cursor.eat("\"success\"").is_some() => end = Some(WakeEnd::Success),
                b"subtype" => end = Some(cursor.parse()?),
                b"is_error" => is_error = Some(cursor.boolean()?),
                b"result" => said = Some(cursor.string()?),
                b"num_turns" => turns = cursor.parse_number()?,
                b"duration_ms" => duration_ms = cursor.parse_number()?,
                b"usage" => tokens = usage(cursor)?,
                b"total_cost_usd" => cost = cursor.nullable(Cursor::parse_number)?,
                b"permission_denials" => cursor.eat("[]")?,
                b"modelUsage" if origin == Origin::Bare => return None,
                b"cost_usd" => return None,
                b"too_long" => return None,
                _ => cursor.skip_unknown()?,
            }
            Some(())
        })?;
        let has_failed = is_error? || end? != WakeEnd::Success;
        let said = match (origin, has_failed) {
            (Origin::Convene, false) => text_for(said?, detail >= Detail::Text)?,
            (Origin::Convene, true) | (_, false) => owned(said?)?,
            // The reason may be in other fields.
            (_, true) => return None,
        };
        let result = WakeResult::new(session, end?, is_error?, said, turns, tokens, cost);
        Some(WakeResult { duration_ms, ..result })
    }

    fn init(&mut self, cursor: &mut Cursor<'_>) -> Option<Init> {
        let detail = self.detail;
        let [mut cue, mut cwd, mut model] = [Quoted::EMPTY; 3];
        let (mut tools, mut known) = (Vec::new(), std::mem::take(self.known));
        let session = self.fields(cursor, |cursor, key| {
            match key {
                b"subtype" => cursor.eat("\"init\"")?,
                b"cue" => cue = cursor.string()?,
                b"outside" => return None,
                b"cwd" => cwd = cursor.string()?,
                b"model" => model = cursor.string()?,
                b"tools" if detail == Detail::Full => tools = cursor.parse()?,
                b"tools" => known.pass(cursor)?,
                _ if cursor.sees("[\"") => {
                    cursor.has_skipped_unknown = true;
                    known.pass(cursor)?;
                }
                _ => cursor.skip_unknown()?,
            }
            Some(())
        })?;
        *self.known = known;
        Some(Init::new(
            session,
            owned(cue)?,
            text_for(cwd, detail >= Detail::Text)?.into(),
            text_for(model, detail >= Detail::Text)?,
            tools,
        ))
    }

    fn agent_start(&mut self, cursor: &mut Cursor<'_>) -> Option<AgentStart> {
        let detail = self.detail;
        let [mut conversation, mut model, mut briefing] = [Quoted::EMPTY; 3];
        let (mut agent, mut task, mut route, mut instructions) = (None, None, None, Vec::new());
        let (mut tools, mut known) = (Vec::new(), std::mem::take(self.known));
        self.fields::<String>(cursor, |cursor, key| {
            match key {
                b"agent" => agent = Some(cursor.string()?),
                b"conversation" => conversation = cursor.string()?,
                b"model" => model = cursor.string()?,
                b"briefing" if detail == Detail::Full => briefing = cursor.string()?,
                b"briefing" => known.pass(cursor)?,
                b"tools" if detail == Detail::Full => tools = cursor.parse()?,
                b"tools" => known.pass(cursor)?,
                b"task" => task = cursor.parse()?,
                b"route" => route = cursor.parse()?,
                b"instructions" => instructions = cursor.parse()?,
                _ => cursor.skip_unknown()?,
            }
            Some(())
        })?;
        *self.known = known;
        // Claude Code has no such event, so one without an envelope is not from a trace.
        self.has_session = false;
        let start = AgentStart::new(
            owned(agent?)?,
            owned(conversation)?,
            owned(model)?,
            owned(briefing)?,
            tools,
        );
        Some(AgentStart { task, route, instructions, ..start })
    }

    /// An event that needs no normalizing. Naming its type saves serde from buffering it.
    fn other(&mut self, cursor: &mut Cursor<'_>) -> Option<Event> {
        if cursor.eat(r#"{"type":"session_start"}"#).is_some() {
            return Some(Event::Unknown);
        }
        let mut kind = None;
        let json = cursor.spanned(|cursor| {
            cursor.object(|cursor, key| match key {
                b"type" if kind.is_none() => cursor.word().map(|word| kind = Some(word)),
                b"type" | b"timestamp" => None,
                _ => cursor.skip(),
            })
        })?;
        match kind? {
            b"assistant" | b"user" | b"result" | b"summary" => None,
            b"session_start" => {
                let start: Box<SessionStart> = from_str(json).ok()?;
                (start.format <= FORMAT).then_some(Event::SessionStart(start))
            }
            b"message" => from_str(json).ok().map(Event::Message),
            b"round" => from_str(json).ok().map(Event::Round),
            b"delivery" => from_str(json).ok().map(Event::Delivery),
            b"check_start" => from_str(json).ok().map(Event::CheckStart),
            b"task" => from_str(json).ok().map(Event::Task),
            b"report" => from_str(json).ok().map(Event::Report),
            b"changes" => from_str(json).ok().map(Event::Changes),
            b"decide" => from_str(json).ok().map(Event::Decide),
            b"verification" => from_str(json).ok().map(Event::Verification),
            b"review" => from_str(json).ok().map(Event::Review),
            b"change" => from_str(json).ok().map(Event::Change),
            b"part_answer" => from_str(json).ok().map(Event::PartAnswer),
            b"sent_back" => from_str(json).ok().map(Event::SentBack),
            b"ruling" => from_str(json).ok().map(Event::Ruling),
            _ => from_str(json).ok(),
        }
    }
}

fn reply(cursor: &mut Cursor<'_>, detail: Detail) -> Option<Reply> {
    let [mut reply_id, mut model] = [Quoted::EMPTY; 2];
    let (mut content, mut stop, mut tokens) = (Vec::new(), None, Usage::default());
    cursor.object(|cursor, key| {
        match key {
            b"id" => reply_id = cursor.string()?,
            b"role" => cursor.skip()?,
            b"model" => model = cursor.string()?,
            b"content" => content = blocks(cursor, detail, Detail::Timeline)?,
            b"stop_reason" if cursor.eat("\"tool_use\"").is_some() => {
                stop = Some(StopReason::ToolUse)
            }
            b"stop_reason" => stop = cursor.nullable(Cursor::parse)?,
            b"usage" => tokens = usage(cursor)?,
            _ => cursor.skip_unknown()?,
        }
        Some(())
    })?;
    let calls = content.iter().any(|block| matches!(block, Block::ToolUse(_)));
    let stop = stop.unwrap_or(if calls { StopReason::ToolUse } else { StopReason::EndTurn });
    // The text of a reply that no model wrote can be the only reason that a failure is given.
    let model = owned::<String>(model).filter(|model| model != NO_MODEL)?;
    Some(Reply::new(owned(reply_id)?, model, content, stop, tokens))
}

fn usage(cursor: &mut Cursor<'_>) -> Option<Usage> {
    let mut usage = Usage::default();
    cursor.object(|cursor, key| {
        let count = match key {
            b"input_tokens" => &mut usage.input_tokens,
            b"cache_creation_input_tokens" => &mut usage.cache_creation_input_tokens,
            b"cache_read_input_tokens" => &mut usage.cache_read_input_tokens,
            b"output_tokens" => &mut usage.output_tokens,
            _ => return cursor.skip_unknown(),
        };
        cursor.nullable(Cursor::parse_number).map(|given| *count = given.unwrap_or(0))
    })?;
    Some(usage)
}

/// `text_detail` is the least detail at which the text blocks are needed.
fn blocks(cursor: &mut Cursor<'_>, detail: Detail, text_detail: Detail) -> Option<Vec<Block>> {
    let mut blocks = Vec::with_capacity(1);
    cursor.array(|cursor| block(cursor, detail, text_detail).map(|block| blocks.push(block)))?;
    Some(blocks)
}

fn block(cursor: &mut Cursor<'_>, detail: Detail, text_detail: Detail) -> Option<Block> {
    let [mut text, mut thinking, mut name] = [None; 3];
    let [mut use_id, mut result_id, mut signature] = [Quoted::EMPTY; 3];
    let (mut kind, mut input, mut content) = (None, None, Quoted::EMPTY);
    let (mut is_error, mut clipped, mut denied, mut looked_at) = (false, false, false, Vec::new());
    let mut instructions = Vec::new();
    cursor.object(|cursor, key| {
        match key {
            b"type" => kind = Some(cursor.word()?),
            b"text" => text = Some(cursor.string()?),
            b"thinking" => thinking = Some(cursor.string()?),
            b"signature" => signature = cursor.string()?,
            b"id" => use_id = cursor.string()?,
            b"name" => name = Some(cursor.string()?),
            b"input" => input = Some(cursor.spanned(Cursor::skip)?),
            b"tool_use_id" => result_id = cursor.string()?,
            b"content" => content = result_text(cursor)?,
            b"is_error" => is_error = cursor.boolean()?,
            b"clipped" => clipped = cursor.boolean()?,
            b"denied" => denied = cursor.boolean()?,
            b"looked_at" => looked_at = cursor.parse()?,
            b"instructions" => instructions = cursor.parse()?,
            b"image" | b"malformed" | b"provider_data" => return None,
            _ => cursor.skip_unknown()?,
        }
        Some(())
    })?;
    Some(match kind? {
        b"text" => Block::Text { text: text_for(text?, detail >= text_detail)? },
        b"thinking" => Block::Thinking {
            thinking: text_for(thinking?, detail >= Detail::Text)?,
            signature: text_for(signature, detail >= Detail::Text)?,
        },
        b"tool_use" => {
            let name: String = owned(name?)?;
            let is_needed = detail >= Detail::Text
                || (detail == Detail::Timeline && !TOOLS_WITH_EVENTS.contains(&name.as_str()));
            let input = input.filter(|_| is_needed).map_or(Ok(Value::Null), from_str).ok()?;
            Block::ToolUse(ToolUse::new(owned(use_id)?, name, input))
        }
        b"tool_result" => {
            let least = if is_error { Detail::Timeline } else { Detail::Text };
            let content = text_for(content, detail >= least)?;
            let result = ToolResult::new(owned(result_id)?, content, is_error);
            Block::ToolResult(ToolResult { clipped, denied, looked_at, instructions, ..result })
        }
        _ => return None,
    })
}

fn result_text<'a>(cursor: &mut Cursor<'a>) -> Option<Quoted<'a>> {
    let is_wrapped = cursor.eat(r#"[{"type":"text","text":"#).is_some();
    let text = cursor.string()?;
    if is_wrapped {
        cursor.eat("}]")?;
    }
    Some(text)
}

/// The text, or an empty one if it is not needed.
fn text_for(text: Quoted<'_>, is_needed: bool) -> Option<String> {
    if is_needed { Some(text.text()?.into_owned()) } else { Some(String::new()) }
}

fn owned<T: for<'t> From<&'t str>>(text: Quoted<'_>) -> Option<T> {
    Some(T::from(&text.text()?))
}

fn time(cursor: &mut Cursor<'_>) -> Option<Timestamp> {
    cursor.string()?.text()?.parse().ok()
}
