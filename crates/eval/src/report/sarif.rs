//! The open findings as SARIF 2.1.0, with the fields that GitHub's code scanning requires.
//!
//! Code scanning ignores suppressions, so a dismissed or waived finding is left out.

use std::collections::BTreeMap;

use convene_trace::{event::Severity, one_line};
use serde_json::{Value, json};

use super::{Report, findings::Entry};
use crate::checks::uri;

/// Code scanning refuses a run with more.
const MOST_RESULTS: usize = 25_000;

pub(super) fn log(report: &Report) -> Value {
    let entries: Vec<_> = report.open_entries().take(MOST_RESULTS).collect();
    let rules: BTreeMap<_, _> = entries.iter().map(|entry| (entry.rule(), entry)).collect();
    let rules: Vec<_> = rules.into_values().map(rule).collect();
    // Without this, a run that broke would pass for one that found nothing.
    let mut invocation = json!({"executionSuccessful": report.is_complete()});
    if !report.is_complete() {
        let message = message(&one_line(&report.summary.summary, 1_000));
        invocation["toolExecutionNotifications"] = json!([{"level": "error", "message": message}]);
    }
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "convene", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [invocation],
            "results": entries.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn rule(entry: &Entry<'_>) -> Value {
    let about = message(&match &entry.finding.rule {
        Some(rule) => format!("A check's rule: {}", one_line(rule, 200)),
        None => "A flaw that a model's review found".to_owned(),
    });
    json!({
        "id": entry.rule(),
        "shortDescription": about,
        "fullDescription": about,
        "help": {"text": "Mend the code, or accept the finding by its id with `convene waive`."},
    })
}

fn result(entry: &Entry<'_>) -> Value {
    let finding = entry.finding;
    let level = match finding.severity {
        _ if finding.blocker => "error",
        Severity::Low => "note",
        _ => "warning",
    };
    let (file, first, last) = entry.required_location();
    json!({
        "ruleId": entry.rule(),
        "level": level,
        "message": message(&format!("{}\n{} · {}", entry.body(), entry.tags.join(" · "), entry.id())),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(&file)},
            "region": {"startLine": first, "endLine": last},
        }}],
        // Code scanning tracks a result by the first alone.
        "partialFingerprints": {"primaryLocationLineHash": entry.id(), "conveneFinding/v1": entry.id()},
        "properties": {"severity": finding.severity, "agent": finding.agent},
    })
}

/// Even in plain text, SARIF takes `[text](address)` for a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (")})
}
