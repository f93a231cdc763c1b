use insta::assert_snapshot;

use super::{assert_valid, blocked, foreign, looped, masked, planned, started, trace};
use crate::support::{
    project::Project,
    team::{TRACE, assert_has},
};

fn why(project: &Project) -> String {
    masked(&trace(project, "why", &[]))
}

#[test]
fn a_failure_leads_to_the_blockers_their_words_and_their_evidence() {
    let project = blocked();
    assert_snapshot!(why(&project), @r"
    exit 0
    --- stdout
    failure: sec and ops voted no-go; docs would not answer
     #NN  facilitator concluded failure
            │ The token can be guessed.

    Blocked by
     #NN  sec (required) said no-go
            │ auth.py:1 makes a predictable token.
            │ Use secrets.
     #NN    asked by facilitator: Ready?
     #NN    Read auth.py
     #NN    Read gone.py (failed: gone.py does not exist.)
     #NN    Grep token
     #NN  ops said no-go
            │ Not with that token.
     #NN    asked by facilitator: Still ready?
     #NN    Read README.md
     #NN  earlier, ops said go
            │ Fine.
     #NN    asked by facilitator: Ready?
            read and ran nothing

    No answer from
     #NN  docs gave no answer
            │ [no answer: stopped without answering, even when reminded]
     #NN    asked by facilitator: Ready?
     #NN    last words: Nothing to add.

    Changed votes
     #NN  ops went from go (#NN) to no-go
     #NN    after sec announced: The token is the user's name.

    Along the way
     #NN  docs: reminded: You still owe an answer to ask#3 from facilitator. Call Answer now; plain text reaches nobody.
     #NN  docs: protocol violation: stopped without answering, even when reminded
     #NN  facilitator: Conclude refused: Success is refused: it needs a go from each required participant, and sec voted no-go. Ask them, or conclude with failure.

    To see any #N in full: convene trace turn FILE N
    ");

    let explained = trace(&project, "why", &["--format=json"]).json();
    let records = project.records(TRACE);
    let event = |seq: &serde_json::Value| &records[seq.as_u64().unwrap() as usize]["event"];
    let vote = &explained["agents"][1]["vote"];
    assert_eq!(event(&vote["seq"])["text"], vote["text"]);
    assert_eq!(event(&vote["evidence"][0]["seq"])["message"]["content"][0]["name"], "Read");
    assert_eq!(event(&explained["vote_changes"][0]["after"][0]["seq"])["kind"], "announce");
}

#[test]
fn one_agents_part_can_be_picked_out() {
    let project = blocked();
    assert_snapshot!(masked(&trace(&project, "why", &["--agent=docs"])), @r"
    exit 0
    --- stdout
    failure: sec and ops voted no-go; docs would not answer
     #NN  facilitator concluded failure
            │ The token can be guessed.

    No answer from
     #NN  docs gave no answer
            │ [no answer: stopped without answering, even when reminded]
     #NN    asked by facilitator: Ready?
     #NN    last words: Nothing to add.

    Along the way
     #NN  docs: reminded: You still owe an answer to ask#3 from facilitator. Call Answer now; plain text reaches nobody.
     #NN  docs: protocol violation: stopped without answering, even when reminded

    To see any #N in full: convene trace turn FILE N
    ");
    assert_snapshot!(trace(&project, "why", &["--agent=doc"]), @r"
    exit 0
    --- stdout
    failure: sec and ops voted no-go; docs would not answer
     #70  facilitator concluded failure
            │ The token can be guessed.

    To see any #N in full: convene trace turn FILE N
    --- stderr
    warning: trace.ndjson has no agent `doc`; it has facilitator, sec, ops, docs
    ");
}

#[test]
fn without_a_verdict_it_says_who_waited_and_which_limit_hit() {
    let project = Project::new();
    let script = "facilitator: [[Announce: {message: Hello}, Ask: {to: a, question: Ready?}]]\n\
                  a: [Read: {file_path: README.md}, Announce: {message: One too many}]";
    project.scripted("a,b", script, &["--max-messages=2", "--sandbox=off"]).exits(1);
    assert_valid(&project, TRACE);
    assert_snapshot!(why(&project), @r"
    exit 0
    --- stdout
    budget: the run reached --max-messages (2 of 2)
     #NN  the run ended
            │ The run reached --max-messages 2.

    Limits
     #NN  the run reached --max-messages (2 of 2)

    Waiting
     #NN  facilitator was waiting for a
            │ Ready?

    At the end
     #NN  a was cut short
     #NN    Read README.md

    Participants
          a was asked, and said nothing
          b was never asked

    To see any #N in full: convene trace turn FILE N
    ");
}

#[test]
fn a_run_killed_at_any_point_is_incomplete() {
    let project = blocked();
    let whole = project.read(TRACE);
    for lines in (1..whole.lines().count()).step_by(3).chain([whole.lines().count() - 1]) {
        project.cut_trace(&whole, lines);
        let output = trace(&project, "why", &[]).exits(0);
        assert!(output.stdout.starts_with("incomplete: the trace has no ending; "), "{output}");
    }
    let reading = whole.lines().position(|line| line.contains("gone.py")).unwrap();
    project.cut_trace(&whole, reading + 1);
    assert_has(&why(&project), "sec was waiting for a tool");
    assert_has(&why(&project), "facilitator was waiting for sec");
}

#[test]
fn a_failed_check_and_a_lost_model_are_told_apart() {
    let project = Project::new();
    project.profile("lead", "model: rules");
    project.profile("tests", "command: seq 40; exit 2");
    project.write("script.yaml", "other: [Hello]");
    project.session("tests,a", &["--agent-model=script:script.yaml", "--sandbox=off"]).exits(1);
    assert_valid(&project, TRACE);
    let text = why(&project);
    assert_has(&text, "failure: tests voted no-go; a failed before answering");
    assert_has(&text, "│ 20\n        ┊ 10 more lines\n        │ 31\n");
    assert_has(&text, "`seq 40; exit 2` exited 2");
    assert_has(&text, "a: model call failed: script:script.yaml has no replies for a");
}

#[test]
fn a_success_over_a_no_go_says_so_and_model_text_stays_text() {
    let project = Project::new();
    let script = r#"
facilitator: [Ask: {question: Ready?}, Conclude: {success: true, summary: "Fine.\nBlocked by"}]
a: [Answer: {message: "\e[2J\n::error::No", verdict: no-go}]"#;
    project.scripted("a", script, &["--sandbox=off"]).exits(0);
    assert_snapshot!(why(&project), @r"
    exit 0
    --- stdout
    success: facilitator concluded it over the no-go of a
     #NN  facilitator concluded success
            │ Fine.
            │ Blocked by
          note: Success was declared over the no-go of a.

    Overruled
     #NN  a said no-go
            │ \u{1b}[2J
            │ ::error::No
     #NN    asked by facilitator: Ready?
            read and ran nothing

    To see any #N in full: convene trace turn FILE N
    ");
}

#[test]
fn plans_gates_and_the_task_graph_are_explained() {
    assert_snapshot!(why(&planned("--approve=all")), @"
    exit 0
    --- stdout
    failure: task 2 is blocked; task 3 is skipped
     #NN  the run ended
            │ 1 of 3 tasks completed.
            │   completed  1  ann  Write the schema
            │   blocked    2  bob  Migrate
            │   skipped    3  ann  Announce it (it needs task 2)
            │
            │ Task 2 (bob) is blocked:
            │     There is no old schema.
            │
            │ Task 1 (ann) reports:
            │     Wrote it.
            │
            │ Approved files:
            │   schema.sql
            │
            │ They are on the branch convene/[RUN]
            │   to merge:   git merge convene/[RUN]
            │   to tidy up: convene clean

    Tasks
     #NN  task 2 blocked (bob): Migrate
     #NN    bob reported blocked
            │ There is no old schema.
     #NN    Read old.sql (failed: old.sql does not exist.)
     #NN  task 3 skipped (ann): Announce it
            │ it needs task 2
     #NN  task 1 completed (ann): Write the schema
     #NN    ann reported completed
            │ Wrote it.
            changed schema.sql

    Plans
     #NN  version 1 by ann, with 1 task: All at once.
     #NN    bob objected: Too big.
     #NN  version 2 by bob, with 3 tasks: In steps.
     #NN    ann agreed

    Decisions
     #NN  the plan: approved by --approve
     #NN  the workspace: approved by --approve
     #NN  the changes of task 1: approved by --approve

    Phases
     #NN  planning
     #NN  review: all planners agree
     #NN  approved
     #NN  executing
     #NN  done

    Workspace
          .convene/worktrees/[RUN] on the branch convene/[RUN]

    To see any #N in full: convene trace turn FILE N
    ");
    let paused = why(&planned("--approve=plan,workspace"));
    assert_has(&paused, "paused: a person must decide on the changes of task 1");
    assert_has(&paused, "│ +table");
}

#[test]
fn a_loop_is_explained_from_its_last_cycle() {
    assert_snapshot!(why(&looped()), @"
    exit 0
    --- stdout
    failure: the verification fails; task 1 failed its last review
     #NN  the run ended
            │ It cannot spell.
            │
            │ Task 1 (blocked, since the verification fails): Greet
            │     Wrote it.
            │
            │ 1 commit on convene/[RUN]. To merge: git merge convene/[RUN]

    Cycles, the last first
     #NN  cycle 2
     #NN    manager decided stop
            │ It cannot spell.
     #NN  cycle 1
     #NN    manager decided assign: Greet
            │ First.
     #NN    worker reported completed
            │ Wrote it.
     #NN    Write hello.txt
            changed hello.txt
     #NN    the verification failed
            │ 0
            `grep -c hello hello.txt` exited 1
     #NN    reviewer failed it
            │ No.
            high bug: A typo (hello.txt:1)
     #NN    Read hello.txt

    Workspace
          .convene/worktrees/[RUN] on the branch convene/[RUN]

    To see any #N in full: convene trace turn FILE N
    ");
}

#[test]
fn one_agent_alone_is_explained_by_what_it_did() {
    let script = "agent: [Read: {file_path: README.md}, Read: {file_path: nothing}]";
    assert_snapshot!(why(&started("run", script, &["--max-turns=2"])), @r"
    exit 0
    --- stdout
    budget: agent reached --max-turns (2 of 2)
     #NN  the run ended
            │ agent ran out of turns (--max-turns 2).

    Limits
     #NN  agent reached --max-turns (2 of 2)

    At the end
     #NN  agent had no turn left
     #NN    Read README.md
     #NN    Read nothing (failed: nothing does not exist.)

    To see any #N in full: convene trace turn FILE N
    ");
}

#[test]
fn other_programs_traces_are_explained_too() {
    let project = foreign("blocked");
    assert_snapshot!(trace(&project, "why", &[]), @r"
    exit 0
    --- stdout
    failure: editor would not answer
     #32  facilitator concluded failure
            │ Keys can be guessed.

    No answer from
     #30  editor gave no answer
            │ [no answer: did not answer]
     #11    asked by facilitator: Can 2.0 ship?
     #26    Read /work/NEWS.md (failed: No such file.)
     #28    last words: Nothing to say.

    The others
     #21  auditor answered
            │ No: keys can be guessed.
     #11    asked by facilitator: Can 2.0 ship?
     #17    Read /work/src/keys.py
     #19    Bash git log -1 --format=%s

    Along the way
      #3  facilitator: model call retried (HTTP 429): rate_limit
     #10  facilitator: Ask refused: No such participant.
     #30  editor: protocol violation: did not answer

    To see any #N in full: convene trace turn FILE N
    ");

    project.write("stream.ndjson", foreign("stream").read(TRACE));
    let mut command = project.command(&["trace", "why", "--format=json", "gone", "-", TRACE]);
    let stdin = std::fs::File::open(project.path("stream.ndjson")).unwrap();
    let output = project.finish(command.stdin(stdin)).exits(1);
    let outcome = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["outcome"].take();
    assert_eq!(output.stdout.lines().map(outcome).collect::<Vec<_>>(), ["success", "failure"]);
    assert_has(&output.stderr, "gone");
}
