use insta::assert_snapshot;
use serde_json::json;

use super::{column, convene, project, refusal, start};

#[test]
fn fit_evals_command_line_runs_the_release_review_with_three_participants() {
    let project = project();
    let start = start(
        &project,
        "facilitate --task-file=sessions/release-review/task.md --task-amend= \
         --facilitator-profile=release-facilitator --facilitator-cwd=. --agent-cwd=. \
         --agent-profiles=security-engineer,release-engineer,technical-writer --max-turns=20",
    );
    assert_snapshot!(column(&start, "/name"), @"[facilitator,security-engineer,release-engineer,technical-writer,verifier]");
    assert_eq!(column(&start, "/required"), "[null,true,true,true,null]");
    assert_eq!(start["budgets"], json!({"max_turns": 20, "timeout_ms": 1_800_000}));
    assert_eq!(
        start["revision"],
        json!({"commit": project.git(&["rev-parse", "HEAD"]), "dirty": false})
    );
}

#[test]
fn a_flag_wins_over_front_matter_unless_it_is_empty() {
    let project = project();
    project.write(
        "s/task.md",
        "---\nlead-profile: chair\nagent_profiles: [pass]\nmaxTurns: 7\ntimeout: 90\nmax-cost: $1.50\n\
         task-amend: Be brief.\n---\n\nReady?\n",
    );
    let start = start(&project, "facilitate s --max-turns=0 --timeout= --agent-profiles=,");
    assert_eq!(start["budgets"], json!({"max_cost_usd": 1.5, "timeout_ms": 90_000}));
    assert_eq!(start["task"], "Ready?\n\nBe brief.");
    assert_eq!(column(&start, "/profile"), "[chair,pass]");
}

#[test]
fn what_a_session_reads_is_beside_it_and_where_it_works_is_from_the_root() {
    let project = project();
    project.write("s/team/own.md", "Own.");
    project.write("s/replies.yaml", "own: [Done]\n");
    project.write("s/text.md", "The real task.");
    project.write(
        "s/task.md",
        "---\nprofiles-dir: team\nagent-profiles: own\nmodel: script:replies.yaml\ntask-file: text.md\n\
         agent-cwd: agents\n---\n",
    );
    let start = start(&project, "facilitate s");
    assert_eq!(start["task"], "The real task.");
    assert_eq!(start["roster"][1]["mind"]["model"], "script:s/replies.yaml");
    assert_eq!(column(&start, "/cwd"), "[.,agents]");
}

#[test]
fn a_session_reads_the_same_however_it_was_saved() {
    let project = project();
    let text = "<!-- ours -->\n\n---\nlead-profile: chair\nagent-profiles:\n  - pass\n---\nPrêt?\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.as_bytes(), windows.as_bytes(), &utf16] {
        project.write("s.md", saved);
        let start = start(&project, "facilitate s.md");
        assert_eq!(
            (column(&start, "/profile").as_str(), &start["task"]),
            ("[chair,pass]", &json!("Prêt?"))
        );
    }
}

#[test]
fn a_slip_in_a_session_never_weakens_its_gate() {
    let project = project();
    let refusals = [
        "---\nrequier: all\n---\nGo?",
        "---\nrequired: all\n---\nGo?",
        "---\ndescription: a: b\nrequire: all\n---\nGo?",
        "---\ndescription: 'a\nrequire: all\ntitle: b'\n---\nGo?",
        "Our gate\n---\nrequire: all\n---\nGo?",
        "---\nrequire: all\nGo?",
        "---\nmax-turns: many\n---\nGo?",
        "---\nlead-model: opus\nfacilitator-model: haiku\n---\nGo?",
        "---\nconfig-ref: HEAD\n---\nGo?",
        "---\nmode: supervise\n---\nGo?",
        "---\nrequire: all\n---\n",
    ];
    let refusals = refusals.map(|text| {
        project.write("s.md", text);
        refusal(&project, "facilitate s.md --agent-profiles=reader")
    });
    assert_snapshot!(refusals.concat(), @r"
    error: s.md:2: unknown key `requier`
    hint: did you mean `require`?
    error: s.md:2: unknown key `required`
    hint: did you mean `require`?
    error: s.md:2: the front matter is not valid YAML: mapping values are not allowed in this context
    hint: put quotes around a value that holds `: `, and indent with spaces
    error: s.md:3: this line looks like a setting, but is not read as one
    hint: settings stand between two `---` lines at the top of the file, with quotes closed
    error: s.md:3: this line looks like a setting, but is not read as one
    hint: settings stand between two `---` lines at the top of the file, with quotes closed
    error: s.md:1: the front matter that opens here never ends
    hint: close it with a line that is only `---`
    error: s.md:2: invalid `max-turns`: expected a whole number
    error: s.md:3: invalid `facilitator-model`: it is given twice, under two of its names
    error: s.md:2: invalid `config-ref`: a session cannot say where it is read from
    hint: give --config-ref on the command line
    error: s.md:2: this session is for `supervise`, not `facilitate`
    hint: run it with `convene supervise`
    error: s.md holds no task
    hint: write the task below the front matter
    ");
}

#[test]
fn keys_of_no_use_are_one_warning() {
    let project = project();
    project.write(
        "s.md",
        "---\ntitle: Gate\nowner: us\nrounds: 2\nexpect: {outcome: success}\n---\nGo?",
    );
    let output =
        convene(&project, "facilitate s.md --lead-profile=chair --agent-profiles=pass").exits(0);
    assert!(
        output.stderr.contains("s.md:3: `facilitate` has no use for `owner`, `rounds`"),
        "{output}"
    );
}

#[test]
fn a_command_line_that_does_not_parse_exits_2() {
    let project = project();
    for flag in
        ["--max-turns=-1", "--timeout=soon", "--max-cost=NaN", "--sandbox=on", "--require=all"]
    {
        convene(&project, &format!("run --task-text=x {flag}")).exits(2);
    }
    assert_eq!(start(&project, "run --task-text=x --require= --dashboard=")["mode"], "run");
}

#[test]
fn help_shows_the_flags_of_its_mode_under_its_roles_names() {
    let project = project();
    let help = convene(&project, "supervise --help").exits(0).stdout;
    assert!(
        help.contains("--supervisor-profile <PROFILE>") && help.contains("--agent-profile <"),
        "{help}"
    );
    assert!(!help.contains("--agent-profiles") && !help.contains("--rounds"), "{help}");
}

#[test]
fn the_repositorys_own_session_wins_over_the_built_in_one_from_any_folder() {
    let project = project();
    project.write("agents/never.md", "---\ncommand: 'false'\n---\n");
    project.write(
        "sessions/release-checks/task.md",
        "---\nlead-profile: chair\nagent-profiles: never\n---\nGo?",
    );
    let mut command = project.command(&["facilitate", "sessions/release-checks"]);
    let output = project.finish(command.current_dir(project.path("agents"))).exits(1);
    assert!(output.stdout.contains("never"), "{output}");
    assert_snapshot!(convene(&project, "facilitate sessions/release-check").stderr, @r"
    error: there is no session file sessions/release-check
    hint: did you mean `release-checks`?
    ");
}
