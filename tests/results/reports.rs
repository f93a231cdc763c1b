//! SARIF and Code Quality.

use std::path::PathBuf;

use insta::assert_snapshot;
use serde_json::Value;

use super::{APP, SCRIPT, changed, first_id, linted, review};
use crate::support::{project::Project, team::assert_has};

const REPORTS: [&str; 2] = ["--sarif=out/r.sarif", "--code-quality=out/quality.json"];

fn written(project: &Project) -> [Value; 2] {
    ["out/r.sarif", "out/quality.json"]
        .map(|file| serde_json::from_str(&project.read(file)).unwrap())
}

fn fingerprints([sarif, quality]: &[Value; 2]) -> Vec<&Value> {
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    let results = results.map(|result| &result["partialFingerprints"]["primaryLocationLineHash"]);
    results.chain(quality.as_array().unwrap().iter().map(|issue| &issue["fingerprint"])).collect()
}

#[test]
fn a_run_and_its_trace_give_the_same_reports() {
    let project = changed();
    review(&project, SCRIPT, &REPORTS).exits(1);
    let reports = written(&project);
    let shown = format!("{:#}\n{:#}", reports[0], reports[1]);
    assert_snapshot!("reports", shown.replace(env!("CARGO_PKG_VERSION"), "[VERSION]"));

    std::fs::remove_dir_all(project.path("out")).unwrap();
    project.convene(&[&["trace", "export", "trace.ndjson"][..], &REPORTS].concat()).exits(0);
    assert_eq!(written(&project), reports);
}

#[test]
fn a_fingerprint_outlasts_moved_lines_and_other_words_but_not_a_waiver() {
    let project = changed();
    review(&project, SCRIPT, &REPORTS).exits(1);
    let before = written(&project);
    project.write("src/app.py", format!("# Tools.\n\n{APP}"));
    review(&project, &SCRIPT.replace("It divides", "A division"), &REPORTS).exits(1);
    let after = written(&project);
    assert_ne!(before, after);
    assert_eq!(fingerprints(&before), fingerprints(&after));

    let waive = format!("--waive={}", first_id(&project));
    review(&project, SCRIPT, &[REPORTS[0], REPORTS[1], &waive]).exits(0);
    assert_eq!(fingerprints(&written(&project)).len(), 2);
}

#[test]
fn a_run_that_broke_does_not_pass_for_one_that_found_nothing() {
    let project = changed();
    review(&project, "security: [", &REPORTS).exits(1);
    let [sarif, quality] = written(&project);
    assert_eq!(sarif["runs"][0]["invocations"][0]["executionSuccessful"], false);
    assert_eq!(quality[0]["severity"], "blocker");

    project.convene(&["facilitate", "--max-turns=many", REPORTS[0], REPORTS[1]]).exits(2);
    assert_eq!(project.path("out").read_dir().unwrap().count(), 0);
}

#[test]
fn export_takes_one_run_that_has_ended_and_spares_its_trace() {
    let project = linted(1);
    project.session("lint", &[]).exits(1);
    let refusal =
        |args: &[&str]| project.convene(&[&["trace", "export"], args].concat()).exits(1).stderr;
    assert_has(&refusal(&["trace.ndjson", "trace.ndjson", "--sarif=x"]), "give one trace");
    assert_has(&refusal(&["trace.ndjson", "--sarif=./trace.ndjson"]), "is the trace itself");
    project.cut_trace(&project.read("trace.ndjson"), 3);
    assert_has(&refusal(&["trace.ndjson", "--sarif=x"]), "has not ended");
    project.convene(&["trace", "export", "trace.ndjson"]).exits(2);
}

/// OASIS's schema, as the crate serde-sarif ships it. `.ci/run` has cargo download that.
fn sarif_schema() -> Option<Value> {
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    let registries =
        home.or(std::env::home_dir().map(|home| home.join(".cargo")))?.join("registry/src");
    let text = registries.read_dir().ok()?.flatten().find_map(|registry| {
        std::fs::read_to_string(registry.path().join("serde-sarif-0.8.0/src/schema.json")).ok()
    });
    serde_json::from_str(&text?).ok()
}

#[test]
fn sarif_fits_its_published_schema() {
    let Some(schema) = sarif_schema() else {
        assert!(std::env::var_os("CI").is_none(), "CI must have SARIF's schema");
        return eprintln!("skipped: run `cargo info serde-sarif@0.8.0` to get the schema");
    };
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    compiler.add_resource("file:///sarif.json", schema).unwrap();
    let schema = compiler.compile("file:///sarif.json", &mut schemas).unwrap();

    let project = changed();
    project.write("src/a b[é]#.py", "x = 1\n");
    project.write("README.md", "");
    let odd_places = "
security: [Answer: {message: Fine., verdict: go}]
logic:
  - Answer: &answer
      message: Odd places.
      verdict: go
      findings:
        - {file: 'src/a b[é]#.py', quote: x = 1, severity: low, description: 'See [this](http://x).'}
        - {file: README.md, quote: '# Demo', severity: low, description: Deleted.}
        - {file: /etc/hosts, quote: nothing, severity: low, description: Nowhere.}
  - Answer: *answer
";
    let mut logs = Vec::from([SCRIPT, odd_places, "security: ["].map(|script| {
        review(&project, script, &REPORTS);
        written(&project)[0].take()
    }));
    assert_eq!(logs[1]["runs"][0]["results"].as_array().unwrap().len(), 3);
    assert!(!logs[1].to_string().contains("]("));
    let project = linted(2);
    project.session("lint", &REPORTS).exits(1);
    logs.push(written(&project)[0].take());
    for log in &logs {
        schemas.validate(log, schema).unwrap_or_else(|error| panic!("{error:#}\n{log:#}"));
    }
    logs[0]["runs"][0]["results"][0]["level"] = "fatal".into();
    assert!(schemas.validate(&logs[0], schema).is_err());
}
