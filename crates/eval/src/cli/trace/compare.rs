//! Two runs, side by side.

use std::{collections::BTreeMap, path::Path};

use convene_trace::{explain::wording, query::Breakdown};
use serde_json::{Value, json};

use super::{
    overview::{self, joined},
    printer::Shown,
    table::{Table, dollars, grouped},
};

type Side<'a> = (&'a Path, &'a Breakdown);

pub(super) fn compare(a: Side<'_>, b: Side<'_>) -> Shown {
    let runs = [a.1, b.1];
    let mut tools = BTreeMap::<String, [u64; 2]>::new();
    let mut votes = BTreeMap::<String, [String; 2]>::new();
    for (side, run) in runs.map(Breakdown::overview).into_iter().enumerate() {
        for tool in run.tools() {
            tools.entry(tool.tool).or_default()[side] = tool.count;
        }
        for vote in run.summary().into_iter().flat_map(|summary| &summary.votes) {
            votes.entry(vote.agent.to_string()).or_default()[side] = wording::vote(vote);
        }
    }

    let mut table = Table::new(&["", ">A", ">B", ">change"]);
    let [outcome_a, outcome_b] = runs.map(|run| run.overview().outcome_name());
    table.row(["outcome".into(), outcome_a, outcome_b]);
    for (agent, [a, b]) in votes {
        table.row([format!("vote of {agent}"), a, b]);
    }
    let costs = runs.map(|run| run.overview().spend().cost_usd);
    let change = costs[1].zip(costs[0]).map(|(b, a)| format!("{:+.4}", b - a));
    table.row(["cost".into(), dollars(costs[0]), dollars(costs[1]), change.unwrap_or_default()]);
    let mut counts = |label: &str, [a, b]: [u64; 2]| {
        let change = match b.cmp(&a) {
            std::cmp::Ordering::Equal => String::new(),
            order => format!("{}{}", if order.is_gt() { '+' } else { '-' }, grouped(a.abs_diff(b))),
        };
        table.row([label.into(), grouped(a), grouped(b), change]);
    };
    let spent = runs.map(|run| run.overview().spend());
    counts("turns", spent.each_ref().map(|spend| spend.turns.into()));
    counts("input tokens", spent.each_ref().map(|spend| spend.usage.prompt_tokens()));
    counts("output tokens", spent.each_ref().map(|spend| spend.usage.output_tokens));
    counts("paths", runs.map(|run| run.paths().len() as u64));
    counts("tool errors", runs.map(|run| run.overview().troubles().tool_errors));
    counts("tool calls", runs.map(|run| overview::tool_calls(run.overview())));
    tools.iter().for_each(|(tool, calls)| counts(&format!("· {tool}"), *calls));

    let side = |(path, run): Side<'_>| {
        let own = json!({"file": path.to_string_lossy(), "paths": run.paths()});
        joined(own, overview::overview_json(run.overview()))
    };
    let tool = |(tool, [a, b]): (String, [u64; 2])| json!({"tool": tool, "a": a, "b": b});
    let tools: Value = tools.into_iter().map(tool).collect();
    let mut names = Table::new(&["", "trace"]);
    names.row(["A".into(), a.0.display().to_string()]);
    names.row(["B".into(), b.0.display().to_string()]);
    (names.text() + "\n" + &table.text(), vec![json!({"a": side(a), "b": side(b), "tools": tools})])
}
