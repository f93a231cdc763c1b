//! Decide: its schema, and the rules that a call must keep.

use convene_trace::event::{
    Action, AgentName, Assignment, Decide, Event, TaskId, ToolSpec, ToolUse,
};
use serde::Deserialize;
use serde_json::json;

use super::state::LoopState;
use crate::participant::{Texts, read_input, tool};

// In bytes. These bound every later prompt, however long the run.
const PLAN: usize = 8_000;
const TODOS: usize = 6_000;
const HANDOFF: usize = 4_000;
const REASON: usize = 4_000;
const TASK: usize = 8_000;

#[derive(Deserialize)]
struct DecideInput {
    action: Action,
    reason: String,
    task: Option<TaskInput>,
    success: Option<bool>,
    plan: Option<String>,
    todos: Option<Texts>,
    handoff: Option<String>,
}

#[derive(Deserialize)]
struct TaskInput {
    title: String,
    detail: Option<String>,
    acceptance: Texts,
}

pub(super) fn decide_tool() -> ToolSpec {
    let text = |about: String| json!({ "type": "string", "description": about });
    let texts = |about: &str| json!({ "type": "array", "items": { "type": "string" }, "description": about });
    let task = json!({
        "type": "object",
        "description": "Needed for assign. For fix, give it only to change the task",
        "properties": {
            "title": { "type": "string" },
            "detail": { "type": "string" },
            "acceptance": texts("Criteria that someone else can check"),
        },
        "required": ["title", "acceptance"],
    });
    let input = json!({
        "action": { "type": "string", "enum": ["assign", "fix", "ask_human", "stop"] },
        "reason": text("Why. For fix, what to mend; for ask_human, the question; for stop, the \
         result".to_owned()),
        "task": task,
        "success": { "type": "boolean", "description": "Needed for stop: whether the directive is \
         met" },
        "plan": text(format!("Replaces the plan. At most {PLAN} bytes")),
        "todos": texts(&format!("Replaces the todo list. At most {TODOS} bytes")),
        "handoff": text(format!("Replaces your note to your next self. At most {HANDOFF} bytes")),
    });
    tool("Decide", "Decide what happens next. This ends your turn.", input, &["action", "reason"])
}

pub(super) fn read_decision(
    call: &ToolUse,
    manager: &AgentName,
    state: &LoopState,
) -> Result<Event, String> {
    if state.cycle.decision.is_some() {
        return Err("You have decided already.".to_owned());
    }
    let input: DecideInput = read_input(call)?;
    let mut decision = Decide::new(manager.clone(), input.action, filled("reason", input.reason)?);
    match (input.action, input.success) {
        (Action::Assign | Action::Fix, _) => {
            decision.task = Some(read_task(input.action, input.task, state)?)
        }
        (Action::Stop, None) => return Err("To stop, set `success` to true or false.".to_owned()),
        (Action::Stop, Some(success)) => match state.why_no_success() {
            Some(reason) if success => {
                return Err(format!(
                    "Success is refused while {reason}. Order a fix, ask the person, or stop \
                     with success false."
                ));
            }
            _ => decision.success = Some(success),
        },
        _ => {}
    }
    decision.plan = input.plan;
    decision.todos = input.todos.map(Texts::into_list);
    decision.handoff = input.handoff;
    decision.call = Some(call.id.clone());
    within("reason", REASON, [&decision.reason])?;
    within("plan", PLAN, &decision.plan)?;
    within("todos", TODOS, decision.todos.iter().flatten())?;
    within("handoff", HANDOFF, &decision.handoff)?;
    Ok(Event::Decide(decision))
}

fn read_task(
    action: Action,
    input: Option<TaskInput>,
    state: &LoopState,
) -> Result<Assignment, String> {
    let last = state.done.as_ref().map(|done| &done.task);
    let input = match (action, input, last) {
        (Action::Fix, _, None) => return Err("There is no task to fix yet. Use assign.".to_owned()),
        (Action::Fix, None, Some(last)) => return Ok(last.clone()),
        (_, None, _) => {
            return Err("To assign, give `task` with its title and acceptance criteria.".to_owned());
        }
        (_, Some(input), _) => input,
    };
    // A failing task that is assigned anew is still that task, and its failures still count.
    let same = last.filter(|last| {
        action == Action::Fix || (state.failed_reviews > 0 && last.title == input.title)
    });
    let id = same.map_or_else(
        || TaskId::from((state.tasks_assigned + 1).to_string()),
        |same| same.id.clone(),
    );
    let mut task =
        Assignment::new(id, filled("task.title", input.title)?, input.acceptance.into_list());
    task.detail = input.detail.unwrap_or_default();
    if task.acceptance.is_empty() {
        return Err("`task.acceptance` is empty. Say when the task counts as done.".to_owned());
    }
    within("task", TASK, [&task.title, &task.detail].into_iter().chain(&task.acceptance))?;
    Ok(task)
}

fn filled(field: &str, text: String) -> Result<String, String> {
    if text.trim().is_empty() { Err(format!("`{field}` is empty.")) } else { Ok(text) }
}

fn within<'a>(
    what: &str,
    limit: usize,
    texts: impl IntoIterator<Item = &'a String>,
) -> Result<(), String> {
    match texts.into_iter().map(String::len).sum::<usize>() {
        size if size > limit => {
            Err(format!("Shorten {what}: it has {size} bytes, and the limit is {limit}."))
        }
        _ => Ok(()),
    }
}
