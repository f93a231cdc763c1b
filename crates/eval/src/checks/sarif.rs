//! A check's findings as SARIF 2.1.0.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{
    Name, Report,
    finding::{Finding, Level},
};

const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub(crate) fn to_sarif(name: Name, report: &Report) -> String {
    let results: Vec<Value> = report.findings.iter().map(result).collect();
    let driver = json!({"name": format!("convene {name}"), "version": env!("CARGO_PKG_VERSION")});
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]})
        .to_string()
}

/// A path as a relative URI.
pub(crate) fn uri(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED_IN_URI).to_string()
}

fn result(finding: &Finding) -> Value {
    let uri = uri(&finding.file);
    let mut place = json!({"artifactLocation": {"uri": uri, "uriBaseId": "CONVENE_ROOT"}});
    if let Some(line) = finding.line {
        place["region"]["startLine"] = line.into();
    }
    if let Some(snippet) = &finding.snippet {
        place["region"]["snippet"] = json!({"text": snippet});
    }
    let mut result = json!({
        "ruleId": finding.rule,
        "level": match finding.level {
            Level::Error => "error",
            Level::Warning => "warning",
        },
        "message": {"text": finding.message},
        "locations": [{"physicalLocation": place}],
    });
    for (name, value) in [("fix", &finding.fix), ("identity", &finding.identity)] {
        if let Some(value) = value {
            result["properties"][name] = value.as_str().into();
        }
    }
    result
}
