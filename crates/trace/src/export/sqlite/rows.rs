//! The rows that each event becomes.

use std::{collections::HashMap, path::Path};

use rusqlite::{Connection, Result, params_from_iter, types::Value as Cell};
use serde_json::{Value, json};

use crate::{
    event::{Block, Decide, Event, GateId, GateKind, Message, Outcome, Plan, Review, TaskId, User},
    query::Overview,
    read::Line,
};

/// Writes one run. Rows are given as JSON objects, so that names and enums read as in a trace.
pub(super) struct Rows<'a> {
    connection: &'a Connection,
    run: i64,
    cycle: Option<u32>,
    plan: Option<u32>,
    open_gates: HashMap<GateId, (GateKind, Option<TaskId>)>,
}

impl<'a> Rows<'a> {
    pub(super) fn begin(connection: &'a Connection, file: &Path) -> Result<Self> {
        connection.execute("INSERT INTO runs (file) VALUES (?)", [file.to_string_lossy()])?;
        let run = connection.last_insert_rowid();
        Ok(Self { connection, run, cycle: None, plan: None, open_gates: HashMap::new() })
    }

    pub(super) fn add(&mut self, line: &Line) -> Result<()> {
        match &line.event {
            Event::Assistant(reply) => {
                for block in &reply.message.content {
                    let Block::ToolUse(call) = block else { continue };
                    let row = json!({
                        "agent": line.source, "conversation": reply.session_id, "call_id": call.id,
                        "tool": call.name, "input": call.input.to_string(),
                    });
                    self.insert("tool_calls", line, row)?;
                }
                Ok(())
            }
            Event::User(user) => self.results(line, user),
            Event::Denial(it) if line.is_rebuilt() => {
                let call = json!([it.call, it.agent]);
                self.update(
                    "tool_calls",
                    json!({"denied": true}),
                    "call_id = ? AND agent = ?",
                    call,
                )
            }
            Event::Message(message) => self.message(line, message),
            Event::Delivery(delivery) => delivery.asks.iter().try_for_each(|ask| {
                let which = "seq = ? AND recipient = ? AND kind = 'ask'";
                let set = json!({"ask_id": ask.ask_id});
                self.update("messages", set, which, json!([ask.message, ask.to]))
            }),
            Event::Tell(it) => {
                self.insert("messages", line, json!({"kind": it.kind, "text": it.text}))
            }
            Event::Conclusion(it) => {
                let choice = if it.success { Outcome::Success } else { Outcome::Failure };
                let row = json!({
                    "kind": "conclusion", "actor": it.agent, "choice": choice, "reason": it.summary,
                });
                self.insert("decisions", line, row)
            }
            _ => self.work(line),
        }
    }

    fn work(&mut self, line: &Line) -> Result<()> {
        match &line.event {
            Event::Cycle(cycle) => self.cycle = Some(cycle.number),
            Event::Gate(gate) => {
                _ = self.open_gates.insert(gate.id, (gate.kind, gate.task.clone()))
            }
            Event::Decision(it) => {
                let (kind, task) = self.open_gates.remove(&it.gate).unzip();
                let row = json!({
                    "kind": "gate", "actor": it.by, "subject": kind, "task": task,
                    "choice": it.choice, "reason": it.feedback,
                });
                self.insert("decisions", line, row)?;
            }
            Event::Plan(plan) => self.plan(line, plan)?,
            Event::PlanVote(it) => {
                let row = json!({
                    "kind": "plan_vote", "actor": it.agent, "subject": it.version,
                    "choice": if it.agree { "agree" } else { "object" }, "reason": it.reason,
                });
                self.insert("decisions", line, row)?;
            }
            Event::Task(it) => {
                let set = json!({"state": it.state, "owner": it.owner});
                self.update("tasks", set, "task = ? AND version = ?", json!([it.task, self.plan]))?;
                if it.forced {
                    let row = json!({
                        "kind": "forced", "actor": "command", "task": it.task, "choice": it.state,
                        "reason": it.reason,
                    });
                    self.insert("decisions", line, row)?;
                }
            }
            Event::Report(it) => {
                let row = json!({
                    "cycle": self.cycle, "agent": it.agent, "task": it.task, "status": it.status,
                    "summary": it.summary, "files_changed": it.files_changed, "tests": it.tests,
                    "known_issues": it.known_issues,
                });
                self.insert("reports", line, row)?;
            }
            Event::Decide(decide) => self.decide(line, decide)?,
            Event::Review(review) => self.review(line, review)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn finish(self, overview: &Overview, digest: &str) -> Result<()> {
        for agent in overview.agents() {
            let spend = agent.spend();
            let row = json!({
                "run": self.run, "name": agent.name(), "model": agent.model(), "turns": spend.turns,
                "input_tokens": spend.usage.prompt_tokens(),
                "output_tokens": spend.usage.output_tokens, "cost_usd": spend.cost_usd,
            });
            self.insert_row("agents", row)?;
        }
        let (start, spend) = (overview.start(), overview.spend());
        let (started, ended) = overview.span().unzip();
        let (columns, values) = split(json!({
            "name": start.map(|it| &it.run), "mode": start.map(|it| it.mode),
            "task": start.map(|it| &it.task),
            "revision": start.and_then(|it| it.revision.as_ref()).map(|it| &it.commit),
            "outcome": overview.outcome_name(), "success": overview.is_success(),
            "summary": overview.last_words(), "started": started, "ended": ended,
            "turns": spend.turns, "input_tokens": spend.usage.prompt_tokens(),
            "output_tokens": spend.usage.output_tokens, "cost_usd": spend.cost_usd,
            "lower_bound": overview.is_lower_bound(),
            "skipped_lines": overview.skipped().count(), "events": overview.events(),
            "digest": digest,
        }));
        let sql = format!("UPDATE runs SET {} = ? WHERE id = ?", columns.join(" = ?, "));
        self.execute(&sql, values.into_iter().chain([self.run.into()]))
    }

    fn results(&self, line: &Line, user: &User) -> Result<()> {
        for block in &user.message.content {
            let Block::ToolResult(it) = block else { continue };
            let set = json!({
                "result_seq": line.seq, "result": it.content, "is_error": it.is_error,
                "denied": it.denied,
            });
            let which =
                "call_id = ? AND result_seq IS NULL AND agent = ? AND conversation IN (?, '')";
            let call = json!([it.tool_use_id, line.source, user.session_id]);
            self.update("tool_calls", set, which, call)?;
        }
        Ok(())
    }

    fn message(&self, line: &Line, it: &Message) -> Result<()> {
        let nobody = it.to.is_empty().then_some(None);
        it.to.iter().map(Some).chain(nobody).try_for_each(|recipient| {
            let row = json!({
                "kind": it.kind, "sender": it.from, "recipient": recipient, "ask_id": it.ask_id,
                "verdict": it.verdict, "stand_in": it.stand_in, "text": it.text,
            });
            self.insert("messages", line, row)
        })
    }

    fn plan(&mut self, line: &Line, plan: &Plan) -> Result<()> {
        self.plan = Some(plan.version);
        let row = json!({"version": plan.version, "author": plan.author, "text": plan.text});
        self.insert("plans", line, row)?;
        plan.tasks.iter().try_for_each(|it| {
            let row = json!({
                "version": plan.version, "task": it.id, "title": it.title, "detail": it.detail,
                "owner": it.owner, "depends_on": it.depends_on,
            });
            self.insert("tasks", line, row)
        })
    }

    fn decide(&self, line: &Line, it: &Decide) -> Result<()> {
        let cycle = self.cycle;
        let row = json!({
            "kind": "manager", "actor": it.agent, "subject": it.task.as_ref().map(|task| &task.title),
            "task": it.task.as_ref().map(|task| &task.id), "choice": it.action, "reason": it.reason,
        });
        self.insert("decisions", line, row)?;
        if let Some(task) = &it.task {
            let row = json!({
                "cycle": cycle, "task": task.id, "title": task.title, "detail": task.detail,
                "acceptance": task.acceptance,
            });
            self.insert("tasks", line, row)?;
        }
        if let Some(plan) = &it.plan {
            self.insert("plans", line, json!({"cycle": cycle, "author": it.agent, "text": plan}))?;
        }
        it.todos.iter().flatten().zip(1u64..).try_for_each(|(text, position)| {
            self.insert("todos", line, json!({"cycle": cycle, "position": position, "text": text}))
        })
    }

    fn review(&self, line: &Line, it: &Review) -> Result<()> {
        let row = json!({
            "cycle": self.cycle, "agent": it.agent, "task": it.task, "result": it.result,
            "summary": it.summary,
        });
        self.insert("reviews", line, row)?;
        it.findings.iter().try_for_each(|it| {
            let row = json!({
                "kind": it.kind, "severity": it.severity, "description": it.description,
                "evidence": it.evidence,
            });
            self.insert("findings", line, row)
        })
    }

    fn insert(&self, table: &str, line: &Line, mut row: Value) -> Result<()> {
        row["run"] = self.run.into();
        row["seq"] = json!(line.seq);
        row["time"] = json!(line.time);
        self.insert_row(table, row)
    }

    fn insert_row(&self, table: &str, row: Value) -> Result<()> {
        let (columns, values) = split(row);
        let marks = vec!["?"; columns.len()].join(", ");
        self.execute(
            &format!("INSERT INTO {table} ({}) VALUES ({marks})", columns.join(", ")),
            values,
        )
    }

    /// Sets columns of this run's rows for which `which` holds, with `arguments` for its marks.
    fn update(&self, table: &str, set: Value, which: &str, arguments: Value) -> Result<()> {
        let (columns, mut values) = split(set);
        values.push(self.run.into());
        values.extend(arguments.as_array().into_iter().flatten().cloned());
        let columns = columns.join(" = ?, ");
        self.execute(&format!("UPDATE {table} SET {columns} = ? WHERE run = ? AND {which}"), values)
    }

    /// Only this file's own names reach `sql`: all that a trace says is bound as a value.
    fn execute(&self, sql: &str, values: impl IntoIterator<Item = Value>) -> Result<()> {
        let cells = params_from_iter(values.into_iter().map(cell));
        self.connection.prepare_cached(sql)?.execute(cells).map(drop)
    }
}

fn split(row: Value) -> (Vec<String>, Vec<Value>) {
    match row {
        Value::Object(columns) => columns.into_iter().unzip(),
        _ => Default::default(),
    }
}

fn cell(value: Value) -> Cell {
    match value {
        Value::Null => Cell::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Cell::from),
        Value::String(text) => text.into(),
        list => list.to_string().into(),
    }
}
