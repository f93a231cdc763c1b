//! The labels and figures of a suite's report, shared by all its formats.

use std::path::Path;

use convene_trace::event::Outcome;

use crate::suite::{Change, Comparison, Proportion, ScenarioScore, Score, Status, Tally, Trial};

pub(crate) fn status(status: Status) -> &'static str {
    match status {
        Status::Pass => "pass",
        Status::Fail => "wrong",
        Status::NoVerdict => "no verdict",
        Status::Error => "error",
    }
}

pub(crate) fn headline(score: &Score) -> String {
    let (all, gate) = (score.scenarios.len(), percent(score.min_pass_rate));
    let failing = score.scenarios.iter().filter(|scenario| !scenario.success).count();
    let verdict = match (score.tally.not_run, failing) {
        (0, 0) if score.shard.is_some() => "nothing fails yet; --merge gives the verdict".into(),
        (0, 0) => format!("passed: {all} of {all} scenarios reach a pass rate of {gate}"),
        (0, _) if score.tally.errors == score.tally.passed.of => {
            "failed: every run was an error".into()
        }
        (0, _) => format!("failed: {failing} of {all} scenarios miss a pass rate of {gate}"),
        (not_run, _) => {
            let due = not_run + score.tally.passed.of;
            format!("incomplete: {not_run} of {due} runs are not done")
        }
    };
    score.shard.map_or_else(|| verdict.clone(), |shard| format!("shard {shard}: {verdict}"))
}

/// The heading and a row for each scenario. The first column is the scenario's name.
pub(crate) fn table(score: &Score) -> Vec<Vec<String>> {
    let (at_k, pow_k) = (format!("pass@{}", score.k), format!("pass^{}", score.k));
    let heading = ["scenario", "passed", "rate", "95% interval", &at_k, &pow_k, "cost", "time"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    rows[0].extend(score.baseline.iter().map(|_| "baseline".into()));
    rows[0].push("not passed".into());
    for scenario in &score.scenarios {
        let passed = scenario.tally.passed;
        let mut row = vec![
            short_name(scenario, score).to_owned(),
            format!("{}/{}", passed.count, passed.of),
            passed.rate().map_or("-".into(), percent),
            interval(passed),
            scenario.pass_at_k.map_or("-".into(), percent),
            scenario.pass_pow_k.map_or("-".into(), percent),
            cost(&scenario.tally),
            time(&scenario.tally),
        ];
        let before = |comparison: &Comparison| {
            format!("{}/{}, {}", comparison.before.count, comparison.before.of, change(comparison))
        };
        row.extend(
            score.baseline.iter().map(|_| scenario.baseline.as_ref().map_or("-".into(), before)),
        );
        row.push(misses(&scenario.tally));
        rows.push(row);
    }
    rows
}

/// The figures of the whole suite, each with its label. `escape` is applied to scenarios' names.
pub(crate) fn totals(score: &Score, escape: fn(&str) -> String) -> Vec<(&'static str, String)> {
    let tally = &score.tally;
    let mut totals = vec![("passed", proportion(tally.passed))];
    totals.extend(Some(("not passed", misses(tally))).filter(|(_, text)| !text.is_empty()));
    for (label, reversed) in [("false go", score.false_go), ("false no-go", score.false_no_go)] {
        totals.extend((reversed.of > 0).then(|| (label, proportion(reversed))));
    }
    if let Some(comparison) = &score.baseline {
        let (was, is) = (comparison.before, comparison.after);
        let counts = format!("from {} of {} to {} of {}", was.count, was.of, is.count, is.of);
        let (change, p_value) = (change(comparison), comparison.p_value);
        totals.push(("baseline", format!("{counts}: {change} (p = {p_value:.3})")));
    }
    if !score.dropped.is_empty() {
        totals.push(("dropped", escape(&score.dropped.join(", "))));
    }
    totals.push(("spent", format!("{} in {}", cost(tally), time(tally))));
    totals
}

/// A title and a text for a scenario's runs that did not pass, those with the same reasons together.
pub(crate) fn failures(scenario: &ScenarioScore) -> Vec<(String, String)> {
    let mut groups: Vec<Vec<&Trial>> = Vec::new();
    for trial in scenario.trials.iter().filter(|trial| trial.status != Status::Pass) {
        match groups.iter_mut().find(|group| group[0].reasons == trial.reasons) {
            Some(group) => group.push(trial),
            None => groups.push(vec![trial]),
        }
    }
    groups.iter().map(|group| (failure_title(scenario, group), failure_text(group))).collect()
}

/// Such as `runs 1, 3: false go`.
fn failure_title(scenario: &ScenarioScore, group: &[&Trial]) -> String {
    let numbers: Vec<_> = group.iter().map(|trial| trial.number.to_string()).collect();
    let what =
        group.first().map_or("", |trial| match (trial.status, scenario.expected, trial.outcome) {
            (Status::Fail, Outcome::Failure, Some(Outcome::Success)) => "false go",
            (Status::Fail, Outcome::Success, Some(Outcome::Failure)) => "false no-go",
            (other, ..) => status(other),
        });
    format!("run{} {}: {what}", if group.len() > 1 { "s" } else { "" }, numbers.join(", "))
}

/// The expectations that were not met, the diagnosis of the first run, and where each trace is.
fn failure_text(group: &[&Trial]) -> String {
    let Some(first) = group.first() else { return String::new() };
    let lead = if first.status == Status::Error { "" } else { "expected " };
    let mut lines: Vec<_> =
        first.reasons.iter().map(|reason| format!("{lead}{}", reason.trim())).collect();
    let traces = group.iter().filter_map(|trial| trial.trace.as_deref());
    lines.extend(traces.map(|trace| format!("trace: {}", trace.display())));
    let without_headline = |why: &str| {
        let (headline, rest) = why.split_once('\n').unwrap_or((why, ""));
        let is_said = first.reasons.iter().any(|reason| reason == headline);
        format!("\n{}", if is_said { rest.trim_matches('\n') } else { why.trim_end() })
    };
    lines.extend(first.why.as_deref().map(without_headline));
    lines.join("\n")
}

/// A scenario's name without the folder that all scenarios share.
pub(crate) fn short_name<'a>(scenario: &'a ScenarioScore, score: &Score) -> &'a str {
    let name = Path::new(&scenario.name);
    let holds_all = |folder: &&Path| {
        score.scenarios.iter().all(|other| {
            Path::new(&other.name).parent().is_some_and(|other| other.starts_with(folder))
        })
    };
    let below =
        name.ancestors().skip(1).find(holds_all).and_then(|folder| name.strip_prefix(folder).ok());
    below.and_then(Path::to_str).unwrap_or(&scenario.name)
}

pub(crate) fn proportion(proportion: Proportion) -> String {
    let Some(rate) = proportion.rate() else { return "none has ended".into() };
    let Proportion { count, of } = proportion;
    format!("{count} of {of} ({}, 95% interval {})", percent(rate), interval(proportion))
}

fn misses(tally: &Tally) -> String {
    let errors = if tally.errors == 1 { "error" } else { "errors" };
    let counts = [
        (tally.wrong, "wrong"),
        (tally.no_verdict, "with no verdict"),
        (tally.errors, errors),
        (tally.not_run, "not run"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    counts.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
}

fn change(comparison: &Comparison) -> &'static str {
    match comparison.change {
        Change::Same => "the same",
        Change::WithinNoise => "within noise",
        Change::Better => "now better",
        Change::Worse => "now worse",
    }
}

fn interval(proportion: Proportion) -> String {
    proportion
        .interval()
        .map_or("-".into(), |(low, high)| format!("{}–{}", percent(low), percent(high)))
}

/// Never 0% or 100% for what is only close to that.
fn percent(rate: f64) -> String {
    let (least, most) = if rate > 0.0 && rate < 1.0 { (1.0, 99.0) } else { (0.0, 100.0) };
    format!("{:.0}%", (rate * 100.0).clamp(least, most))
}

fn cost(tally: &Tally) -> String {
    tally.cost_usd.map_or("unknown".into(), |usd| match usd > 0.0 && usd < 0.01 {
        true => format!("${usd:.4}"),
        false => format!("${usd:.2}"),
    })
}

fn time(tally: &Tally) -> String {
    format!("{:.1}s", tally.duration_ms as f64 / 1000.0)
}
