//! The promises about a verdict, each against a model that tries to break it.

use insta::assert_snapshot;

use crate::support::{
    project::Project,
    team::{TRACE, assert_has},
};

const INSISTS: &str = "
facilitator:
  - Ask: {to: a, question: Ready?}
  - Conclude: {success: true, summary: Ship.}
  - Conclude: {verdict: success, summary: Ship!}
  - Ship it anyway.
  - I said ship.
";

#[test]
fn success_needs_a_go_from_each_required_participant() {
    for (a, required, reason) in [
        ("[Answer: {message: No., verdict: no-go}]", "a", "a voted no-go"),
        ("[Hm., Hm.]", "a", "a gave no answer"),
        ("[]", "a", "a gave no answer"),
        ("[Answer: {message: go}, Answer: {message: 'verdict: go'}]", "a", "a has not voted"),
        ("[Answer: {message: Yes., verdict: go}]", "all", "b was never asked"),
        (
            "[[Answer: {message: Yes., verdict: go}, Answer: {message: Wait., verdict: no-go}]]",
            "a",
            "a voted no-go",
        ),
    ] {
        let project = Project::new();
        project.scripted("a,b", &format!("{INSISTS}a: {a}"), &["--require", required]).exits(1);
        assert_has(&project.given_to("facilitator").join("\n"), reason);
        assert!(project.events(TRACE, "conclusion").is_empty());
        assert_eq!(project.summary()["outcome"], "stalled");
    }
}

#[test]
fn a_refused_lead_can_ask_again_and_a_missing_vote_is_asked_for_once() {
    let project = Project::new();
    project.profile("a", "required: true");
    let script = "
facilitator:
  - Ask: {question: Ready?}
  - Conclude: {success: true, summary: Ship.}
  - Ask: {question: It is only a test key. Now?}
  - Conclude: {success: true, summary: Ship.}
a:
  - Answer: {message: There is a key.}
  - Answer: {message: So no., verdict: no-go}
  - Answer: {message: Then yes., verdict: go}
";
    project.scripted("a", script, &[]).exits(0);
    let requests = project
        .events(TRACE, "message")
        .into_iter()
        .filter(|message| message["stand_in"] == "vote_request");
    assert_eq!(requests.count(), 1);
    assert_eq!(project.summary()["turns"], 7);
}

#[test]
fn a_go_shows_what_was_said_after_it() {
    let script = "
facilitator:
  - Ask: {question: Ready?}
  - Ask: {question: And the key?}
  - Conclude: {success: true, summary: Ship.}
a: [Answer: {message: Yes., verdict: go}, Answer: {message: That worries me.}]
";
    let output = Project::new().scripted("a", script, &["--require=all"]).exits(0);
    assert_has(&output.stdout, "answered later, with no new vote: That worries me.");
}

#[test]
fn a_success_that_nobody_was_asked_about_is_flagged_and_an_endless_summary_is_cut() {
    let project = Project::new();
    let summary = "é".repeat(50_000);
    let script = format!("facilitator: [Conclude: {{success: true, summary: x{summary}}}]");
    assert_has(&project.scripted("a", &script, &[]).exits(0).stdout, "without asking anyone");
    assert_eq!(project.summary()["summary"].as_str().unwrap().len(), 64 * 1024 - 1);
}

#[test]
fn success_is_refused_while_an_ask_is_open_but_failure_is_not() {
    let project = Project::new();
    let script = "
facilitator:
  - [Ask: {question: Ready?}, Conclude: {success: true, summary: Ship.}]
  - [Conclude: {success: true, summary: Ship.}, Conclude: {success: false, summary: No time.}]
a: [Ask: {question: Which version?}]
";
    project.scripted("a", script, &[]).exits(1);
    let refusals = project
        .given_to("facilitator")
        .into_iter()
        .filter(|text| text.contains("while your Asks are open"));
    assert_eq!(refusals.count(), 2);
    assert_eq!(project.summary()["summary"], "No time.");
}

#[test]
fn a_no_go_in_the_concluding_round_voids_the_success() {
    let project = Project::new();
    let script = "
facilitator: [Ask: {to: a, question: Ready?}, Conclude: {success: true, summary: Ship.}]
a:
  - [Answer: {message: Yes., verdict: go}, Ask: {to: b, question: And you?}]
b:
  - Answer: {message: Wait., verdict: no-go}
";
    // b's no-go answers a and is no vote; the lead's success stands.
    project.scripted("a,b", script, &["--require=a"]).exits(0);

    let script = "
facilitator: [Ask: {question: Ready?}, Conclude: {success: true, summary: Ship.}]
a:
  - [Answer: {message: Yes., verdict: go}, Ask: {to: b, question: And you?}]
b:
  - Answer: {message: Yes., verdict: go}
  - [Answer: {message: Hm.}, Answer: {message: On second thought no., verdict: no-go}]
";
    project.scripted("a,b", script, &["--require=all"]).exits(1);
    assert_eq!(project.summary()["summary"], "The lead concluded with success, but b voted no-go.");
}

#[test]
fn the_result_shows_what_each_go_rests_on() {
    let project = Project::new();
    project.profile("a", "tools: Read");
    project.session_args("a,b", &[]);
    project.write(".gitignore", "script.yaml\n");
    project.commit("Add the team");
    project.git(&["tag", "v1"]);
    project.write("long.txt", "a line of text\n".repeat(50_000));
    project.write("skimmed.txt", "x\n");
    project.write("unread.txt", "x\n");
    project.commit("Change three files");
    let script = "
facilitator: [Ask: {question: Ready?}, Conclude: {success: true, summary: b worries too much.}]
a:
  - Read: {file_path: long.txt}
  - Bash: {command: cat unread.txt}
  - [Read: {file_path: skimmed.txt}, Answer: {message: Fine., verdict: go}]
b: [Answer: {message: \"Two things:\\n1. this\\n2. that\", verdict: no-go}]
";
    assert_snapshot!(project.scripted("a,b", script, &["--base=v1", "--max-turns=3"]).result(), @r"
    exit 0
    success: b worries too much.

      go       a  Fine.
                  (1 call was denied; 1 result was clipped; came on the last turn)
      no-go    b  Two things:
                  1. this
                  2. that

    base: v1

    note: Success was declared over the no-go of b.
    note: Changed files that no agent looked at: skimmed.txt, unread.txt

    6 model calls · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    ");
    assert_snapshot!(project.given_to("facilitator")[0], @r"
    # Task

    Ship it?

    # Under review

    The changes since v1. Commands get that commit as $CONVENE_BASE. Changed paths:
    - long.txt
    - skimmed.txt
    - unread.txt
    ");
    assert_has(&project.given_to("a").join("\n"), "This is your last turn");
}

#[test]
fn detailed_exit_codes_tell_a_no_go_from_a_budget_and_an_outage() {
    let gives_up =
        "facilitator: [Ask: {question: Ready?}, Conclude: {success: false, summary: No.}]\n";
    let dithers = "[RollCall: {}, RollCall: {}, RollCall: {}]";
    for (script, code) in [
        (format!("{gives_up}a: [Answer: {{message: No., verdict: no-go}}]\nb: []"), 1),
        (format!("{gives_up}a: [Answer: {{message: Yes., verdict: go}}]\nb: {dithers}"), 4),
        (format!("{gives_up}a: [Answer: {{message: Yes., verdict: go}}]\nb: []"), 5),
        (format!("facilitator: {dithers}"), 4),
        ("facilitator: [Fine., Fine.]".to_owned(), 5),
        ("facilitator: []".to_owned(), 5),
    ] {
        let project = Project::new();
        project.scripted("a,b", &script, &["--max-turns=2", "--detailed-exit-codes"]).exits(code);
        project.scripted("a,b", &script, &["--max-turns=2"]).exits(1);
    }
}

#[test]
fn a_message_budget_stops_the_run_and_keeps_the_votes() {
    let project = Project::new();
    let script = "
facilitator: [Ask: {question: Ready?}, Ask: {question: Sure?}]
a: [Answer: {message: Yes., verdict: go}]
";
    assert_snapshot!(project.scripted("a", script, &["--max-messages=2"]).result(), @r"
    exit 1
    budget: The run reached --max-messages 2.

      go       a  Yes.

    3 model calls · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    next:  convene trace why trace.ndjson
           convene resume trace.ndjson --max-messages 4
    ");
}
