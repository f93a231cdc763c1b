//! What a suite's trials add up to, and whether that passes its gate.

use convene_trace::event::Outcome;
use serde::Serialize;

use super::{
    results::{Listed, Results, Shard, Status, Trial},
    stats::Proportion,
};

const DEFAULT_K: u32 = 3;
const SIGNIFICANCE: f64 = 0.05;

#[derive(Debug, Serialize)]
pub(crate) struct Score {
    /// Whether every scenario passes the gate.
    pub(crate) success: bool,
    pub(crate) min_pass_rate: f64,
    pub(crate) k: u32,
    /// Set when this is only a part of the suite.
    pub(crate) shard: Option<Shard>,
    #[serde(flatten)]
    pub(crate) tally: Tally,
    /// Of the verdicts on scenarios that expect a failure, those that were a success.
    pub(crate) false_go: Proportion,
    /// Of the verdicts on scenarios that expect a success, those that were a failure.
    pub(crate) false_no_go: Proportion,
    /// A comparison over the scenarios that this suite and the baseline share.
    pub(crate) baseline: Option<Comparison>,
    /// The baseline's scenarios that are gone.
    pub(crate) dropped: Vec<String>,
    pub(crate) scenarios: Vec<ScenarioScore>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ScenarioScore {
    pub(crate) name: String,
    pub(crate) expected: Outcome,
    pub(crate) success: bool,
    #[serde(flatten)]
    pub(crate) tally: Tally,
    pub(crate) pass_at_k: Option<f64>,
    pub(crate) pass_pow_k: Option<f64>,
    pub(crate) baseline: Option<Comparison>,
    pub(crate) trials: Vec<Trial>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Tally {
    /// Passes among all trials that ran; an error does not count as a pass.
    pub(crate) passed: Proportion,
    pub(crate) wrong: u32,
    pub(crate) no_verdict: u32,
    pub(crate) errors: u32,
    pub(crate) not_run: u32,
    pub(crate) cost_usd: Option<f64>,
    /// The sum over the trials, however many ran at once.
    pub(crate) duration_ms: u64,
}

/// Compares pass rates without errors, because an outage is not a change in judgement.
#[derive(Debug, Serialize)]
pub(crate) struct Comparison {
    pub(crate) before: Proportion,
    pub(crate) after: Proportion,
    pub(crate) p_value: f64,
    pub(crate) change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Same,
    WithinNoise,
    Better,
    Worse,
}

impl Score {
    pub(crate) fn of(results: &Results, baseline: Option<&Results>) -> Self {
        let manifest = &results.manifest;
        let k = manifest.k.unwrap_or(DEFAULT_K.min(manifest.repeat));
        let mut due = vec![0; manifest.scenarios.len()];
        manifest.trials().for_each(|(at, _)| due[at] += 1);
        let scenarios: Vec<_> = (manifest.scenarios.iter().zip(&due))
            .filter(|(_, due)| **due > 0)
            .map(|(listed, due)| ScenarioScore::of(listed, *due, k, results, baseline))
            .collect();
        let mut tally = Tally::of(results.trials.values(), due.iter().sum());
        tally.cost_usd = tally.cost_usd.map(|usd| usd + manifest.wasted_usd);
        let compared = || scenarios.iter().filter_map(|scenario| scenario.baseline.as_ref());
        let is_here =
            |name: &&String| manifest.scenarios.iter().any(|scenario| scenario.name == **name);
        let before =
            baseline.iter().flat_map(|entry| &entry.manifest.scenarios).map(|entry| &entry.name);
        Self {
            success: scenarios.iter().all(|scenario| scenario.success),
            min_pass_rate: manifest.min_pass_rate,
            k,
            shard: Some(manifest.shard).filter(|shard| *shard != Shard::WHOLE),
            tally,
            false_go: reversals(&scenarios, Outcome::Failure),
            false_no_go: reversals(&scenarios, Outcome::Success),
            baseline: Comparison::of(
                compared().map(|comparison| comparison.before).sum(),
                compared().map(|comparison| comparison.after).sum(),
            ),
            dropped: before.filter(|name| !is_here(name)).cloned().collect(),
            scenarios,
        }
    }
}

impl ScenarioScore {
    fn of(
        listed: &Listed,
        due: u32,
        k: u32,
        results: &Results,
        baseline: Option<&Results>,
    ) -> Self {
        let trials: Vec<_> = trials_of(results, &listed.name).cloned().collect();
        let tally = Tally::of(trials.iter(), due);
        let repeat = results.manifest.repeat;
        // A shard fails only once the gate is out of reach, whatever the other shards find.
        let at_best = f64::from(tally.passed.count + (repeat - due)) / f64::from(repeat);
        let judged = |results| -> Proportion {
            let judged =
                trials_of(results, &listed.name).filter(|trial| trial.status != Status::Error);
            judged.map(|trial| trial.status == Status::Pass).collect()
        };
        Self {
            name: listed.name.clone(),
            expected: listed.expected,
            success: tally.not_run == 0
                && tally.errors < repeat
                && at_best >= results.manifest.min_pass_rate,
            pass_at_k: tally.passed.any_of(k),
            pass_pow_k: tally.passed.all_of(k),
            baseline: baseline.and_then(|before| Comparison::of(judged(before), judged(results))),
            tally,
            trials,
        }
    }
}

impl Tally {
    fn of<'a>(trials: impl Iterator<Item = &'a Trial> + Clone, due: u32) -> Self {
        let with =
            |status| trials.clone().map(|trial| trial.status == status).collect::<Proportion>();
        let passed = with(Status::Pass);
        Self {
            passed,
            wrong: with(Status::Fail).count,
            no_verdict: with(Status::NoVerdict).count,
            errors: with(Status::Error).count,
            not_run: due.saturating_sub(passed.of),
            cost_usd: trials.clone().try_fold(0.0, |sum, trial| Some(sum + trial.cost_usd?)),
            duration_ms: trials.fold(0, |sum, trial| sum.saturating_add(trial.duration_ms)),
        }
    }
}

impl Comparison {
    fn of(before: Proportion, after: Proportion) -> Option<Self> {
        let (was, is, p_value) = (before.rate()?, after.rate()?, before.p_value(after));
        let change = match is.total_cmp(&was) {
            std::cmp::Ordering::Equal => Change::Same,
            _ if p_value >= SIGNIFICANCE => Change::WithinNoise,
            std::cmp::Ordering::Greater => Change::Better,
            std::cmp::Ordering::Less => Change::Worse,
        };
        Some(Self { before, after, p_value, change })
    }
}

fn trials_of<'a>(results: &'a Results, name: &str) -> impl Iterator<Item = &'a Trial> + use<'a> {
    results.trials.range((name.to_owned(), 0)..=(name.to_owned(), u32::MAX)).map(|(_, trial)| trial)
}

/// Of the verdicts where `expected` was expected, those that went the other way.
fn reversals(scenarios: &[ScenarioScore], expected: Outcome) -> Proportion {
    let trials = scenarios
        .iter()
        .filter(|scenario| scenario.expected == expected)
        .flat_map(|scenario| &scenario.trials);
    let judged = trials.filter(|trial| matches!(trial.status, Status::Pass | Status::Fail));
    judged.map(|trial| trial.outcome != Some(expected)).collect()
}
