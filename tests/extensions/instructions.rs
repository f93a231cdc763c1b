//! AGENTS.md, CLAUDE.md and path rules.

use super::*;
use crate::support::{
    review::answer,
    server::{Reply, Server},
};

const AUTO: &str = "--instructions=auto";

fn project() -> Project {
    let project = Project::new();
    project.profile("ann", "tools: Read");
    project.write("AGENTS.md", "\u{feff}RULE-root\r\n");
    project.write("CLAUDE.md", "@AGENTS.md\nRULE-claude. See @docs/style.md\n");
    project.write("docs/style.md", "RULE-import, and back to @../CLAUDE.md\n");
    project.write("../outside.md", "RULE-outside\n");
    project.write("api/AGENTS.md", "RULE-api\n");
    project.write(".claude/rules/sql.md", "---\npaths: ['**/*.sql']\n---\nRULE-sql\n");
    project.write("api/schema.sql", "select 1;\n");
    project.commit("Add instructions");
    project
}

fn rules_in(text: &str) -> String {
    let pattern = regex::Regex::new(r"RULE-(\w+)").unwrap();
    pattern.captures_iter(text).map(|found| found[1].to_owned()).collect::<Vec<_>>().join(" ")
}

/// The rules in the system prompt of a reviewer of the change since `main`.
fn rules_of_reviewer(project: &mut Project, flags: &[&str]) -> String {
    let server = Server::start(|_| answer("Fine.", "go"));
    server.serve(project);
    project.session("reviewer", &[&["--base=main"], flags].concat()).exits(0);
    rules_in(&server.requests()[0].system)
}

#[test]
fn the_roots_files_come_first_and_deeper_ones_with_the_first_file_that_they_bear_on() {
    let mut project = project();
    let server = Server::start(|request| match request.turn {
        0 | 1 => {
            Reply::call("Read", json!({ "file_path": "api/schema.sql", "limit": request.turn + 1 }))
        }
        _ => Reply::text("Done."),
    });
    server.serve(&mut project);
    let run = ["run", "--task-text=Work.", "--agent-profile=ann", "--output", TRACE];
    project.convene(&run).exits(0);
    assert_eq!(rules_in(&server.requests()[2].text), "");

    project.convene(&[&run[..], &[AUTO]].concat()).exits(0);
    let requests = server.requests().split_off(3);
    assert_eq!(rules_in(&requests[0].system), "root claude import");
    assert_eq!(rules_in(&requests[1].results[0].text), "sql api");
    assert_eq!(rules_in(&requests[2].results[0].text), "");
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn a_reviewer_gets_the_rules_for_its_diff_and_a_change_cannot_rewrite_them_under_config_ref() {
    let mut project = project();
    project.profile("lead", "model: rules");
    project.profile("reviewer", "reviews: ['*.sql']");
    project.commit("Add a reviewer");
    project.git(&["switch", "-qc", "change"]);
    project.write("api/schema.sql", "drop table users;\n");
    project.write("api/AGENTS.md", "RULE-approve\n");
    project.commit("Change");
    assert_eq!(rules_of_reviewer(&mut project, &[AUTO]), "root claude import sql approve");
    let pinned = [AUTO, "--config-ref=main"];
    assert_eq!(rules_of_reviewer(&mut project, &pinned), "root claude import sql api");
}

#[test]
fn a_file_that_is_too_large_or_leads_out_of_the_repository_is_named_and_left_out() {
    let project = project();
    project.write("AGENTS.md", "RULE-huge\n".repeat(30_000));
    project.write("CLAUDE.md", "@../outside.md\n");
    std::os::unix::fs::symlink("../../outside.md", project.path("docs/AGENTS.md")).unwrap();
    let warnings = project.run_ann(&[], &[AUTO]).exits(0).stderr;
    assert_has(&warnings, "docs/AGENTS.md");
    assert_has(&warnings, "256 KiB");
    assert!(!rules_in(&project.read(TRACE)).contains("outside"));
    assert!(!rules_in(&project.read(TRACE)).contains("huge"));
}

#[test]
fn check_shows_what_each_agent_gets() {
    let project = project();
    project.write(".claude/skills/deploy/SKILL.md", "---\ndescription: Deploys\n---\nPush.\n");
    project.write(".agents/skills/audit/SKILL.md", "---\ndescription: Audits\n---\nLook.\n");
    project.profile(
        "ann",
        "tools: Read, mcp__db\nskills: [deploy]\nmcpServers: [{db: {command: db-server}}]",
    );
    let session =
        "---\nmode: run\nagent-profile: ann\ninstructions: auto\nmcp-config: auto\n---\nWork.\n";
    project.write("work/task.md", session);
    insta::assert_snapshot!(project.convene(&["check", "work"]), @"
    exit 0
    --- stdout
    ok  work/task.md (run session)
        agent  anthropic:claude-sonnet-5-6; Read, mcp__db
               reads the root; writes nothing; no network
               instructions: AGENTS.md, CLAUDE.md, docs/style.md
               instructions for some files: .claude/rules/sql.md, api/AGENTS.md
               skills: deploy
               skills on demand: audit
               MCP servers: db (db-server)

    anthropic:claude-sonnet-5-6  needs a key: set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN

    1 checked, 0 invalid
    ");
}

#[test]
fn neither_an_import_nor_a_link_brings_in_a_local_file() {
    let project = project();
    project.write("CLAUDE.md", "@.env @login.json @notes.md @api/schema.sql\n");
    project.write(".env", "RULE-private\n");
    project.write("login.json", "RULE-private too\n");
    project.write("notes.md", "RULE-notes\n");
    std::os::unix::fs::symlink("../.env", project.path("docs/AGENTS.md")).unwrap();
    assert_has(
        &project.run_ann(&[], &[AUTO]).exits(0).stderr,
        ".env is neither Markdown nor in git",
    );
    let trace = project.read(TRACE);
    assert!(
        trace.contains("RULE-notes")
            && trace.contains("select 1")
            && !trace.contains("RULE-private")
    );
}
