//! Every verb, on traces in the shapes of fit-eval and Claude Code.

use insta::assert_snapshot;
use serde_json::json;

use super::{column, overview, rows, trace, transcript, with_fixtures};

#[test]
fn the_timeline_has_each_message_once_and_no_refused_one() {
    let commands =
        ["timeline blocked", "timeline early-release --agent auditor", "timeline stream"];
    assert_snapshot!(transcript(&with_fixtures(), &commands), @r"
    $ timeline blocked
        3           facilitator  retry 1/10: rate_limit (429), after 512 ms
        4           facilitator  text: Opening the review.
        5  09:15:02 facilitator  announce: We are deciding on 2.0.
       10  09:15:04 facilitator  error Ask: No such participant.
       11  09:15:06 facilitator → auditor, editor  ask: Can 2.0 ship?
       13           facilitator  text: Waiting.
       16           auditor  text: Looking at the keys.
       17           auditor  call Read: /work/src/keys.py
       19           auditor  call Bash: git log -1 --format=%s
       21  09:15:12 auditor → facilitator  answer: No: keys can be guessed.
       23           auditor  text: Done.
       26           editor  call Read: /work/NEWS.md
       27  09:15:14 editor  error Read: No such file.
       28           editor  text: Nothing to say.
       30           editor  violation: did not answer
       32  09:15:16 facilitator  conclude failure: Keys can be guessed.
       34           facilitator  text: Closed.
       36           orchestrator  summary failure: Keys can be guessed.
    $ timeline early-release --agent auditor
        2  09:15:02 facilitator → auditor  ask: Can 2.0 ship?
        7  09:15:04 auditor → facilitator  answer: Yes.
        9           auditor  text: Done.
    $ timeline stream
        1           agent  text: Searching.
        2           agent  call Grep: TODO in /work
        4           agent  call Write: /work/TODO.md
        5  09:15:04 agent  error Write: Permission to use Write was refused.
        6           agent  text: One TODO is left.
        7           agent  denied Write: not permitted
    ");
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
    assert_snapshot!(transcript(&with_fixtures(), &commands), @r#"
    $ overview blocked
    failure
      Keys can be guessed.

    tools    Ask 2, Read 2, Announce 1, Answer 1, Bash 1, Conclude 1
    trouble  tool errors 2, retries 1, protocol violations 1
    events   37 over 14.0 s from 2026-03-02 09:15:02 UTC

    agent        turns  calls   input  output     cost  model
    facilitator      6      4   6,330     240  $0.0377  model-a
    auditor          4      3   4,260     160  $0.0253  model-a
    editor           2      1   2,190      80  $0.0129  model-a
    total           12      8  12,780     480  $0.0759
    $ overview stream --format json
    {"outcome":"success","success":true,"summary":"One TODO is left.","mode":null,"task":null,"votes":[],"tools":[{"tool":"Grep","count":1,"agents":{"agent":1}},{"tool":"Write","count":1,"agents":{"agent":1}}],"troubles":{"tool_errors":1,"retries":0,"api_errors":0,"denials":1,"protocol_violations":0,"limits":0},"events":8,"duration_ms":2000,"turns":3,"tool_calls":2,"input_tokens":3060,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":120,"cost_usd":0.0183,"lower_bound":false,"agents":[{"name":"agent","model":"model-a","turns":3,"tool_calls":2,"input_tokens":3060,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":120,"cost_usd":0.0183,"lower_bound":false}],"skipped_lines":0}
    $ stats blocked --agent auditor
    agent    turns  calls  input  cache read  cache write  output     cost  model
    auditor      4      3  4,260           0            0     160  $0.0253  model-a
    total        4      3  4,260           0            0     160  $0.0253
    $ stats blocked --by-tool
    tool      calls  errors  result bytes  tokens  share
    (none)        0       0             0   4,344  34.0%
    Read          2       1            57   2,142  16.7%
    Ask           2       1            36   2,052  16.0%
    Conclude      1       0             7   1,111   8.7%
    Answer        1       0             5   1,071   8.4%
    Bash          1       0            11   1,061   8.3%
    Announce      1       0             5   1,011   7.9%
    $ cost blocked --markdown
    ### Cost: $0.0759

    | agent | cost |
    | --- | --: |
    | facilitator | $0.0377 |
    | auditor | $0.0253 |
    | editor | $0.0129 |
    $ tools blocked
    tool      calls  by
    Ask           2  facilitator 2
    Read          2  auditor 1, editor 1
    Announce      1  facilitator 1
    Answer        1  auditor 1
    Bash          1  auditor 1
    Conclude      1  facilitator 1
    $ paths blocked stream --prefix /work/
    ==> blocked <==
    path               calls  writes  by
    /work/NEWS.md          1       0  editor 1
    /work/src/keys.py      1       0  auditor 1

    ==> stream <==
    path           calls  writes  by
    /work/TODO.md      1       1  agent 1
    $ count blocked
    37
    $ compare early-release blocked
       trace
    A  early-release
    B  blocked

                         A        B   change
    outcome        success  failure
    cost           $0.0370  $0.0759  +0.0389
    turns                6       12       +6
    input tokens     6,210   12,780   +6,570
    output tokens      240      480     +240
    paths                0        2       +2
    tool errors          0        2       +2
    tool calls           3        8       +5
    · Announce           0        1       +1
    · Answer             1        1
    · Ask                1        2       +1
    · Bash               0        1       +1
    · Conclude           1        1
    · Read               0        2       +2
    "#);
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
    assert_snapshot!(transcript(&with_fixtures(), &commands), @r#"
    $ errors blocked stream
    ==> blocked <==
        3           facilitator  retry 1/10: rate_limit (429), after 512 ms
       10  09:15:04 facilitator  error Ask: No such participant.
       27  09:15:14 editor  error Read: No such file.
       30           editor  violation: did not answer

    ==> stream <==
        5  09:15:04 agent  error Write: Permission to use Write was refused.
        7           agent  denied Write: not permitted
    $ tool blocked Ask
        9           facilitator  call Ask: Anyone there?
                      ↳ error: No such participant.
       11           facilitator  call Ask: Can 2.0 ship?
                      ↳ {"askIds":[1,2]}
    $ tool-calls blocked --agent editor --format json
    {"seq":26,"ts":null,"agent":"editor","kind":"call","tool":"Read","text":"/work/NEWS.md","id":"call-0009","input":{"file_path":"/work/NEWS.md"},"result":{"seq":27,"is_error":true,"content":"No such file."}}
    $ commands blocked --match ^git
       19           auditor  call Bash: git log -1 --format=%s
    $ search blocked GUESSED --limit 1 --context 1
       20  09:15:10 auditor  result: Prepare 2.0
       21           auditor  call Answer: No: keys can be guessed.
       22  09:15:12 auditor  result: Sent.
    warning: stopped at hit 1; --limit 0 shows all
    $ filter blocked --tool Read --error
       27  09:15:14 editor  error Read: No such file.
    $ reasoning blocked --from 14 --to 24
       16           auditor  text
                      Looking at the keys.
       23           auditor  text
                      Done.
    $ head blocked -n 2
        0           orchestrator  event session_start
        1           facilitator  join
    $ tail stream -n 2
        6           agent  text: One TODO is left.
        7           agent  yield: One TODO is left.
    $ turn blocked 18
       18  09:15:08 auditor  result
                      1	def key(user):
                      2	    return 'key-' + user
    $ batch blocked 19 21
       19           auditor  call Bash: git log -1 --format=%s
       20  09:15:10 auditor  result: Prepare 2.0
    $ turn blocked 99
    nothing found in blocked
    "#);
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
