//! The rows that each event becomes.

use std::path::Path;

use rusqlite::{Connection, Result, params_from_iter, types::Value as Cell};
use serde_json::{Value, json};

use crate::{
    event::{Block, Decide, Event, Message, Mode, Outcome, Plan, Review, SessionStart, User},
    query::Overview,
    read::Line,
    state::{OpenCalls, OpenGates, Voter, Votes},
};

/// Writes one run. Rows are given as JSON objects, so that names and enums read as in a trace.
pub(super) struct Rows<'a> {
    connection: &'a Connection,
    run: i64,
    cycle: Option<u32>,
    plan: Option<u32>,
    open_gates: OpenGates,
    votes: Votes,
    /// Each has its `rowid` in `tool_calls`.
    open_calls: OpenCalls<i64>,
}

impl<'a> Rows<'a> {
    pub(super) fn begin(connection: &'a Connection, file: &Path) -> Result<Self> {
        connection.execute("INSERT INTO runs (file) VALUES (?)", [file.to_string_lossy()])?;
        let run = connection.last_insert_rowid();
        let (open_gates, open_calls, votes) = Default::default();
        Ok(Self { connection, run, cycle: None, plan: None, open_gates, open_calls, votes })
    }

    pub(super) fn add(&mut self, line: &Line) -> Result<()> {
        self.votes.apply(&line.source, line.seq, &line.event);
        let decided_gate = self.open_gates.apply(line.seq, &line.event);
        match &line.event {
            Event::Assistant(reply) => {
                for block in &reply.message.content {
                    let Block::ToolUse(call) = block else { continue };
                    let row = json!({
                        "agent": line.source, "conversation": reply.session_id, "call_id": call.id,
                        "tool": call.name, "input": call.input.to_string(),
                    });
                    self.insert("tool_calls", line, row)?;
                    self.open_calls.open(line, call, self.connection.last_insert_rowid());
                }
            }
            Event::User(user) => self.results(line, user)?,
            Event::Denial(denial) if line.is_rebuilt() => {
                let (set, call) = (json!({"denied": true}), json!([denial.call, denial.agent]));
                self.update("tool_calls", set, "call_id = ? AND agent = ?", call)?;
            }
            Event::Message(message) => self.message(line, message)?,
            Event::Delivery(delivery) => delivery.asks.iter().try_for_each(|ask| {
                let which = "seq = ? AND recipient = ? AND kind = 'ask'";
                let set = json!({"ask_id": ask.ask_id});
                self.update("messages", set, which, json!([ask.message, ask.to]))
            })?,
            Event::Tell(tell) => {
                self.insert("messages", line, json!({"kind": tell.kind, "text": tell.text}))?;
            }
            Event::Conclusion(conclusion) => {
                let choice = if conclusion.success { Outcome::Success } else { Outcome::Failure };
                let row = json!({
                    "kind": "conclusion", "actor": conclusion.agent, "choice": choice, "reason": conclusion.summary,
                });
                self.insert("decisions", line, row)?;
            }
            Event::Cycle(cycle) => self.cycle = Some(cycle.number),
            Event::Decision(decision) => {
                let (kind, task) = decided_gate.map(|gate| (gate.kind, gate.task)).unzip();
                let row = json!({
                    "kind": "gate", "actor": decision.by, "subject": kind, "task": task,
                    "choice": decision.choice, "reason": decision.feedback,
                });
                self.insert("decisions", line, row)?;
            }
            Event::Plan(plan) => self.plan(line, plan)?,
            Event::PlanVote(vote) => {
                let row = json!({
                    "kind": "plan_vote", "actor": vote.agent, "subject": vote.version,
                    "choice": if vote.agree { "agree" } else { "object" }, "reason": vote.reason,
                });
                self.insert("decisions", line, row)?;
            }
            Event::Task(change) => {
                let set = json!({"state": change.state, "owner": change.owner});
                let task = json!([change.task, self.plan]);
                self.update("tasks", set, "task = ? AND version = ?", task)?;
                if change.forced {
                    let row = json!({
                        "kind": "forced", "actor": "command", "task": change.task, "choice": change.state,
                        "reason": change.reason,
                    });
                    self.insert("decisions", line, row)?;
                }
            }
            Event::Report(report) => {
                let row = json!({
                    "cycle": self.cycle, "agent": report.agent, "task": report.task, "status": report.status,
                    "summary": report.summary, "files_changed": report.files_changed, "tests": report.tests,
                    "known_issues": report.known_issues,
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
        let has_votes =
            |start: &&SessionStart| matches!(start.mode, Mode::Facilitate | Mode::Supervise);
        start.filter(has_votes).map_or(Ok(()), |start| self.votes_and_findings(start))?;
        let (started, ended) = overview.span().unzip();
        let (columns, values) = split(json!({
            "name": start.map(|start| &start.run), "mode": start.map(|start| start.mode),
            "task": start.map(|start| &start.task),
            "revision": start.and_then(|start| start.revision.as_ref()).map(|revision| &revision.commit),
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

    fn votes_and_findings(&self, start: &SessionStart) -> Result<()> {
        for vote in self.votes.iter().map(Voter::to_vote) {
            let row = json!({
                "run": self.run, "agent": vote.agent, "required": vote.required, "verdict": vote.verdict,
                "applicable": vote.applicable, "unverified": vote.unverified,
            });
            self.insert_row("votes", row)?;
        }
        for found in self.votes.findings.iter() {
            let ruling = found.ruling.as_ref();
            let row = json!({
                "run": self.run, "id": found.id, "agent": found.agent, "file": found.file,
                "line": found.line, "end_line": found.end_line, "severity": found.severity,
                "status": found.status, "blocker": found.blocker, "carried": found.carried,
                "rule": found.rule, "code": found.code, "description": found.description, "fix": found.fix,
                "repro": found.repro.as_ref().map(|repro| &repro.command),
                "reproduced": found.is_reproduced(), "ruling": ruling.map(|ruling| ruling.result),
                "ruling_reason": ruling.map(|ruling| &ruling.reason), "waiver": found.waiver,
            });
            self.insert_row("code_findings", row)?;
        }
        let Some(coverage) = self.votes.covered.reported(start) else { return Ok(()) };
        let base = start.base.as_ref();
        let row = json!({
            "run": self.run, "base": base.map(|base| &base.name), "base_commit": base.map(|base| &base.commit),
            "changed_lines": coverage.changed_lines, "covered_lines": coverage.covered_lines,
            "uncovered": coverage.uncovered, "excluded": coverage.excluded, "binary": coverage.binary,
        });
        self.insert_row("coverage", row)
    }

    fn results(&mut self, line: &Line, user: &User) -> Result<()> {
        for block in &user.message.content {
            let Block::ToolResult(result) = block else { continue };
            let Some(call) = self.open_calls.close(line, result) else { continue };
            let set = json!({
                "result_seq": line.seq, "result": result.content, "is_error": result.is_error,
                "denied": result.denied,
            });
            self.update("tool_calls", set, "rowid = ?", json!([call]))?;
        }
        Ok(())
    }

    fn message(&self, line: &Line, message: &Message) -> Result<()> {
        let nobody = message.to.is_empty().then_some(None);
        message.to.iter().map(Some).chain(nobody).try_for_each(|recipient| {
            let row = json!({
                "kind": message.kind, "sender": message.from, "recipient": recipient, "ask_id": message.ask_id,
                "verdict": message.verdict, "stand_in": message.stand_in, "text": message.text,
            });
            self.insert("messages", line, row)
        })
    }

    fn plan(&mut self, line: &Line, plan: &Plan) -> Result<()> {
        self.plan = Some(plan.version);
        let row = json!({"version": plan.version, "author": plan.author, "text": plan.text});
        self.insert("plans", line, row)?;
        plan.tasks.iter().try_for_each(|task| {
            let row = json!({
                "version": plan.version, "task": task.id, "title": task.title, "detail": task.detail,
                "owner": task.owner, "depends_on": task.depends_on,
            });
            self.insert("tasks", line, row)
        })
    }

    fn decide(&self, line: &Line, decide: &Decide) -> Result<()> {
        let cycle = self.cycle;
        let row = json!({
            "kind": "manager", "actor": decide.agent, "subject": decide.task.as_ref().map(|task| &task.title),
            "task": decide.task.as_ref().map(|task| &task.id), "choice": decide.action, "reason": decide.reason,
        });
        self.insert("decisions", line, row)?;
        if let Some(task) = &decide.task {
            let row = json!({
                "cycle": cycle, "task": task.id, "title": task.title, "detail": task.detail,
                "acceptance": task.acceptance,
            });
            self.insert("tasks", line, row)?;
        }
        if let Some(plan) = &decide.plan {
            let row = json!({"cycle": cycle, "author": decide.agent, "text": plan});
            self.insert("plans", line, row)?;
        }
        decide.todos.iter().flatten().zip(1u64..).try_for_each(|(text, position)| {
            self.insert("todos", line, json!({"cycle": cycle, "position": position, "text": text}))
        })
    }

    fn review(&self, line: &Line, review: &Review) -> Result<()> {
        let row = json!({
            "cycle": self.cycle, "agent": review.agent, "task": review.task, "result": review.result,
            "summary": review.summary,
        });
        self.insert("reviews", line, row)?;
        review.findings.iter().try_for_each(|finding| {
            let row = json!({
                "kind": finding.kind, "severity": finding.severity, "description": finding.description,
                "evidence": finding.evidence,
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
        let sql = format!("INSERT INTO {table} ({}) VALUES ({marks})", columns.join(", "));
        self.execute(&sql, values)
    }

    /// Sets columns in this run's rows that match the SQL condition `which`, bound to `arguments`.
    fn update(&self, table: &str, set: Value, which: &str, arguments: Value) -> Result<()> {
        let (columns, mut values) = split(set);
        values.push(self.run.into());
        values.extend(arguments.as_array().into_iter().flatten().cloned());
        let columns = columns.join(" = ?, ");
        self.execute(&format!("UPDATE {table} SET {columns} = ? WHERE run = ? AND {which}"), values)
    }

    /// Only this file's own names reach `sql`: everything from a trace is bound as a value.
    fn execute(&self, sql: &str, values: impl IntoIterator<Item = Value>) -> Result<()> {
        let cells = params_from_iter(values.into_iter().map(cell));
        self.connection.prepare_cached(sql)?.execute(cells)?;
        Ok(())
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
