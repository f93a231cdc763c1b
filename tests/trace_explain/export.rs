use insta::assert_snapshot;
use rusqlite::{Connection, types::ValueRef};

use super::{blocked, foreign, looped, masked, planned, trace};
use crate::support::{
    project::Project,
    team::{TRACE, assert_has},
};

fn export(project: &Project) -> String {
    trace(project, "export", &["--sqlite=runs.db"]).exits(0).stdout
}

/// The rows of each query, a line each.
fn rows(project: &Project, queries: &str) -> String {
    let database = Connection::open(project.path("runs.db")).unwrap();
    let mut lines = Vec::new();
    for query in queries.split(';') {
        let mut statement = database.prepare(query).unwrap();
        let columns = statement.column_count();
        let mut rows = statement.query([]).unwrap();
        while let Some(row) = rows.next().unwrap() {
            let cell = |at| match row.get_ref_unwrap(at) {
                ValueRef::Integer(number) => number.to_string(),
                ValueRef::Real(number) => number.to_string(),
                other => other.as_str().unwrap_or("-").to_owned(),
            };
            lines.push((0..columns).map(cell).collect::<Vec<_>>().join(" | "));
        }
    }
    lines.join("\n")
}

#[test]
fn sessions_of_any_program_share_a_database() {
    let project = blocked();
    export(&project);
    project.write(TRACE, foreign("blocked").read(TRACE));
    export(&project);
    let queries = "
        SELECT id, mode, outcome, turns, cost_usd FROM runs;
        SELECT run, kind, sender, recipient, ask_id, verdict FROM messages ORDER BY run, ask_id, seq;
        SELECT run, agent, tool, is_error FROM tool_calls WHERE is_error IS NOT 0 ORDER BY run, seq;
        SELECT run, kind, actor, choice FROM decisions";
    assert_snapshot!(rows(&project, queries), @r"
    1 | facilitate | failure | 10 | 0
    2 | - | failure | 12 | 0.07590000000000001
    1 | announce | sec | - | - | -
    1 | ask | facilitator | sec | 1 | -
    1 | answer | sec | facilitator | 1 | no-go
    1 | ask | facilitator | ops | 2 | -
    1 | answer | ops | facilitator | 2 | go
    1 | ask | facilitator | docs | 3 | -
    1 | answer | docs | facilitator | 3 | -
    1 | ask | facilitator | ops | 4 | -
    1 | answer | ops | facilitator | 4 | no-go
    2 | announce | facilitator | - | - | -
    2 | ask | facilitator | auditor | 1 | -
    2 | answer | auditor | facilitator | 1 | -
    2 | ask | facilitator | editor | 2 | -
    1 | sec | Read | 1
    1 | facilitator | Conclude | 1
    2 | facilitator | Ask | 1
    2 | editor | Read | 1
    1 | conclusion | facilitator | failure
    2 | conclusion | facilitator | failure
    ");
}

#[test]
fn importing_again_changes_nothing_and_a_run_that_went_on_is_replaced() {
    let project = blocked();
    let whole = project.read(TRACE);
    project.cut_trace(&whole, 20);
    assert_has(&export(&project), "added");
    project.write(TRACE, &whole);
    assert_has(&export(&project), "updated");
    let runs = "SELECT outcome FROM runs; SELECT count(DISTINCT run) FROM tool_calls";
    assert_eq!(rows(&project, runs), "failure\n1");

    let before = std::fs::read(project.path("runs.db")).unwrap();
    project.write(TRACE, format!("\u{feff}{}", whole.replace('\n', "\r\n")));
    assert_has(&export(&project), "unchanged");
    trace(&project, "export", &["README.md", "--sqlite=runs.db"]).exits(1);
    assert!(before == std::fs::read(project.path("runs.db")).unwrap());
}

#[test]
fn a_file_that_is_not_ours_is_left_alone() {
    let project = foreign("stream");
    let theirs = Connection::open(project.path("runs.db")).unwrap();
    theirs.execute_batch("CREATE TABLE runs (miles)").unwrap();
    assert_snapshot!(trace(&project, "export", &["--sqlite=runs.db"]), @r"
    exit 1
    --- stderr
    error: runs.db is not a database that this version of convene made
    hint: give --sqlite a new file
    ");

    let before = project.read(TRACE);
    trace(&project, "export", &["--sqlite", TRACE]).exits(1);
    assert_eq!(project.read(TRACE), before);
}

#[test]
fn documents_are_rows() {
    let project = planned("--approve=all");
    export(&project);
    project.write(TRACE, looped().read(TRACE));
    export(&project);
    let queries = "
        SELECT run, version, cycle, author, text FROM plans;
        SELECT run, version, task, owner, depends_on, acceptance, state FROM tasks;
        SELECT cycle, position, text FROM todos;
        SELECT run, agent, task, status, files_changed FROM reports;
        SELECT result, severity, description FROM reviews JOIN findings USING (run, seq);
        SELECT run, kind, actor, subject, task, choice FROM decisions";
    assert_snapshot!(rows(&project, queries), @r#"
    1 | 1 | - | ann | All at once.
    1 | 2 | - | bob | In steps.
    2 | - | 1 | manager | Greet.
    1 | 1 | 1 | ann | [] | - | -
    1 | 2 | 1 | ann | [] | - | completed
    1 | 2 | 2 | bob | ["1"] | - | blocked
    1 | 2 | 3 | ann | ["2"] | - | skipped
    2 | - | 1 | - | - | ["It says hello"] | -
    1 | 1 | greet
    1 | 2 | stop
    1 | ann | 1 | completed | ["schema.sql"]
    1 | bob | 2 | blocked | []
    2 | worker | 1 | completed | ["hello.txt"]
    fail | high | A typo
    1 | plan_vote | bob | 1 | - | object
    1 | plan_vote | ann | 2 | - | agree
    1 | gate | flag | plan | - | approve
    1 | gate | flag | workspace | - | approve
    1 | gate | flag | changes | 1 | approve
    2 | manager | manager | Greet | 1 | assign
    2 | manager | manager | - | - | stop
    "#);
}

#[test]
fn a_diagram_is_the_conversation_with_its_text_as_text() {
    let project = Project::new();
    let script = r#"
facilitator: [Ask: {question: "Ready; or not?\nend"}, Conclude: {success: false, summary: "```"}]
a: [Answer: {message: "<img src=x> %%{init}%% style:#1;", verdict: no-go}]"#;
    project.scripted("a", script, &["--sandbox=off"]).exits(1);
    assert_snapshot!(masked(&trace(&project, "timeline", &["--format=mermaid"])), @r"
    exit 0
    --- stdout
    sequenceDiagram
        participant a0 as facilitator
        participant a1 as a
        a0->>a1: [NN] Ready#59; or not? end
        a1-->>a0: [NN] no-go: #60;img src=x#62; #37;#37;#123;init#125;#37;#37; style#58;#35;1#59;
        Note over a0: [NN] conclude failure: #96;#96;#96;
        Note over a0,a1: failure: #96;#96;#96;
    ");
}

#[test]
fn a_long_run_still_fits_a_diagram() {
    let project = foreign("blocked");
    project.write(TRACE, project.read(TRACE).repeat(150));
    let diagram = trace(&project, "timeline", &["--format=mermaid"]).exits(0).stdout;
    assert!(diagram.len() < 50_000);
    assert_has(&diagram, " steps left out\n");
    assert!(diagram.ends_with("failure: Keys can be guessed.\n"), "{diagram}");
}
