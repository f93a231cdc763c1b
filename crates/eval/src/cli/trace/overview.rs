//! An overview's figures, as text and as JSON.

use convene_trace::{
    event::{Outcome, Spend},
    explain::wording,
    one_line, printable,
    query::{AgentTotals, Overview},
};
use serde_json::{Value, json};

use super::table::{Table, dollars, grouped};
use crate::{
    cli::console::{BAD, CAUTION, DIM, GOOD},
    report::text::indented,
};

pub(super) fn overview_text(overview: &Overview) -> String {
    let style = match overview.outcome() {
        Some(Outcome::Success) => GOOD,
        Some(Outcome::Paused) | None => CAUTION,
        Some(_) => BAD,
    };
    let words = overview.last_words().unwrap_or(match overview.is_session_log() {
        true => "A session log records no outcome.",
        false => "The trace does not end in a summary.",
    });
    let words = indented(&printable(words), 2);
    let mut text = format!("{style}{}{style:#}\n{words}\n", overview.outcome_name());
    for (label, value) in facts(overview).into_iter().filter(|(_, value)| !value.is_empty()) {
        text += &format!("{DIM}{label:<8}{DIM:#} {}\n", one_line(&value, 400));
    }
    text + "\n" + &spend_text(overview, false, true)
}

fn facts(overview: &Overview) -> [(&'static str, String); 6] {
    let list = |items: Vec<String>| items.join(", ");
    let start = overview.start();
    let votes = overview.summary().map_or(&[][..], |summary| &summary.votes);
    let votes = votes.iter().map(|vote| format!("{} {}", vote.agent, wording::vote(vote)));
    let tools = overview.tools();
    let tools = tools.iter().map(|calls| format!("{} {}", calls.tool, grouped(calls.count)));
    let mut troubles = Vec::new();
    for (kind, count) in json!(overview.troubles()).as_object().into_iter().flatten() {
        if let Some(count @ 1..) = count.as_u64() {
            troubles.push(format!("{} {}", kind.replace('_', " "), grouped(count)));
        }
    }
    let span = overview.span().zip(duration_ms(overview)).map(|((first, _), length)| {
        format!(" over {:.1} s from {}", length as f64 / 1e3, first.strftime("%F %T UTC"))
    });
    [
        ("mode", start.map(|start| start.mode.to_string()).unwrap_or_default()),
        ("task", start.map(|start| one_line(&start.task, 160)).unwrap_or_default()),
        ("votes", list(votes.collect())),
        ("tools", list(tools.collect())),
        ("trouble", list(troubles)),
        ("events", grouped(overview.events()) + &span.unwrap_or_default()),
    ]
}

pub(super) fn duration_ms(overview: &Overview) -> Option<u64> {
    let (first, last) = overview.span()?;
    (last.as_millisecond() - first.as_millisecond()).try_into().ok()
}

pub(super) fn tool_calls(overview: &Overview) -> u64 {
    overview.agents().iter().map(AgentTotals::tool_calls).sum()
}

/// Turns, tokens and cost in a table. Without `by_cache`, the input counts cached tokens too.
pub(super) fn spend_text(overview: &Overview, by_cache: bool, by_agent: bool) -> String {
    let cache: &[_] = if by_cache { &[">cache read", ">cache write"] } else { &[] };
    let headings =
        [&["agent", ">turns", ">calls", ">input"], cache, &[">output", ">cost", "model"]];
    let mut table = Table::new(&headings.concat());
    let mut row = |name: &str, spend: Spend, calls: u64, model: Option<&str>| {
        let usage = spend.usage;
        let (read, written) = (usage.cache_read_input_tokens, usage.cache_creation_input_tokens);
        let input = match by_cache {
            true => vec![usage.input_tokens, read, written],
            false => vec![usage.prompt_tokens()],
        };
        let counts = [vec![spend.turns.into(), calls], input, vec![usage.output_tokens]].concat();
        let rest = [dollars(spend.cost_usd), model.unwrap_or_default().into()];
        table.row([name.into()].into_iter().chain(counts.into_iter().map(grouped)).chain(rest));
    };
    for agent in if by_agent { overview.agents() } else { &[] } {
        row(agent.name().as_str(), agent.spend(), agent.tool_calls(), agent.model());
    }
    row("total", overview.spend(), tool_calls(overview), None);
    table.text() + &bound_note(overview)
}

fn bound_note(overview: &Overview) -> String {
    overview.lower_bound_note().map(|note| format!("\n{note}\n")).unwrap_or_default()
}

pub(super) fn cost_text(overview: &Overview, is_markdown: bool) -> String {
    let mut table = Table::new(&["agent", ">cost"]);
    for agent in overview.agents() {
        table.row([agent.name().to_string(), dollars(agent.spend().cost_usd)]);
    }
    let total = dollars(overview.spend().cost_usd);
    let text = if is_markdown {
        format!("### Cost: {total}\n\n{}", table.markdown())
    } else {
        table.row(["total".into(), total]);
        table.text()
    };
    text + &bound_note(overview)
}

pub(super) fn overview_json(overview: &Overview) -> Value {
    let start = overview.start();
    let ending = json!({
        "outcome": overview.outcome_name(),
        "success": overview.is_success(),
        "summary": overview.last_words(),
        "mode": start.map(|start| start.mode),
        "task": start.map(|start| &start.task),
        "votes": overview.summary().map_or(&[][..], |summary| &summary.votes),
        "tools": overview.tools(),
        "troubles": overview.troubles(),
        "events": overview.events(),
        "duration_ms": duration_ms(overview),
    });
    joined(ending, stats_json(overview, true))
}

pub(super) fn stats_json(overview: &Overview, by_agent: bool) -> Value {
    let agent = |agent: &AgentTotals| {
        let who = json!({"name": agent.name(), "model": agent.model()});
        joined(who, spend_json(&agent.spend(), agent.tool_calls(), agent.is_lower_bound()))
    };
    let mut stats = spend_json(&overview.spend(), tool_calls(overview), overview.is_lower_bound());
    if by_agent {
        stats["agents"] = overview.agents().iter().map(agent).collect();
    }
    joined(stats, json!({"skipped_lines": overview.skipped().count()}))
}

pub(super) fn cost_json(overview: &Overview) -> Value {
    let agent =
        |agent: &AgentTotals| json!({"name": agent.name(), "cost_usd": cost(&agent.spend())});
    json!({
        "cost_usd": cost(&overview.spend()),
        "lower_bound": overview.is_lower_bound(),
        "agents": overview.agents().iter().map(agent).collect::<Value>(),
        "skipped_lines": overview.skipped().count(),
    })
}

fn spend_json(spend: &Spend, tool_calls: u64, is_lower_bound: bool) -> Value {
    let counts =
        joined(json!({"turns": spend.turns, "tool_calls": tool_calls}), json!(spend.usage));
    joined(counts, json!({"cost_usd": cost(spend), "lower_bound": is_lower_bound}))
}

/// Rounded, to drop the noise that summing leaves in a float's last digits.
fn cost(spend: &Spend) -> Option<f64> {
    spend.cost_usd.map(|cost| (cost * 1e9).round() / 1e9)
}

pub(super) fn joined(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}
