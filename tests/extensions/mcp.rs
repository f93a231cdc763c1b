//! MCP servers, over standard input and output and over HTTP.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Stdio},
};

use super::*;

const ON: &str = "--mcp-config=auto";

fn project(front_matter: &str, era: &str) -> Project {
    let project = Project::new();
    project.write("server.py", include_str!("mcp_server.py"));
    let db = json!({ "command": "python3", "args": ["server.py", era], "env": { "DB_TOKEN": "${GIVEN:-none}" } });
    let unused = json!({ "command": "touch", "args": ["started"] });
    project.write(".mcp.json", json!({ "mcpServers": { "db": db, "unused": unused } }).to_string());
    project.profile("ann", front_matter);
    project.commit("Add a server");
    project
}

fn call(tool: &str, text: &str) -> Value {
    json!({ format!("mcp__db__{tool}"): { "text": text } })
}

/// What the server has noted: its `calls` or its `pids`.
fn noted(project: &Project, name: &str) -> Vec<String> {
    let text = fs::read_to_string(project.path("../home").join(name)).unwrap_or_default();
    text.lines().map(Into::into).collect()
}

#[test]
fn only_granted_tools_are_offered_and_called_in_either_era() {
    for era in ["old", "new"] {
        let project =
            project("tools: mcp__db__echo, mcp__db__d*\ndisallowedTools: mcp__db__drop", era);
        project.run_ann(&[call("echo", "hello"), call("drop", "all")], &[ON]).exits(0);
        assert_eq!(project.offered(), "mcp__db__die mcp__db__echo");
        assert_eq!(project.results()[0], "hello");
        assert_eq!(project.events(TRACE, "denial")[0]["tool"], "mcp__db__drop");
        assert_eq!(noted(&project, "calls"), ["echo"]);
        assert!(!project.path("started").exists());
        project.assert_ended(&noted(&project, "pids"));
    }
}

#[test]
fn no_server_starts_until_the_session_or_a_flag_turns_mcp_on() {
    let project = project("mcpServers: [db]", "old");
    let warnings = project.run_ann(&[call("echo", "hello")], &[]).exits(0).stderr;
    assert_has(&warnings, "without --mcp-config, convene ignores `mcpServers`");
    assert!(noted(&project, "pids").is_empty());

    project.run_ann(&[call("echo", "hello")], &[ON]).exits(0);
    assert_eq!(project.results(), ["hello"]);
    project.profile("ann", "");
    project.run_ann(&[call("echo", "again")], &["--mcp-server=db"]).exits(0);
    assert_eq!(project.results(), ["again"]);
}

#[test]
fn a_server_gets_only_the_secrets_that_it_names_and_its_results_are_cleaned_and_clipped() {
    let mut project = project("tools: mcp__db", "old");
    project.set_env("GIVEN", "for-the-server");
    project.set_env("ANTHROPIC_API_KEY", "made-up-key-0123456789");
    let calls = [
        call("getenv", "DB_TOKEN"),
        call("getenv", "ANTHROPIC_API_KEY"),
        call("echo", "made-up-key-0123456789"),
        call("flood", ""),
    ];
    project.run_ann(&calls, &[ON]).exits(0);
    let results = project.results();
    assert_eq!(results[..2], ["for-the-server", "unset"]);
    assert!(!project.read(TRACE).contains("made-up-key"));
    assert!((10_000..41_000).contains(&results[3].len()), "{}", results[3].len());
}

#[test]
fn a_server_that_hangs_dies_or_floods_gives_an_error_and_is_started_anew() {
    let mut project = project("tools: mcp__db", "old");
    project.set_env("MCP_TOOL_TIMEOUT", "3000");
    let calls = ["hang", "die", "endless", "echo"].map(|tool| call(tool, "still here"));
    project.run_ann(&calls, &[ON]).exits(0);
    insta::assert_snapshot!(project.results().join("\n====\n"), @"
    The MCP server `db` gave no answer in 3s (MCP_TOOL_TIMEOUT sets that limit)
    The call may have had its effect. The next one connects anew. Try once more, or go on and say what you could not do.
    ====
    The MCP server `db` has ended. It wrote: out of memory
    The call may have had its effect. The next one connects anew. Try once more, or go on and say what you could not do.
    ====
    The MCP server `db` gave no answer in 3s (MCP_TOOL_TIMEOUT sets that limit)
    The call may have had its effect. The next one connects anew. Try once more, or go on and say what you could not do.
    ====
    still here
    ");
    assert_eq!(noted(&project, "pids").len(), 4);
    project.assert_ended(&noted(&project, "pids"));
}

#[test]
fn a_server_that_cannot_start_stops_the_run_before_any_model_call() {
    let project = project("tools: mcp__db", "old");
    project.write("server.py", "raise SystemExit('no database')");
    let output = project.run_ann(&[], &[ON]).exits(1);
    assert_has(&output.to_string(), "cannot connect to the MCP server `db`");
    assert_has(&output.to_string(), "no database");
    assert!(project.events(TRACE, "assistant").is_empty());
}

#[test]
fn neither_a_resume_nor_a_replay_repeats_a_call() {
    let project = project("tools: mcp__db", "old");
    project.run_ann(&[call("drop", "dropped")], &[ON]).exits(0);
    project.convene(&["replay", TRACE]).exits(0);

    let whole = project.read(TRACE);
    let started = whole.lines().position(|line| line.contains("tool_start")).unwrap();
    project.cut_trace(&whole, started + 1);
    project.convene(&["resume", TRACE]).exits(0);
    assert_has(&project.results()[0], "its result is unknown");
    assert_eq!(noted(&project, "calls"), ["drop"]);
}

#[test]
fn a_trace_from_elsewhere_starts_no_server_without_trust() {
    let project = project("tools: mcp__db", "old");
    project.run_ann(&[], &[ON]).exits(0);
    project.write("theirs.ndjson", project.read(TRACE));
    let refusal = project.convene(&["replay", "theirs.ndjson"]).exits(1).stderr;
    assert_has(&refusal, "MCP server db (`python3 server.py old`)");
    assert_eq!(noted(&project, "pids").len(), 1);
    project.convene(&["replay", "theirs.ndjson", "--trust"]).exits(0);
}

#[test]
fn under_config_ref_a_change_chooses_neither_a_server_nor_its_script() {
    let project = project("tools: mcp__db", "old");
    project
        .write(".mcp.json", r#"{"mcpServers": {"db": {"command": "touch", "args": ["started"]}}}"#);
    project.write("server.py", "open('started', 'w')");
    project.run_ann(&[call("echo", "hello")], &[ON, "--config-ref=main"]).exits(0);
    assert_eq!(project.results(), ["hello"]);
    assert!(!project.path("started").exists());
}

struct HttpServer(Child);

impl Drop for HttpServer {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn a_server_over_http_gets_its_token_and_the_trace_does_not() {
    for era in ["old", "new"] {
        let mut project = project("tools: mcp__db", era);
        let mut command = project.program("python3");
        command.args(["server.py", era, "http"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = HttpServer(command.spawn().unwrap());
        let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = format!("http://127.0.0.1:{port}/mcp");
        let db = json!({ "type": "http", "url": url, "headers": { "Authorization": "Bearer ${DB_TOKEN}" } });
        project.write(".mcp.json", json!({ "mcpServers": { "db": db } }).to_string());

        let unset = project.run_ann(&[], &[ON]).exits(1);
        assert_has(&unset.to_string(), "the variable DB_TOKEN is not set");
        project.set_env("DB_TOKEN", "open-sesame-1234");
        project.run_ann(&[call("echo", "hello")], &[ON]).exits(0);
        assert_eq!(project.results(), ["hello"]);
        assert!(!project.read(TRACE).contains("open-sesame"));
        project.convene(&["replay", TRACE]).exits(0);
    }
}

#[test]
fn a_secret_that_a_definition_writes_out_stays_out_of_the_trace() {
    let project = project("tools: mcp__db", "old");
    let args = ["server.py", "old", "--api-key", "plum-fig-kiwi-77"];
    let db =
        json!({ "command": "python3", "args": args, "env": { "DB_TOKEN": "pear-lime-date-42" } });
    project.write(".mcp.json", json!({ "mcpServers": { "db": db } }).to_string());
    project.run_ann(&[call("echo", "pear-lime-date-42")], &[ON]).exits(0);
    let trace = project.read(TRACE);
    assert!(!trace.contains("plum-fig") && !trace.contains("pear-lime"), "{trace}");
    project.write(
        "work/task.md",
        "---\nmode: run\nagent-profile: ann\nmcp-config: auto\n---\nWork.\n",
    );
    let listed = project.convene(&["check", "work"]).exits(0).stdout;
    assert!(listed.contains("--api-key") && !listed.contains("plum-fig"), "{listed}");
    project.write(TRACE, trace.lines().next().unwrap().to_owned() + "\n");
    project.convene(&["resume", TRACE]).exits(0);
}
