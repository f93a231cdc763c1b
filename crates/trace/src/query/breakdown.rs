//! Which tools a run's tokens went on, and which files its agents touched.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::{Overview, calls::OpenCalls, totals::update};
use crate::{
    event::{AgentName, Block, Event, ToolUse},
    read::{Detail, Line, ReadError, Reader, Sink},
};

/// An overview, with figures by tool and by file.
#[derive(Default)]
pub struct Breakdown {
    agent: Option<AgentName>,
    overview: Overview,
    /// Under `None`, the turns that called no tool.
    tools: BTreeMap<Option<String>, ToolShare>,
    paths: BTreeMap<String, PathTotals>,
    open_calls: OpenCalls<String>,
    /// Each agent's latest turn, whose calls may still be coming: its tokens and its tools.
    turns: BTreeMap<AgentName, (u64, Vec<String>)>,
}

/// A tool's part in a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolShare {
    /// The tool; `None` for the turns that called none.
    pub tool: Option<String>,
    /// Its calls.
    pub calls: u64,
    /// Those that failed.
    pub errors: u64,
    /// The size of its results.
    pub result_bytes: u64,
    /// The tokens of the turns that called it, split evenly among each turn's calls.
    pub tokens: u64,
    /// Those tokens as a part of all, from 0 to 1.
    pub share: f64,
}

/// What was done to one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PathTotals {
    /// The file, as the calls name it.
    pub path: String,
    /// The calls that name it.
    pub count: u64,
    /// Those among them that were to change it.
    pub writes: u64,
    /// Who made the calls.
    pub agents: BTreeMap<AgentName, u64>,
}

impl Breakdown {
    /// Reads all that is left of a trace, counting only `agent` if there is one.
    pub fn read(reader: &mut Reader, agent: Option<&AgentName>) -> Result<Self, ReadError> {
        let mut breakdown = Self { agent: agent.cloned(), ..Self::default() };
        reader.feed(&Detail::Words.into(), &mut breakdown)?;
        breakdown.overview.set_skipped(reader.skipped());
        if let Some(agent) = agent {
            breakdown.overview.narrow(agent);
        }
        std::mem::take(&mut breakdown.turns).into_values().for_each(|it| breakdown.charge(it));
        Ok(breakdown)
    }

    /// The overview.
    pub fn overview(&self) -> &Overview {
        &self.overview
    }

    /// The tools, that with the most tokens first.
    pub fn tools(&self) -> Vec<ToolShare> {
        let all: f64 = self.tools.values().map(|tool| tool.tokens as f64).sum();
        let share = |(tool, it): (&Option<String>, &ToolShare)| ToolShare {
            tool: tool.clone(),
            share: it.tokens as f64 / all.max(1.0),
            ..*it
        };
        let mut tools: Vec<_> = self.tools.iter().map(share).collect();
        tools.sort_by_key(|tool| Reverse(tool.tokens));
        tools
    }

    /// The files that were read or written, the most touched first.
    pub fn paths(&self) -> Vec<PathTotals> {
        let named =
            |(path, it): (&String, &PathTotals)| PathTotals { path: path.clone(), ..it.clone() };
        let mut paths: Vec<_> = self.paths.iter().map(named).collect();
        paths.sort_by_key(|path| Reverse(path.count));
        paths
    }

    fn charge(&mut self, (tokens, tools): (u64, Vec<String>)) {
        let mut tools: Vec<_> = tools.into_iter().map(Some).collect();
        if tools.is_empty() {
            tools.push(None);
        }
        let count = tools.len() as u64;
        for (at, tool) in (0..).zip(tools) {
            let share = self.tools.entry(tool).or_default();
            let part = tokens / count + u64::from(at < tokens % count);
            share.tokens = share.tokens.saturating_add(part);
        }
    }

    fn add_call(&mut self, line: &Line, call: &ToolUse) {
        self.tools.entry(Some(call.name.clone())).or_default().calls += 1;
        self.open_calls.open(line, call, call.name.clone());
        update(&mut self.turns, &line.source, |(_, tools)| tools.push(call.name.clone()));
        let (key, writes) = match call.name.as_str() {
            "Read" => ("file_path", 0),
            "Edit" | "MultiEdit" | "Write" => ("file_path", 1),
            "NotebookEdit" => ("notebook_path", 1),
            _ => return,
        };
        if let Some(path) = call.input[key].as_str() {
            update(&mut self.paths, path, |path| {
                path.count += 1;
                path.writes += writes;
                update(&mut path.agents, &line.source, |count| *count += 1);
            });
        }
    }
}

impl Sink for Breakdown {
    fn take(&mut self, line: &Line) {
        self.overview.add(line);
        let blocks = match &line.event {
            _ if self.agent.as_ref().is_some_and(|agent| *agent != line.source) => return,
            Event::Assistant(reply) => {
                let turn = (reply.message.usage.total_tokens(), Vec::new());
                if !line.continues_reply()
                    && let Some(earlier) = self.turns.insert(line.source.clone(), turn)
                {
                    self.charge(earlier);
                }
                &reply.message.content
            }
            Event::User(user) => &user.message.content,
            _ => return,
        };
        for block in blocks {
            match block {
                Block::ToolUse(call) => self.add_call(line, call),
                Block::ToolResult(result) => {
                    let Some(tool) = self.open_calls.close(line, result) else { continue };
                    let share = self.tools.entry(Some(tool)).or_default();
                    share.errors += u64::from(result.is_error);
                    share.result_bytes += result.content.len() as u64;
                }
                _ => {}
            }
        }
    }
}
