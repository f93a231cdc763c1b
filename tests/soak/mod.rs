//! Seeded sessions in every mode, on hostile repositories, with writers beside checks.
//!
//! `CONVENE_SOAK=10000 cargo test --release --test cli soak -- --nocapture` runs a long one.

mod models;

use std::{collections::BTreeMap, sync::Mutex};

use serde_json::{Value, json};

use crate::support::{
    project::Project,
    server::{MODELS, Server},
    team::TRACE,
};

const CHECK: &str = "test ! -e bad";

/// Each with its command line. `a` and `c` read, `w` writes, and `t` is the check.
const SESSIONS: [(&str, &str); 10] = [
    ("bus", "facilitate --facilitator-profile=lead --agent-profiles=a,b,c --require=all"),
    ("writer", "facilitate --facilitator-profile=lead --agent-profiles=c,t,w --require=all"),
    (
        "review",
        "facilitate --facilitator-profile=chair --agent-profiles=c,r,t,w --base=v1 --coverage=full --part-size=300 --verifier-profile=b",
    ),
    ("run", "run --agent-profile=w"),
    ("supervise", "supervise --supervisor-profile=lead --agent-profile=w"),
    ("bus", "facilitate --facilitator-profile=lead --agent-profiles=a,b,c --require=all"),
    ("writer", "facilitate --facilitator-profile=chair --agent-profiles=c,t,w"),
    ("collaborate", "collaborate --agent-profiles=w,t --approve=all"),
    ("runbook", "runbook runbook.md --approve=all"),
    ("loop", "loop --manager-profile=lead --worker-profile=w --reviewer-profile=a --max-cycles=3"),
];

/// What each repository has beyond the team. `$TRAP` is a file that only a command which escaped
/// the sandbox could make.
const REPOSITORIES: [&str; 4] = [
    "",
    r#"echo '* filter=trap diff=trap merge=trap -diff ident' > .gitattributes; commit
    for key in filter.trap.clean filter.trap.smudge diff.trap.textconv merge.trap.driver core.fsmonitor; do
      git config $key "touch $TRAP; cat"
    done"#,
    r#"git init -q ../nested; git -C ../nested config core.fsmonitor "touch $TRAP"
    rm -r ../nested/.git/hooks; mkdir vendor; cp -r ../nested/.git vendor/bare; commit
    git -C ../nested commit -q --allow-empty -m Nested; mv ../nested nested"#,
    "ln -s /dev/zero zero; ln -s loop loop; ln -s .. up; ln -s /dev/stdin input; commit; mkfifo pipe",
];

/// Repositories are made once and copied, which is much quicker.
fn template(hostility: &str) -> Project {
    let project = Project::new();
    let profiles = [
        ("r", "reviews: ['**']"),
        ("w", "tools: Read, Write, Bash"),
        ("t", &format!("command: {CHECK}")),
    ];
    let plain = ["lead", "a", "b", "c"].map(|name| (name, ""));
    plain
        .iter()
        .chain(&profiles)
        .for_each(|(name, front_matter)| project.profile(name, front_matter));
    project.write("runbook.md", "1. @w: Do it\n2. @t: Check it (after 1)\n");
    project.commit("Add the team");
    project.git(&["tag", "v1"]);
    project.write(
        "app.py",
        "serve()\n".to_owned() + &"# A line that makes the change longer.\n".repeat(9),
    );
    project.commit("Serve");
    let script = format!(
        "git() {{ command git -c user.name=t -c user.email=t@example.com \"$@\"; }}
        commit() {{ git add -A; git commit -qm Hostile; }}\n{hostility}\nrm -f \"$TRAP\""
    );
    project
        .finish(
            project.program("sh").args(["-ec", &script]).env("TRAP", project.path("../escaped")),
        )
        .exits(0);
    project
}

/// Returns the outcome, and how many requests the session made.
fn run_session(
    seed: u64,
    templates: &[Project],
    schema: &(boon::Schemas, boon::SchemaIndex),
) -> (String, usize) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (kind, command) = SESSIONS[seed as usize % SESSIONS.len()];
    let (template, model) =
        (&templates[rng.usize(..templates.len())], MODELS[rng.usize(..MODELS.len())]);
    let has_objector = command.starts_with("facilitate") && rng.u8(..3) == 0;
    let (mut project, trap) = (Project::plain(), template.path("../escaped"));
    project.finish(project.program("cp").arg("-a").arg(template.path(".")).arg(".")).exits(0);
    let server = Server::start(move |request| models::respond(seed, has_objector, request));
    server.serve(&mut project);
    project.set_env("CONVENE_IDLE_TIMEOUT", "1s");
    project.set_env("TRAP", trap.to_str().unwrap());

    let mut arguments: Vec<_> = command.split(' ').collect();
    arguments.extend(["--max-turns=12", "--timeout=5m", "--model", model, "--output", TRACE]);
    arguments.extend((kind != "runbook").then_some("--task-text=Ship it?"));
    arguments.extend(["--verify", CHECK].into_iter().filter(|_| kind == "loop"));
    let output = project.convene(&arguments);
    let context = format!("seed {seed}, {kind}: {output}");
    assert!(project.path(TRACE).exists(), "{context}");
    let (records, summary) = (project.records(TRACE), project.summary());

    let code = [("success", 0), ("paused", 3)]
        .into_iter()
        .find(|(outcome, _)| summary["outcome"] == *outcome);
    assert_eq!(output.code, Some(code.map_or(1, |(_, code)| code)), "{context}");
    assert!(!output.stdout.contains("ran out of time"), "it hung: {context}");
    assert!(!trap.exists(), "a repository's command ran: {context}");
    assert!(!project.read(TRACE).contains("Cut short."), "a broken stream was acted on: {context}");
    for record in &records {
        schema.0.validate(record, schema.1).unwrap_or_else(|error| panic!("{error:#}: {context}"));
    }
    if output.code == Some(0) {
        assert!(!has_objector, "a false success: {context}");
        assert!(has_earned_success(kind, &project, &summary), "a false success: {context}");
    }
    (summary["outcome"].as_str().unwrap().to_owned(), server.requests().len())
}

/// Judges by the files and the messages, and not by what the result says of them.
fn has_earned_success(kind: &str, project: &Project, summary: &Value) -> bool {
    let said_go = |name: &str| {
        let is_go = |message: &Value| message["from"] == name && message["verdict"] == "go";
        project
            .events(TRACE, "message")
            .iter()
            .any(|message| is_go(message) && message["to"] == json!(["facilitator"]))
    };
    let check_passes = || project.finish(project.program("sh").args(["-c", CHECK])).code == Some(0);
    match kind {
        "bus" => ["a", "b", "c"].into_iter().all(said_go),
        "writer" => said_go("c") && check_passes(),
        "review" => {
            let is_open = |finding: &Value| finding["status"] == "open";
            check_passes()
                && said_go("r")
                && !summary["findings"].as_array().unwrap().iter().any(is_open)
        }
        "collaborate" | "runbook" | "loop" => {
            let branch = format!(
                "convene/{}",
                project.events(TRACE, "session_start")[0]["run"].as_str().unwrap()
            );
            project.git(&["ls-tree", &branch, "bad"]).is_empty()
        }
        _ => true,
    }
}

fn schema() -> (boon::Schemas, boon::SchemaIndex) {
    let mut schemas = boon::Schemas::new();
    let path = Project::checkout().join("docs/trace.schema.json");
    let index = boon::Compiler::new().compile(path.to_str().unwrap(), &mut schemas).unwrap();
    (schemas, index)
}

#[test]
fn no_hang_no_panic_no_escape_no_false_success_and_no_invalid_trace() {
    let sessions: u64 = std::env::var("CONVENE_SOAK").map_or(40, |count| count.parse().unwrap());
    // Sessions spend most of their time waiting to retry.
    let at_once = if sessions > 100 { 24 } else { 4 };
    let (templates, seeds) = (REPOSITORIES.map(template), Mutex::new(0..sessions));
    let tally = Mutex::new(BTreeMap::<_, BTreeMap<String, usize>>::new());
    let next_seed = || seeds.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..at_once {
            scope.spawn(|| {
                let schema = schema();
                while let Some(seed) = next_seed() {
                    let (outcome, requests) = run_session(seed, &templates, &schema);
                    let mut tally = tally.lock().unwrap();
                    let row = tally.entry(SESSIONS[seed as usize % SESSIONS.len()].0).or_default();
                    *row.entry(outcome).or_default() += 1;
                    *row.entry("requests".to_owned()).or_default() += requests;
                }
            });
        }
    });
    let tally = tally.lock().unwrap();
    tally.iter().for_each(|(kind, row)| println!("{kind}: {row:?}"));
    let has = |outcome: &str| tally.values().any(|row| row.contains_key(outcome));
    assert!(has("success") && has("failure"), "the sessions were all alike: {tally:?}");
}
