//! A planner's tools: Propose, Vote, Ask and Answer.

use async_trait::async_trait;
use convene_trace::event::{
    ConversationId, Event, Message, MessageKind, Plan, PlanVote, ToolSpec, ToolUse,
};
use serde::Deserialize;
use serde_json::json;

use super::{Course, Stage, proposal, table::Table};
use crate::{
    participant::{ModeTools, ToolOutcome, read_input, tool},
    tasks::graph::Draft,
};

/// Every planner is sent every version, and every task's owner the last.
const LONGEST_INPUT: usize = 256 * 1024;
const TOOLS: [&str; 4] = ["Propose", "Vote", "Ask", "Answer"];

pub(super) struct PlanningTools<'a> {
    pub(super) stage: Stage<'a>,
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
    ask_id: Option<u64>,
}

#[async_trait(?Send)]
impl ModeTools for PlanningTools<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        let text = json!({ "type": "string" });
        let task = json!({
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
        self.stage.look(|course| {
            let mut message = match call.name.as_str() {
                "Propose" => {
                    let mut plan = self.propose(course, read_input(call)?)?;
                    plan.call = id;
                    return Ok(ToolOutcome::Effect(Event::Plan(plan)));
                }
                "Vote" => {
                    let mut vote = self.vote(course, read_input(call)?)?;
                    vote.call = id;
                    return Ok(ToolOutcome::Effect(Event::PlanVote(vote)));
                }
                "Ask" => self.ask(&course.table, read_input(call)?)?,
                _ => {
                    let Answer { message, ask_id } = read_input(call)?;
                    say(&course.table, self.seat, message, ask_id)
                }
            };
            if message.text.trim().is_empty() {
                return Err("The message is empty.".to_owned());
            }
            message.call = id;
            Ok(ToolOutcome::Effect(Event::Message(message)))
        })
    }

    /// A call that is refused may be made again once.
    fn is_finished(&self) -> bool {
        let state = self.stage.run.state();
        let refusals = |tool| {
            state.conversation(self.conversation.as_str()).map_or(0, |it| it.failed_calls(tool))
        };
        TOOLS.into_iter().any(|tool| refusals(tool) > 1)
            || self
                .stage
                .look(|course| course.table.turn.as_ref().is_none_or(|turn| turn.has_acted))
    }
}

impl PlanningTools<'_> {
    fn propose(&self, course: &Course, proposal: Proposal) -> Result<Plan, String> {
        let roster = &course.start.roster;
        let drafts = proposal.tasks.unwrap_or_default();
        if drafts.is_empty() && proposal.plan.trim().is_empty() {
            return Err("The plan is empty.".to_owned());
        }
        let tasks = proposal::tasks(drafts, roster)
            .map_err(|flaw| format!("The plan was not saved: {flaw}"))?;
        let version = course.plans.last().map_or(1, |plan| plan.version.saturating_add(1));
        let mut plan = Plan::new(version, proposal.plan.trim().to_owned(), tasks);
        plan.author = Some(course.table.planners[self.seat].name.clone());
        Ok(plan)
    }

    fn vote(&self, course: &Course, ballot: Ballot) -> Result<PlanVote, String> {
        let current =
            course.plans.last().ok_or("There is no plan to vote on yet. Propose one.")?.version;
        if ballot.version != current {
            return Err(format!(
                "Version {} is not the current one, which is {current}.",
                ballot.version
            ));
        }
        let mut vote =
            PlanVote::new(course.table.planners[self.seat].name.clone(), current, ballot.agree);
        vote.reason = ballot.reason.unwrap_or_default();
        Ok(vote)
    }

    fn ask(&self, table: &Table, Question { question, to }: Question) -> Result<Message, String> {
        let asker = &table.planners[self.seat].name;
        let others: Vec<_> = table
            .planners
            .iter()
            .map(|it| it.name.as_str())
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
pub(super) fn last_words(table: &Table) -> Option<Message> {
    let turn = table.turn.as_ref().filter(|turn| !turn.words.trim().is_empty())?;
    Some(say(table, turn.seat, turn.words.clone(), None))
}

/// The answer to the Ask that is named, or else to the oldest, or else a word to all.
fn say(table: &Table, seat: usize, text: String, ask_id: Option<u64>) -> Message {
    let planner = &table.planners[seat];
    let named = planner.owes.iter().find(|ask| Some(ask.ask_id.0) == ask_id);
    let Some(ask) = named.or(planner.owes.first()) else {
        return Message::new(planner.name.clone(), MessageKind::Announce, text);
    };
    let mut message = Message::new(planner.name.clone(), MessageKind::Answer, text);
    message.to = vec![ask.from.clone()];
    message.ask_id = Some(ask.ask_id);
    message
}
