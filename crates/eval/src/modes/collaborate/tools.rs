//! A planner's tools: Propose, Vote, Ask and Answer.

use async_trait::async_trait;
use convene_trace::event::{
    AgentName, AskId, ConversationId, Event, Message, MessageKind, Plan, PlanVote, ToolSpec,
    ToolUse,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{PlanContext, PlanState, planning_state::PlanningState, proposal};
use crate::{
    modes::read_ask_id,
    participant::{ModeTools, ToolOutcome, read_input, tool},
    tasks::{graph::Draft, has_first_prompts},
};

/// Kept small, since each version goes to every planner, and the last to every task's owner.
const LONGEST_INPUT: usize = 256 * 1024;
const TOOLS: [&str; 4] = ["Propose", "Vote", "Ask", "Answer"];

pub(super) struct PlanningTools<'a> {
    pub(super) context: PlanContext<'a>,
    pub(super) seat: usize,
    pub(super) conversation: ConversationId,
}

#[derive(Deserialize)]
struct Proposal {
    plan: String,
    tasks: Option<Vec<Draft>>,
}

#[derive(Deserialize)]
struct Ballot {
    version: u32,
    agree: bool,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Question {
    question: String,
    to: Option<String>,
}

#[derive(Deserialize)]
struct Answer {
    message: String,
    #[serde(rename = "askId", alias = "ask_id")]
    ask_id: Option<Value>,
}

#[async_trait(?Send)]
impl ModeTools for PlanningTools<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        let text = json!({ "type": "string" });
        let mut task = json!({
            "type": "object",
            "properties": {
                "id": text,
                "title": text,
                "detail": { "type": "string", "description": "All that its owner needs to do it \
                 alone" },
                "owner": text,
                "depends_on": { "type": "array", "items": text },
            },
            "required": ["id", "title"],
        });
        if !has_first_prompts(&self.context.run.start) {
            task["properties"]["reviews"] = json!({
                "type": "array", "items": text,
                "description": "Makes this a review of those tasks. Its owner changes nothing, \
                    gets their diffs before a person does, and can send them back",
            });
        }
        let proposal = json!({ "plan": text, "tasks": { "type": "array", "items": task } });
        let ballot = json!({
            "version": { "type": "integer" }, "agree": { "type": "boolean" }, "reason": text,
        });
        let to =
            json!({ "type": "string", "description": "A planner's name. Default: all of them" });
        vec![
            tool(
                "Propose",
                "Replace the whole plan with a new version, which counts as your vote for it.",
                proposal,
                &["plan", "tasks"],
            ),
            tool("Vote", "Vote on the current version of the plan.", ballot, &["version", "agree"]),
            tool(
                "Ask",
                "Ask a planner, who then speaks next.",
                json!({ "question": text, "to": to }),
                &["question"],
            ),
            tool(
                "Answer",
                "Answer an [ask#N].",
                json!({ "message": text, "askId": { "type": "integer" } }),
                &["message"],
            ),
        ]
    }

    async fn handle(&self, call: &ToolUse) -> Result<ToolOutcome, String> {
        if call.input.to_string().len() > LONGEST_INPUT {
            return Err(format!("This is longer than {LONGEST_INPUT} bytes. Shorten it."));
        }
        let id = Some(call.id.clone());
        self.context.read(|state| {
            let mut message = match call.name.as_str() {
                "Propose" => {
                    let mut plan = self.propose(state, read_input(call)?)?;
                    plan.call = id;
                    return Ok(ToolOutcome::Effect(Event::Plan(plan)));
                }
                "Vote" => {
                    let mut vote = self.vote(state, read_input(call)?)?;
                    vote.call = id;
                    return Ok(ToolOutcome::Effect(Event::PlanVote(vote)));
                }
                "Ask" => self.ask(&state.planning, read_input(call)?)?,
                _ => self.answer(&state.planning, read_input(call)?)?,
            };
            if message.text.trim().is_empty() {
                return Err("The message is empty.".to_owned());
            }
            message.call = id;
            Ok(ToolOutcome::Effect(Event::Message(message)))
        })
    }

    /// A turn ends with its first action, or when one tool has been refused twice.
    fn is_finished(&self) -> bool {
        let run_state = self.context.run.state();
        let refusals = |tool| {
            run_state
                .conversation(self.conversation.as_str())
                .map_or(0, |conversation| conversation.failed_calls(tool))
        };
        TOOLS.into_iter().any(|tool| refusals(tool) > 1)
            || self
                .context
                .read(|state| state.planning.turn.as_ref().is_none_or(|turn| turn.has_acted))
    }
}

impl PlanningTools<'_> {
    fn propose(&self, state: &PlanState, proposal: Proposal) -> Result<Plan, String> {
        let roster = &state.start.roster;
        let drafts = proposal.tasks.unwrap_or_default();
        if drafts.is_empty() && proposal.plan.trim().is_empty() {
            return Err("The plan is empty.".to_owned());
        }
        let tasks = proposal::tasks(drafts, roster)
            .map_err(|flaw| format!("The plan was not saved: {flaw}"))?;
        let version = state.plans.last().map_or(1, |plan| plan.version.saturating_add(1));
        let mut plan = Plan::new(version, proposal.plan.trim().to_owned(), tasks);
        plan.author = Some(state.planning.planners[self.seat].name.clone());
        Ok(plan)
    }

    fn vote(&self, state: &PlanState, ballot: Ballot) -> Result<PlanVote, String> {
        let current =
            state.plans.last().ok_or("There is no plan to vote on yet. Propose one.")?.version;
        if ballot.version != current {
            return Err(format!(
                "Version {} is not the current one, which is {current}.",
                ballot.version
            ));
        }
        let mut vote =
            PlanVote::new(state.planning.planners[self.seat].name.clone(), current, ballot.agree);
        vote.reason = ballot.reason.unwrap_or_default();
        Ok(vote)
    }

    fn answer(
        &self,
        planning: &PlanningState,
        Answer { message, ask_id }: Answer,
    ) -> Result<Message, String> {
        let speaker = &planning.planners[self.seat].name;
        let Some(written) = ask_id else { return Ok(reply(planning, speaker, message)) };
        let owed = || planning.open_asks.owed_by(speaker);
        if let Some((id, ask)) = owed().find(|(id, _)| Some(id.0) == read_ask_id(&written)) {
            return Ok(answer(speaker, id, &ask.from, message));
        }
        let open: Vec<_> = owed().map(|(id, ask)| format!("{id} (from {})", ask.from)).collect();
        let open = if open.is_empty() { "none".to_owned() } else { open.join(", ") };
        Err(format!("askId {written} is not an open question to you. Open: {open}."))
    }

    fn ask(
        &self,
        planning: &PlanningState,
        Question { question, to }: Question,
    ) -> Result<Message, String> {
        let asker = &planning.planners[self.seat].name;
        let others: Vec<_> = planning
            .planners
            .iter()
            .map(|planner| planner.name.as_str())
            .filter(|name| *name != asker.as_str())
            .collect();
        let to = to.unwrap_or_default();
        let named: Vec<_> = to
            .split(',')
            .map(|name| name.trim().trim_start_matches('@'))
            .filter(|name| !name.is_empty())
            .collect();
        if others.is_empty() {
            return Err("You are the only planner.".to_owned());
        }
        if let Some(unknown) = named.iter().find(|name| !others.contains(name)) {
            return Err(format!(
                "You cannot ask {unknown:?}. The other planners: {}.",
                others.join(", ")
            ));
        }
        let mut message = Message::new(asker.clone(), MessageKind::Ask, question);
        message.to = others
            .into_iter()
            .filter(|name| named.is_empty() || named.contains(name))
            .map(Into::into)
            .collect();
        Ok(message)
    }
}

/// What the speaker said in plain words, which the others are yet to hear.
pub(super) fn last_words(planning: &PlanningState) -> Option<Message> {
    let turn = planning.turn.as_ref().filter(|turn| !turn.words.trim().is_empty())?;
    Some(reply(planning, &planning.planners[turn.seat].name, turn.words.clone()))
}

/// Text that names no Ask answers the oldest one, or is an announcement if none is open.
fn reply(planning: &PlanningState, speaker: &AgentName, text: String) -> Message {
    match planning.open_asks.owed_by(speaker).next() {
        Some((id, ask)) => answer(speaker, id, &ask.from, text),
        None => Message::new(speaker.clone(), MessageKind::Announce, text),
    }
}

fn answer(speaker: &AgentName, id: AskId, asker: &AgentName, text: String) -> Message {
    let mut message = Message::new(speaker.clone(), MessageKind::Answer, text);
    message.to = vec![asker.clone()];
    message.ask_id = Some(id);
    message
}
