use insta::assert_snapshot;

use super::{gated, project, report, scenario, score, suite, trials};
use crate::support::{project::Project, team::assert_has};

/// A scenario whose first `failures` runs find a bug, which a counter outside the fixture plants.
fn flaky(project: &mut Project, failures: u32) {
    let counter = project.path("counter");
    project.write("counter", "");
    project.set_env("COUNTER", counter.to_str().unwrap());
    project.set_env("FAILURES", &failures.to_string());
    let setup = r#"setup: 'echo >>"$COUNTER"; [ $(wc -l <"$COUNTER") -gt $FAILURES ] || echo bug >app.txt'"#;
    gated(project, "flaky", "fine", setup);
}

#[test]
fn wrong_verdicts_and_errors_are_counted_apart_and_explained() {
    let mut project = project();
    flaky(&mut project, 1);
    gated(&project, "caught", "a bug", "expect: {outcome: failure, message: {gate: bug}}");
    gated(&project, "missed", "a flaw", "expect: {outcome: failure}");
    gated(&project, "broken", "fine", "setup: echo no disk; exit 7");
    let flags = "suite --repeat 2 --output-dir out --junit junit.xml --summary-file summary.md";
    assert_snapshot!(report(&suite(&project, flags)), @r"
    exit 1
    broken, runs 1, 2: error
      setup `echo no disk; exit 7` failed: exit 7
      no disk

    flaky, run 1: false no-go
      expected outcome success: it is failure
      trace: out/traces/flaky-d7a6e11e-1.ndjson

      failure: gate voted no-go
       #11  facilitator concluded failure
              │ Not all are go: gate voted no-go.
            note: No model review ran: this result rests on checks alone.

      Blocked by
        #7  gate (required) said no-go
              │ bug
              `! grep bug app.txt` exited 1

    missed, runs 1, 2: false go
      expected outcome failure: it is success
      trace: out/traces/missed-3c78a194-1.ndjson
      trace: out/traces/missed-3c78a194-2.ndjson

      success: gate voted go
       #10  facilitator concluded success
              │ Every participant is go.
            note: No model review ran: this result rests on checks alone.

      Participants
        #7  gate (required) said go
              │ Exited with 0 and printed nothing.
              `! grep bug app.txt` exited 0

          scenario  passed  rate  95% interval  pass@2  pass^2  cost   time  not passed
    FAIL  broken    0/2     0%    0%–66%        0%      0%      $0.00  [TIME]  2 errors
    ok    caught    2/2     100%  34%–100%      100%    100%    $0.00  [TIME]
    FAIL  flaky     1/2     50%   9%–91%        100%    0%      $0.00  [TIME]  1 wrong
    FAIL  missed    0/2     0%    0%–66%        0%      0%      $0.00  [TIME]  2 wrong

    passed       3 of 8 (38%, 95% interval 14%–69%)
    not passed   3 wrong, 2 errors
    false go     2 of 4 (50%, 95% interval 15%–85%)
    false no-go  1 of 2 (50%, 95% interval 9%–91%)
    spent        $0.00 in [TIME]

    failed: 3 of 4 scenarios miss a pass rate of 100%
    ");

    assert_has(&project.read("junit.xml"), r#"tests="4" skipped="0" failures="2" errors="1""#);
    assert_has(&project.read("summary.md"), "| ❌ | `flaky` | 1/2 | 50% | 9%–91% | 100% | 0% |");
    assert_has(&project.read("summary.md"), "### `missed`, runs 1, 2: false go\n\n```text\n");
}

#[test]
fn the_gate_is_each_scenarios_observed_rate() {
    let mut project = project();
    flaky(&mut project, 1);
    suite(&project, "suite --repeat 4 --output-dir out").exits(1);
    suite(&project, "--merge out --min-pass-rate 0.75").exits(0);
    suite(&project, "--merge out --min-pass-rate 0.76").exits(1);
    let scenario = score(&project, "--merge out -k 2")["scenarios"][0].take();
    assert_eq!(
        (scenario["pass_at_k"].as_f64(), scenario["pass_pow_k"].as_f64()),
        (Some(1.0), Some(0.5))
    );

    gated(&project, "broken", "fine", "setup: exit 1");
    suite(&project, "suite/broken --min-pass-rate 0").exits(1);
}

#[test]
fn a_baseline_tells_a_change_from_noise() {
    let mut project = project();
    let mut against_before = |failures, output| {
        flaky(&mut project, failures);
        let baseline = if output == "before" { "" } else { "--baseline before" };
        suite(&project, &format!("suite --repeat 4 --output-dir {output} {baseline}")).stdout
    };
    against_before(0, "before");
    assert_has(&against_before(1, "noise"), "from 4 of 4 to 3 of 4: within noise (p = 1.000)");
    assert_has(&against_before(4, "worse"), "from 4 of 4 to 0 of 4: now worse (p = 0.029)");
}

#[test]
fn an_outage_is_never_an_expected_failure() {
    let mut project = project();
    project.set_env("ANTHROPIC_API_KEY", &crate::support::server::key());
    project.set_env("CONVENE_MAX_RETRIES", "0");
    project.profile("model", "");
    project.profile("missing", "command: no-such-program");
    let expect = "lead-profile: chair\nexpect: {outcome: failure}";
    scenario(&project, "dead-api", "a bug", &format!("agent-profiles: model\n{expect}"));
    scenario(&project, "dead-check", "a bug", &format!("agent-profiles: missing\n{expect}"));
    scenario(&project, "no-profile", "a bug", &format!("agent-profiles: nobody\n{expect}"));
    let score = score(&project, "suite --jobs 3");
    assert_eq!(score["errors"], 3, "{}", trials(&score));
    assert_eq!((&score["success"], &score["false_go"]["of"]), (&false.into(), &0.into()));
}

#[test]
fn nothing_to_run_is_a_failure_and_replaces_an_earlier_report() {
    let project = project();
    project.write("junit.xml", "all passed");
    assert_snapshot!(suite(&project, "agents --junit junit.xml"), @r"
    exit 1
    --- stderr
    error: there is no session in agents
    hint: a session is a folder with a task.md
    ");
    assert_has(&project.read("junit.xml"), r#"errors="1""#);
}

#[test]
fn a_trials_warnings_and_refusals_reach_the_suite() {
    let project = project();
    project.profile("gate", "command: 'true | cat'");
    gated(&project, "clean", "fine", "");
    let output = suite(&project, "suite --repeat 2 -- --format text").exits(0);
    assert_eq!(output.stderr.matches("warning: gate: a pipe").count(), 1, "{output}");
    assert_has(&trials(&score(&project, "suite -- --no-such-flag")), "unexpected argument");
    assert_has(&trials(&score(&project, "suite -- --require nobody")), "nobody");
}
