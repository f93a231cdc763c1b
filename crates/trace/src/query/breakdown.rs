//! Which tools a run's tokens were spent on, and which files its agents touched.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::{Overview, totals::update};
use crate::{
    event::{AgentName, Block, Event, ToolUse},
    read::{Detail, Line, ReadError, Reader, Sink},
    state::OpenCalls,
};

/// An overview, with figures by tool and by file.
#[derive(Default)]
pub struct Breakdown {
    agent: Option<AgentName>,
    overview: Overview,
    /// The key `None` stands for the turns that called no tool.
    tools: BTreeMap<Option<String>, ToolShare>,
    paths: BTreeMap<String, PathTotals>,
    open_calls: OpenCalls<String>,
    /// Each agent's latest turn, whose calls may still be coming: its tokens and its tools.
    turns: BTreeMap<AgentName, (u64, Vec<String>)>,
}

/// One tool's calls, and its share of a run's tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolShare {
    /// The tool; `None` for the turns that called none.
    pub tool: Option<String>,
    /// The number of calls.
    pub calls: u64,
    /// The number of calls that failed.
    pub errors: u64,
    /// The total size of the tool's results.
    pub result_bytes: u64,
    /// The tokens of the turns that called the tool, split evenly among each turn's calls.
    pub tokens: u64,
    /// Those tokens as a fraction of the run's, from 0 to 1.
    pub share: f64,
}

/// What was done to one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PathTotals {
    /// The file, as the calls name it.
    pub path: String,
    /// The number of calls that name the file.
    pub count: u64,
    /// How many of those calls were edits or writes.
    pub writes: u64,
    /// The number of calls by each agent.
    pub agents: BTreeMap<AgentName, u64>,
}

impl Breakdown {
    /// Reads all that is left of a trace, counting only `agent` if there is one.
    pub fn read(reader: &mut Reader, agent: Option<&AgentName>) -> Result<Self, ReadError> {
        let mut breakdown = Self { agent: agent.cloned(), ..Self::default() };
        reader.read_into(&Detail::Text.into(), &mut breakdown)?;
        breakdown.overview.set_skipped(reader.skipped());
        if let Some(agent) = agent {
            breakdown.overview.narrow(agent);
        }
        std::mem::take(&mut breakdown.turns).into_values().for_each(|turn| breakdown.charge(turn));
        Ok(breakdown)
    }

    /// The run's totals.
    pub fn overview(&self) -> &Overview {
        &self.overview
    }

    /// The tools, in descending order of tokens.
    pub fn tools(&self) -> Vec<ToolShare> {
        let all: f64 = self.tools.values().map(|tool| tool.tokens as f64).sum();
        let share = |(tool, totals): (&Option<String>, &ToolShare)| ToolShare {
            tool: tool.clone(),
            share: totals.tokens as f64 / all.max(1.0),
            ..*totals
        };
        let mut tools: Vec<_> = self.tools.iter().map(share).collect();
        tools.sort_by_key(|tool| Reverse(tool.tokens));
        tools
    }

    /// The files that were read or written, the most touched first.
    pub fn paths(&self) -> Vec<PathTotals> {
        let named = |(path, totals): (&String, &PathTotals)| PathTotals {
            path: path.clone(),
            ..totals.clone()
        };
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
                let tokens = reply.message.usage.total_tokens();
                if line.continues_reply {
                    if let Some((so_far, _)) = self.turns.get_mut(&line.source) {
                        *so_far = so_far.saturating_add(tokens);
                    }
                } else if let Some(earlier) =
                    self.turns.insert(line.source.clone(), (tokens, Vec::new()))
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
