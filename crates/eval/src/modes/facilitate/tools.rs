//! The bus tools: Ask, Answer, Announce, RollCall and Conclude.

use std::cell::RefCell;

use async_trait::async_trait;
use convene_bus::Seat;
use convene_trace::event::{
    Conclusion, Event, Filing, Message, MessageKind, Record, ToolSpec, ToolUse, Verdict,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    prompts,
    review::{self, AnswerCall, Filed, Review},
    state::{FacilitateState, OpenAsk},
    votes::Expired,
};
use crate::modes::read_ask_id;
use crate::{
    error::nearest,
    participant::{ModeTools, Texts, ToolOutcome, read_input, tool},
};

const MAX_MESSAGE_BYTES: usize = 64 * 1024;

pub(super) struct BusTools<'a> {
    pub(super) session: &'a RefCell<FacilitateState>,
    pub(super) seat: Seat,
    pub(super) review: Review<'a>,
}

#[derive(Deserialize)]
struct AskInput {
    question: String,
    to: Option<Texts>,
}

#[derive(Deserialize)]
struct AnswerInput {
    message: String,
    #[serde(rename = "askId", alias = "ask_id")]
    ask_id: Option<Value>,
    verdict: Option<String>,
}

#[derive(Deserialize)]
struct AnnounceInput {
    message: String,
}

#[derive(Deserialize)]
struct ConcludeInput {
    success: Option<bool>,
    verdict: Option<ConcludeVerdict>,
    summary: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum ConcludeVerdict {
    Success,
    Failure,
}

#[async_trait(?Send)]
impl ModeTools for BusTools<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        let text = json!({ "type": "string" });
        let is_lead = self.seat == Seat::LEAD;
        let usual = if is_lead { "everyone" } else { "the lead" };
        let to = json!({ "type": "string", "description": format!("A name. Default: {usual}") });
        let ask_id = json!({ "type": "integer", "description": "Needed when several questions are \
            open" });
        let mut answer = json!({ "message": text, "askId": ask_id });
        if !is_lead {
            answer["verdict"] = json!({ "type": "string", "enum": ["go", "no-go"] });
        }
        let is_review = self.review.run.start.review.is_some();
        if is_review && !is_lead {
            review::add_findings_to_schema(&mut answer, true);
        }
        let mut tools = vec![
            tool(
                "Ask",
                "Ask a question. You are woken with the answers.",
                json!({ "question": text, "to": to }),
                &["question"],
            ),
            tool("Answer", "Answer an [ask#N].", answer, &["message"]),
            tool(
                "Announce",
                "Tell everyone something. They read it when they next wake.",
                json!({ "message": text }),
                &["message"],
            ),
            tool("RollCall", "List the agents, and who owes an answer.", json!({}), &[]),
        ];
        if is_lead {
            let input = json!({ "success": { "type": "boolean" }, "summary": text });
            tools.push(tool(
                "Conclude",
                "End the session with its verdict and the reasons.",
                input,
                &["success", "summary"],
            ));
        }
        tools.extend(is_review.then(review::diff_tool));
        tools
    }

    async fn handle(&self, call: &ToolUse) -> Result<ToolOutcome, String> {
        let member = &self.review.run.start.roster[self.seat.0];
        match call.name.as_str() {
            "Diff" => return self.review.diff(member, call).map(ToolOutcome::Reply),
            "RollCall" => return Ok(ToolOutcome::Reply(roll_call(&self.session.borrow()))),
            "Conclude" => {
                let mut conclusion = conclude(&self.session.borrow(), read_input(call)?)?;
                conclusion.call = Some(call.id.clone());
                return Ok(ToolOutcome::Effect(Event::Conclusion(conclusion)));
            }
            _ => {}
        }
        let is_participants_answer = call.name == "Answer" && self.seat != Seat::LEAD;
        let conversation = &member.name.as_str().into();
        let answer = AnswerCall { member, conversation, call, part: None };
        let mut message = match self.message(call) {
            Err(why) if is_participants_answer => return self.review.refuse(answer, why).await,
            message => message?,
        };
        message.call = Some(call.id.clone());
        if is_participants_answer {
            match self.review.file_on_bus(answer, message.verdict.is_some()).await {
                Filed::SentBack(event) => return Ok(ToolOutcome::Effect(Event::SentBack(event))),
                Filed::Accepted(filing) if filing == Filing::default() => {}
                Filed::Accepted(filing) => message.filing = Some(Box::new(filing)),
            }
        }
        Ok(ToolOutcome::Effect(Event::Message(message)))
    }

    fn result_of(&self, effect: &Record) -> Option<String> {
        let message = match &effect.event {
            Event::Message(message) => message,
            Event::SentBack(answer) => return Some(answer.reason.clone()),
            _ => return Some("Session concluded.".to_owned()),
        };
        match message.kind {
            MessageKind::Ask => {
                let session = self.session.borrow();
                let asks = session.delivered.iter().filter(|ask| ask.message == effect.seq);
                let ids: Vec<_> = asks.map(|ask| ask.ask_id).collect();
                (!ids.is_empty()).then(|| json!({ "askIds": ids }).to_string())
            }
            MessageKind::Answer => Some("Answered.".to_owned()),
            _ => Some("Announced to everyone.".to_owned()),
        }
    }

    fn is_finished(&self) -> bool {
        let session = self.session.borrow();
        self.has_concluded(&session) || session.bus.has_yielded(self.seat)
    }
}

impl BusTools<'_> {
    /// Only the lead sees the conclusion within its round, so that no result depends on timing.
    fn has_concluded(&self, session: &FacilitateState) -> bool {
        self.seat == Seat::LEAD && session.conclusion.is_some()
    }

    /// What a call to Ask, Answer or Announce puts on the bus.
    fn message(&self, call: &ToolUse) -> Result<Message, String> {
        let session = &self.session.borrow();
        let message = match call.name.as_str() {
            _ if self.has_concluded(session) => Err("The session has concluded.".to_owned()),
            "Ask" => self.ask(session, read_input(call)?),
            "Answer" => self.answer(session, read_input(call)?),
            _ => {
                let AnnounceInput { message } = read_input(call)?;
                Ok(session.message(self.seat, MessageKind::Announce, message))
            }
        }?;
        check_length(&message.text).map(|()| message)
    }

    fn ask(&self, session: &FacilitateState, input: AskInput) -> Result<Message, String> {
        let names = input.to.map(Texts::into_list).unwrap_or_default();
        let names = names
            .iter()
            .flat_map(|names| names.split(','))
            .map(|name| name.trim().trim_start_matches('@'))
            .filter(|name| !name.is_empty());
        let mut seats =
            names.map(|name| find_seat(session, name)).collect::<Result<Vec<_>, _>>()?;
        if seats.is_empty() {
            seats = if self.seat == Seat::LEAD {
                session.applicable().map(|(seat, _)| seat).collect()
            } else {
                vec![Seat::LEAD]
            };
        }
        if seats.is_empty() || seats.contains(&self.seat) {
            return Err("An Ask must go to someone other than you.".to_owned());
        }
        seats.sort();
        seats.dedup();
        let mut message = session.message(self.seat, MessageKind::Ask, input.question);
        message.to = seats.into_iter().map(|seat| session.name(seat).clone()).collect();
        Ok(message)
    }

    fn answer(&self, session: &FacilitateState, input: AnswerInput) -> Result<Message, String> {
        let verdict = read_verdict(input.verdict.as_deref())?;
        let owed: Vec<&OpenAsk> = session.bus.owed_by(self.seat).collect();
        let refusal = |problem: &str| {
            let asks =
                owed.iter().map(|ask| format!("{} (from {})", ask.id.0, session.name(ask.from)));
            let open = if owed.is_empty() {
                "none".to_owned()
            } else {
                asks.collect::<Vec<_>>().join(", ")
            };
            format!("{problem} Open: {open}.")
        };
        let mut message = match (input.ask_id, owed.as_slice()) {
            (None, []) => session.message(self.seat, MessageKind::Announce, input.message),
            (None, [ask]) => session.answer(self.seat, ask, input.message),
            (None, _) => return Err(refusal("Several questions are open, so set askId.")),
            (Some(id), _) => match owed.iter().find(|ask| Some(ask.id.0) == read_ask_id(&id)) {
                Some(ask) => session.answer(self.seat, ask, input.message),
                // A no-go still counts when its question has been answered already.
                None if owed.is_empty() && verdict == Some(Verdict::NoGo) => {
                    session.message(self.seat, MessageKind::Announce, input.message)
                }
                None => {
                    return Err(refusal(&format!("askId {id} is not an open question to you.")));
                }
            },
        };
        // A go that nobody asked for is no vote, and must not read like one.
        message.verdict = verdict
            .filter(|verdict| message.kind == MessageKind::Answer || *verdict == Verdict::NoGo);
        Ok(message)
    }
}

pub(super) fn check_length(text: &str) -> Result<(), String> {
    match text.len() {
        _ if text.trim().is_empty() => Err("The message is empty.".to_owned()),
        ..=MAX_MESSAGE_BYTES => Ok(()),
        length => Err(format!(
            "The message has {length} bytes, and the limit is {MAX_MESSAGE_BYTES}. Shorten it."
        )),
    }
}

fn conclude(session: &FacilitateState, input: ConcludeInput) -> Result<Conclusion, String> {
    let success =
        match (input.success, input.verdict.map(|verdict| verdict == ConcludeVerdict::Success)) {
            (Some(success), Some(verdict)) if success != verdict => {
                return Err("`success` and `verdict` disagree.".to_owned());
            }
            (Some(success), _) | (None, Some(success)) => success,
            (None, None) => return Err("Set `success` to true or false.".to_owned()),
        };
    // A long summary is cut and not refused, since a failure must always be accepted.
    let mut summary = input.summary.unwrap_or_default();
    summary.truncate(summary.floor_char_boundary(MAX_MESSAGE_BYTES));
    if success {
        if session.conclusion.is_some() {
            return Err("The session has concluded.".to_owned());
        }
        if session.bus.is_waiting(Seat::LEAD) {
            return Err(
                "Success is refused while your Asks are open. Wait for the answers.".to_owned()
            );
        }
        if let Some(unmet) = session.votes.unmet(Expired::Counted) {
            return Err(format!(
                "Success is refused: it needs a go from each required participant, and {unmet}. \
                 Ask them, or conclude with failure."
            ));
        }
        if summary.trim().is_empty() {
            return Err("Say in `summary` what the success rests on.".to_owned());
        }
    }
    Ok(Conclusion::new(session.name(Seat::LEAD).clone(), success, summary))
}

fn find_seat(session: &FacilitateState, name: &str) -> Result<Seat, String> {
    let roster = session.seated();
    let names = || roster.iter().map(|member| member.name.as_str());
    let by_name = names().position(|known| known == name).map(Seat);
    let by_profile = roster.first().filter(|lead| lead.profile == name).map(|_| Seat::LEAD);
    by_name.or(by_profile).ok_or_else(|| {
        let guess =
            nearest(name, names()).map(|name| format!(" Did you mean {name}?")).unwrap_or_default();
        format!(
            "Nobody is named {name:?}.{guess} The roster: {}.",
            names().collect::<Vec<_>>().join(", ")
        )
    })
}

fn roll_call(session: &FacilitateState) -> String {
    let debts = session.debts();
    session.seated().iter().map(prompts::introduce).chain(debts).collect::<Vec<_>>().join("\n")
}

pub(super) fn read_verdict(written: Option<&str>) -> Result<Option<Verdict>, String> {
    let letters: String =
        written.unwrap_or_default().chars().filter(|c| !matches!(c, '-' | '_' | ' ')).collect();
    match letters.to_lowercase().as_str() {
        "" => Ok(None),
        "go" => Ok(Some(Verdict::Go)),
        "nogo" => Ok(Some(Verdict::NoGo)),
        _ => Err("`verdict` must be go or no-go.".to_owned()),
    }
}
