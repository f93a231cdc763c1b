//! Every verb, on traces in the shapes of fit-eval and Claude Code.

use insta::assert_snapshot;
use serde_json::json;

use super::{column, overview, rows, trace, transcript, with_fixtures};

#[test]
fn the_timeline_has_each_message_once_and_no_refused_one() {
    let commands =
        ["timeline blocked", "timeline early-release --agent auditor", "timeline stream"];
    assert_snapshot!(transcript(&with_fixtures(), &commands), @"");
}

#[test]
fn totals_come_from_results_and_count_a_reply_once() {
    let commands = [
        "overview blocked",
        "overview stream --format json",
        "stats blocked --agent auditor",
        "stats blocked --by-tool",
        "cost blocked --markdown",
        "tools blocked",
        "paths blocked stream --prefix /work/",
        "count blocked",
        "compare early-release blocked",
    ];
    assert_snapshot!(transcript(&with_fixtures(), &commands), @"");
}

#[test]
fn listings_say_who_acted() {
    let commands = [
        "errors blocked stream",
        "tool blocked Ask",
        "tool-calls blocked --agent editor --format json",
        "commands blocked --match ^git",
        "search blocked GUESSED --limit 1 --context 1",
        "filter blocked --tool Read --error",
        "reasoning blocked --from 14 --to 24",
        "head blocked -n 2",
        "tail stream -n 2",
        "turn blocked 18",
        "batch blocked 19 21",
        "turn blocked 99",
    ];
    assert_snapshot!(transcript(&with_fixtures(), &commands), @"");
}

#[test]
fn fit_traces_command_lines_work() {
    let project = with_fixtures();
    let same = |a, b| assert_eq!(trace(&project, a).exits(0).stdout, trace(&project, b).stdout);
    same("overview --file blocked --agent=", "overview blocked");
    same("tool --file blocked mcp__orchestration__Ask", "tool blocked Ask");
    same("batch --file blocked 3 5 --signatures", "batch blocked 3 5");
    same("head blocked 3", "head --file blocked --lines 3");
    assert_eq!(column(&project, "count --file [bs]*", "file"), json!(["blocked", "stream"]));
    assert_eq!(column(&project, "filter stream --role tool_result", "seq"), json!([3, 5]));
    assert_eq!(column(&project, "init blocked", "seq"), json!([2, 15, 25]));
    assert_eq!(rows(&project, "turn stream 0")[0]["event"]["permissionMode"], "default");
    assert!(
        trace(&project, "timeline blocked --format mermaid").stdout.contains("sequenceDiagram")
    );
    for words in ["tool blocked", "turn blocked x", "search blocked (", "overview"] {
        trace(&project, words).exits(2);
    }
}

#[test]
fn no_part_of_a_session_is_a_success() {
    let project = with_fixtures();
    for name in ["early-release", "stream"] {
        assert_eq!(overview(&project, name)["success"], true);
        let whole = project.read(name);
        let cuts = whole.trim_end().match_indices('\n').flat_map(|(at, _)| [at, at + 9]);
        let parts: Vec<_> = cuts.map(|cut| (format!("{name}.{cut}"), &whole[..cut])).collect();
        parts.iter().for_each(|(name, part)| project.write(name, part));
        let outcomes = column(&project, &format!("overview {name}.*"), "outcome");
        assert_eq!(outcomes, json!(vec!["incomplete"; parts.len()]));
    }
    trace(&project, "split blocked --output-dir lanes").exits(0);
    let lanes = column(&project, "overview lanes/*", "outcome");
    assert_eq!(lanes, json!(["incomplete", "incomplete", "incomplete", "failure"]));
}

#[test]
fn an_ending_is_a_success_only_if_nothing_says_otherwise() {
    let project = with_fixtures();
    for (name, from, to, outcome) in [
        ("stream", r#""is_error":false,"api"#, r#""is_error":true,"api"#, "error"),
        ("stream", r#""subtype":"success""#, r#""subtype":"error_max_turns""#, "budget"),
        ("stream", r#""subtype":"success""#, r#""subtype":"error_new""#, "error"),
        ("early-release", r#""success":true"#, r#""success":"true""#, "failure"),
        ("early-release", r#""success":true"#, r#""success":true,"verdict":"failure""#, "failure"),
        ("early-release", r#""success":true"#, r#""success":true,"outcome":"new""#, "error"),
        ("early-release", r#""orchestrator","seq":16"#, r#""auditor","seq":16"#, "incomplete"),
        ("early-release", "Ship it.\"}}\n", "Ship it.\"}}\n{\"source\":\"orch", "incomplete"),
        ("early-release", "Ship it.\"}}\n", "Ship it.\"}}\nProcess completed.", "success"),
    ] {
        let whole = project.read(name);
        assert!(whole.contains(from));
        project.write("changed", whole.replace(from, to));
        assert_eq!(overview(&project, "changed")["outcome"], outcome, "{to}");
    }
}

#[test]
fn a_wake_up_without_a_result_gives_a_lower_bound() {
    let project = with_fixtures();
    let first =
        |count| project.read("blocked").split_inclusive('\n').take(count).collect::<String>();
    let figures = |count| {
        project.write("cut", first(count));
        let run = overview(&project, "cut");
        json!([run["turns"], run["input_tokens"], run["cost_usd"], run["lower_bound"]])
    };
    assert_eq!(figures(6), json!([1, 1010, null, true]));
    assert_eq!(figures(15), json!([4, 4100, 0.0245, false]));
    assert_eq!(figures(18), json!([5, 5150, 0.0245, true]));
    assert_eq!(column(&project, "tool cut Read", "result"), json!([null]));
}
