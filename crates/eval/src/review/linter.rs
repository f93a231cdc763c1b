//! Reads the findings that a check prints, as SARIF or as `path:line: message`.

use std::sync::LazyLock;

use convene_trace::event::{FindingFormat, Severity};
use regex::Regex;
use serde::Deserialize;

/// One result, as the check wrote it.
#[derive(Debug, PartialEq)]
pub(crate) struct Diagnostic {
    /// Empty for a result that names no file.
    pub(crate) path: String,
    pub(crate) lines: Option<(u32, u32)>,
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) rule: Option<String>,
    pub(crate) fix: Option<String>,
    /// The code, for a result in a version of the file that the tree no longer has.
    pub(crate) snippet: Option<String>,
    /// What its id rests on in place of the code.
    pub(crate) identity: Option<String>,
}

impl Diagnostic {
    pub(crate) fn without_place(severity: Severity, message: String) -> Self {
        Self {
            path: String::new(),
            lines: None,
            severity,
            message,
            rule: None,
            fix: None,
            snippet: None,
            identity: None,
        }
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let line = self.lines.map(|(line, _)| format!(":{line}")).unwrap_or_default();
        let path = self.path.strip_prefix("$CONVENE_ROOT/").unwrap_or(&self.path);
        write!(f, "{path}{line}: {}", self.message.lines().next().unwrap_or_default())
    }
}

pub(crate) fn parse(format: FindingFormat, output: &str) -> Result<Vec<Diagnostic>, String> {
    match format {
        FindingFormat::Sarif => parse_sarif(output),
        _ => Ok(output.lines().filter_map(parse_line).collect()),
    }
}

fn parse_line(line: &str) -> Option<Diagnostic> {
    static PATTERNS: LazyLock<Option<[Regex; 3]>> = LazyLock::new(|| {
        let colour = "\x1b\\[[0-9;]*[mK]";
        let result = r"^(?<path>[^\s:][^:]*):(?:(?<line>\d+)(?::\d+)?:?)?\s*(?<message>(?i:(?<level>error|warning|note|info)\b)?.*)$";
        // `E501 …` as flake8 writes it, or `… [unused-import]` as most others do.
        let rule = r"^(?<rule>[A-Z]+\d+)\b|[\[(](?<name>[\w/.@=-]+)[\])]$";
        Some([Regex::new(colour).ok()?, Regex::new(result).ok()?, Regex::new(rule).ok()?])
    });
    let [colour, result, rule] = PATTERNS.as_ref()?;
    let line = colour.replace_all(line.trim_end(), "");
    let found = result.captures(&line)?;
    let (path, message) = (found.name("path")?.as_str(), found.name("message")?.as_str());
    let number = found.name("line").and_then(|number| number.as_str().parse().ok());
    let level = found.name("level").map(|level| level.as_str().to_lowercase());
    // A time of day, as in `12:30:01 done`, has the form of a place.
    let is_time = path.rsplit([' ', 'T', '[']).next()?.parse::<u32>().is_ok();
    // An error about a whole file must count too, or waiving the others would lift it.
    let is_about_file = level.as_deref() == Some("error") && path.contains(['.', '/']);
    if message.is_empty() || is_time || (number.is_none() && !is_about_file) {
        return None;
    }
    let severity = severity_of(level.as_deref().unwrap_or("error"));
    let rule = rule.captures(message).and_then(|found| found.name("rule").or(found.name("name")));
    Some(Diagnostic {
        path: path.to_owned(),
        lines: number.map(|number| (number, number)),
        rule: rule.map(|rule| rule.as_str().to_owned()),
        ..Diagnostic::without_place(severity, message.to_owned())
    })
}

fn severity_of(level: &str) -> Severity {
    match level {
        "error" => Severity::High,
        "warning" => Severity::Medium,
        _ => Severity::Low,
    }
}

fn parse_sarif(output: &str) -> Result<Vec<Diagnostic>, String> {
    let log: Log = serde_json::from_str(output)
        .map_err(|error| format!("its output is not SARIF: {error}"))?;
    let mut diagnostics = Vec::new();
    for Run { tool, results, invocations } in log.runs {
        if invocations.iter().any(|invocation| invocation.execution_successful == Some(false)) {
            return Err("its SARIF says that the tool did not run to its end".to_owned());
        }
        let results =
            results.ok_or("its SARIF has a run with no `results`, which means a failure")?;
        let problems = results.into_iter().filter(SarifResult::is_problem);
        diagnostics.extend(problems.map(|result| result.read(&tool.driver.rules)));
    }
    Ok(diagnostics)
}

impl SarifResult {
    fn is_problem(&self) -> bool {
        let mut statuses = self.suppressions.iter().flatten().map(|by| by.status.as_deref());
        matches!(self.kind.as_deref(), None | Some("fail" | "open" | "review"))
            && !statuses.any(|status| matches!(status, None | Some("accepted")))
    }

    fn read(self, rules: &[Rule]) -> Diagnostic {
        let by_index = self.rule_index.and_then(|index| rules.get(usize::try_from(index).ok()?));
        let rule =
            rules.iter().find(|rule| rule.id.is_some() && rule.id == self.rule_id).or(by_index);
        let level = self.level.as_deref().or_else(|| rule?.default_configuration.level.as_deref());
        let Physical { artifact_location, region } =
            self.locations.into_iter().next().unwrap_or_default().physical_location;
        let uri = artifact_location.uri.strip_prefix("file://").unwrap_or(&artifact_location.uri);
        let is_from_root = artifact_location.uri_base_id.as_deref() == Some("CONVENE_ROOT");
        let from = if is_from_root { "$CONVENE_ROOT/" } else { "" };
        let fix = self.fixes.into_iter().flatten().find_map(|fix| fix.description.text);
        Diagnostic {
            path: from.to_owned() + &percent_encoding::percent_decode_str(uri).decode_utf8_lossy(),
            lines: region.start_line.map(|start| (start, region.end_line.unwrap_or(start))),
            severity: severity_of(level.unwrap_or("warning")),
            message: self.message.text.or(self.message.id).unwrap_or_default(),
            rule: self.rule_id.or_else(|| rule?.id.clone()),
            fix: fix.or(self.properties.fix),
            snippet: region.snippet.text,
            identity: self.properties.identity,
        }
    }
}

// The few fields of SARIF 2.1.0 that a finding needs.

#[derive(Deserialize)]
struct Log {
    runs: Vec<Run>,
}

macro_rules! sarif_objects {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct $name { $($field: $type),* }
    )*};
}

sarif_objects! {
    Run { tool: Tool, results: Option<Vec<SarifResult>>, invocations: Vec<Invocation> }
    Invocation { execution_successful: Option<bool> }
    Tool { driver: Driver }
    Driver { rules: Vec<Rule> }
    Rule { id: Option<String>, default_configuration: Configuration }
    Configuration { level: Option<String> }
    SarifResult {
        rule_id: Option<String>, rule_index: Option<i64>, kind: Option<String>, level: Option<String>,
        message: Message, locations: Vec<SarifLocation>, fixes: Option<Vec<Fix>>,
        suppressions: Option<Vec<Suppression>>, properties: Properties
    }
    Properties { fix: Option<String>, identity: Option<String> }
    Message { text: Option<String>, id: Option<String> }
    Fix { description: Message }
    Suppression { status: Option<String> }
    SarifLocation { physical_location: Physical }
    Physical { artifact_location: Artifact, region: Region }
    Artifact { uri: String, uri_base_id: Option<String> }
    Region { start_line: Option<u32>, end_line: Option<u32>, snippet: Message }
}
